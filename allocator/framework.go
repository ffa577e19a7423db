package allocator

import (
	"strings"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// FrameworkID names a framework.
type FrameworkID string

// Framework describes a scheduler that takes offers. The keys of its maps are roles that it subscribes to.
type Framework struct {
	ID FrameworkID
	// Roles are those it subscribes to. With none it gets no offers.
	Roles []string
	// Suppressed are the roles in which it wants no offers for now.
	Suppressed   []string
	Capabilities Capabilities
	// Minimums replace [Config.Minimum].
	Minimums map[string]resources.Minimum
	// MaxGrants replace [Config.MaxGrant].
	MaxGrants map[string]resources.Limits
	// Constraints narrow the agents that it is offered.
	Constraints map[string]domain.Constraints
	// OnRequest makes it get only what it asks for with [Allocator.Request].
	OnRequest bool
}

// Capabilities say what a framework can be offered beyond the ordinary. Combine them with |.
type Capabilities uint8

// The capabilities.
const (
	Revocable     Capabilities = 1 << iota // revocable resources
	SharedVolumes                          // shared persistent volumes
	GPU                                    // agents with gpus, under [Config.ReserveGPUAgents]
	RegionAware                            // agents and resources in other regions
)

var capabilityNames = [...]string{"revocable", "shared", "gpu", "region_aware"}

// Has reports whether c includes all of want.
func (c Capabilities) Has(want Capabilities) bool { return c&want == want }

// String lists the capabilities, such as "revocable|gpu".
func (c Capabilities) String() string {
	var names []string
	for i, name := range capabilityNames {
		if c.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

func (f Framework) clone() Framework { return showFramework(f.spec().Clone()) }

func (f Framework) spec() books.FrameworkSpec {
	return books.FrameworkSpec{
		ID: string(f.ID), Roles: f.Roles, Suppressed: f.Suppressed, Capabilities: books.Capabilities(f.Capabilities),
		Minimums: f.Minimums, MaxGrants: f.MaxGrants, Constraints: f.Constraints, OnRequest: f.OnRequest,
	}
}

func showFramework(f books.FrameworkSpec) Framework {
	return Framework{
		ID: FrameworkID(f.ID), Roles: f.Roles, Suppressed: f.Suppressed, Capabilities: Capabilities(f.Capabilities),
		Minimums: f.Minimums, MaxGrants: f.MaxGrants, Constraints: f.Constraints, OnRequest: f.OnRequest,
	}
}

func (s *state) findFramework(id FrameworkID) (*books.Framework, error) {
	return s.Books.Frameworks.Find(string(id))
}

// findSeat takes an empty role to mean the framework's only one.
func (s *state) findSeat(id FrameworkID, role string) (*books.Seat, error) {
	return s.Books.Frameworks.FindSeat(string(id), role)
}

// findSeats returns the framework's seats in roles, or in all of its roles if none is named.
func (s *state) findSeats(id FrameworkID, roles ...string) ([]*books.Seat, error) {
	return s.Books.Frameworks.FindSeats(string(id), roles...)
}
