package books

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Capabilities is allocator.Capabilities.
type Capabilities uint8

// The capabilities, with the values that package allocator gives them.
const (
	Revocable Capabilities = 1 << iota
	SharedVolumes
	GPU
	RegionAware
	allCapabilities = 1<<iota - 1
)

// Has reports whether c includes all of want.
func (c Capabilities) Has(want Capabilities) bool { return c&want == want }

// FrameworkSpec describes a scheduler, as allocator.Framework does.
type FrameworkSpec struct {
	ID                string
	Roles, Suppressed []string
	Capabilities      Capabilities
	Minimums          map[string]resources.Minimum
	MaxGrants         map[string]resources.Limits
	Constraints       map[string]domain.Constraints
	OnRequest         bool
}

// Clone returns a description that shares no memory with f.
func (f FrameworkSpec) Clone() FrameworkSpec {
	f.Roles, f.Suppressed = slices.Clone(f.Roles), slices.Clone(f.Suppressed)
	f.Minimums, f.MaxGrants, f.Constraints = maps.Clone(f.Minimums), maps.Clone(f.MaxGrants), maps.Clone(f.Constraints)
	return f
}

func (f FrameworkSpec) validate() error {
	if err := check.ID("framework", f.ID); err != nil {
		return err
	}
	if err := f.checkFields(); err != nil {
		return fmt.Errorf("framework %q: %w", f.ID, err)
	}
	return nil
}

func (f FrameworkSpec) checkFields() error {
	if f.Capabilities > allCapabilities {
		return check.Invalidf("capabilities", "%#x has unknown bits", uint8(f.Capabilities))
	}
	if role, found := check.Repeated(f.Roles); found {
		return check.Invalidf("roles", "%.80q is given twice", role)
	}
	isSubscribed := make(map[string]bool, len(f.Roles))
	for _, role := range f.Roles {
		if err := check.Role(role); err != nil {
			return err
		}
		if err := check.MaxGrant(f.MaxGrants[role]); err != nil {
			return check.Invalid("maximum grant", err)
		}
		if err := check.Quantities(f.Minimums[role].Alternatives()...); err != nil {
			return check.Invalid("minimum", err)
		}
		isSubscribed[role] = true
	}
	withSettings := slices.Concat(list.SortedKeys(f.Minimums), list.SortedKeys(f.MaxGrants), list.SortedKeys(f.Constraints))
	for _, role := range slices.Concat(f.Suppressed, withSettings) {
		if !isSubscribed[role] {
			return fmt.Errorf("%w to role %.80q, which it suppresses or has settings for", check.ErrNotSubscribed, role)
		}
	}
	return nil
}

// Subscription is what a framework asks of its offers in one role, with the allocator's settings filled in.
type Subscription struct {
	Capabilities  Capabilities
	OnRequest     bool
	HasOwnMinimum bool
	IsCapped      bool // MaxGrant is not empty
	MayBorrow     bool // for its requests that say so
	Constraints   domain.Constraints
	Minimum       resources.Minimum
	MaxGrant      resources.Limits
}

func (f FrameworkSpec) subscriptionTo(role string, settings *Settings) Subscription {
	sub := Subscription{Capabilities: f.Capabilities, OnRequest: f.OnRequest, Constraints: f.Constraints[role]}
	sub.MayBorrow = settings.LendIdle && f.Capabilities.Has(Revocable)
	sub.Minimum, sub.HasOwnMinimum = f.Minimums[role]
	if !sub.HasOwnMinimum {
		sub.Minimum = settings.Minimum
	}
	sub.MaxGrant = settings.MaxGrant
	if own, has := f.MaxGrants[role]; has {
		sub.MaxGrant = own
	}
	sub.IsCapped = !sub.MaxGrant.IsEmpty()
	return sub
}
