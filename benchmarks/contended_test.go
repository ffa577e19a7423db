package benchmarks

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

const (
	contendedTeams = 20
	agentsPerRack  = 20
	// visitor is a framework that competes with nobody, as it asks only for disk.
	visitor allocator.FrameworkID = "visitor"
	// owner is in the role whose guarantee is lent.
	owner allocator.FrameworkID = "owner"
)

var (
	gpuAgent = resources.MustParse("cpus:64;disk:1000;gpus[A100#0]:1;gpus[A100#1]:1;gpus[A100#2]:1;gpus[A100#3]:1")
	rack     = domain.Attribute("rack")

	replicaRequest = allocator.Request{
		ID: "replica", Framework: visitor, Shape: resources.MustParseQuantities("disk:600"), Set: "fleet",
	}
)

// contended is a full cluster under Batch(), in which four requests of all kinds wait for each agent. The teams
// borrow an idle guarantee. One agent in ten has a window, and there is a booking for every hundred.
type contended struct {
	*driver
	b            *testing.B
	agents, jobs int
	recalled     []allocator.AllocationID
	// spent is the time of each call that has been measured.
	spent map[string]time.Duration
}

func newContended(b *testing.B, agents int) *contended {
	b.Helper()
	c := &contended{b: b, agents: agents}
	config := allocator.Batch()
	config.OnRecall = func(al allocator.Allocation, _ allocator.Cause) { c.recalled = append(c.recalled, al.ID) }
	build(b, config, func(d *driver) {
		c.driver = d
		for i := range agents {
			c.apply(allocator.AddAgent{Agent: gpuAgentAt(i)})
		}
		c.addTeams()
		c.addFleet()
		for range 3 * agents {
			c.submit()
		}
		c.settle()
		window := allocator.Window{Start: 900 * time.Hour, Duration: time.Hour}
		for i := 9; i < agents; i += 10 {
			c.apply(allocator.SetMaintenance{Agent: agentID(i), Window: window})
		}
		for i := range agents / 100 {
			c.apply(bookingAt(i))
		}
		c.apply(allocator.Advance{By: time.Hour})
		for range 3 * agents {
			c.submit()
		}
		c.settle()
	})
	require.Greater(b, len(c.Allocator.Waiting()), 3*agents)
	return c
}

func gpuAgentAt(i int) allocator.Agent {
	attributes := domain.MustParseAttributes(fmt.Sprint("rack:r", i/agentsPerRack))
	return allocator.Agent{ID: agentID(i), Hostname: string(agentID(i)), Resources: gpuAgent, Attributes: attributes}
}

func bookingAt(i int) allocator.Booking {
	return allocator.Booking{
		ID: allocator.BookingID(fmt.Sprint("b", i)), Role: "idle", Shape: resources.MustParseQuantities("gpus:4"),
		Count: 2, Start: time.Duration(i%8+1) * 100 * time.Hour, Duration: 24 * time.Hour,
	}
}

func requester(id allocator.FrameworkID, role string) allocator.Framework {
	return allocator.Framework{ID: id, Roles: []string{role}, OnRequest: true, Capabilities: allocator.Revocable}
}

// addTeams guarantees three fifths of the GPUs to the teams, and a tenth to a role that wants nothing.
func (c *contended) addTeams() {
	guarantee := func(role string, gpus int) {
		gpusOnly := resources.MustParseQuantities(fmt.Sprint("gpus:", gpus))
		c.apply(allocator.SetQuota{Quotas: []quota.Quota{{Role: role, Guarantees: gpusOnly}}})
	}
	for i := range contendedTeams {
		role := flatRoles(contendedTeams)(i)
		c.apply(allocator.AddFramework{Framework: requester(frameworkID(i), role)})
		guarantee(role, 4*c.agents*3/5/contendedTeams)
	}
	guarantee("idle", 4*c.agents/10)
	c.apply(allocator.AddFramework{Framework: requester(owner, "idle")})
	c.apply(allocator.AddFramework{Framework: requester(visitor, "visitors")})
}

// addFleet requests a set with a task for each agent, and drains an agent that has none.
func (c *contended) addFleet() {
	fleet := replicaRequest
	fleet.ID, fleet.Count = "fleet", c.agents
	c.apply(allocator.AddAgent{Agent: gpuAgentAt(c.agents)})
	c.apply(allocator.Drain{Agent: agentID(c.agents)})
	c.apply(fleet)
}

// submit makes the next request. Teams take turns, and so do the kinds of job.
func (c *contended) submit() {
	n := c.jobs / contendedTeams
	r := allocator.Request{
		ID: allocator.RequestID(fmt.Sprint("job", c.jobs)), Framework: frameworkID(c.jobs % contendedTeams),
		Shape: resources.MustParseQuantities("cpus:4;gpus:1"), Revocable: n%3 > 0,
	}
	switch n % 8 {
	case 0:
		r.Shape = resources.MustParseQuantities("cpus:2;gpus:0.5")
	case 1:
		r.Gang, r.Count, r.Rules = true, 4, []domain.Rule{{Kind: domain.Together, Over: rack}}
	case 2:
		r.Gang, r.Count, r.MinCount = true, 3, 2
	case 3:
		r.Set, r.MaxAway = fmt.Sprint("service", n/64), 2
		r.Rules = []domain.Rule{{Kind: domain.AtMost, Count: 1}}
	case 4:
		var err error
		r.Constraints, err = pinnedTo(scattered(c.jobs, c.agents))
		must(c.b, err)
	case 5:
		r.SaveEvery, r.RestartCost = 30*time.Minute, time.Minute
	case 6:
		r.Shape, r.TimeLimit = resources.MustParseQuantities("cpus:16;gpus:4"), time.Duration(24+n%48)*time.Hour
	}
	c.jobs++
	c.apply(r)
}

// settle launches what is on offer and releases what is recalled, until there is nothing of either.
// It returns how many requests have been served, but for the visitor's.
func (c *contended) settle() (served int) {
	for c.err == nil {
		c.Allocator.Allocate()
		offers, recalled := c.takeOffers(), c.recalled
		if len(offers)+len(recalled) == 0 {
			break
		}
		isVisitors := func(o allocator.Offer) bool { return o.Framework == visitor }
		served += requestsIn(slices.DeleteFunc(slices.Clone(offers), isVisitors))
		c.recalled = nil
		c.launchPlacements(offers)
		c.release(slices.DeleteFunc(recalled, func(id allocator.AllocationID) bool {
			_, err := c.Allocator.Allocation(id)
			return err != nil // it has gone with its agent
		}))
	}
	return served
}

// refill settles, and makes a new request for each that has been served.
func (c *contended) refill() {
	for range c.settle() {
		c.submit()
	}
	c.settle()
}

// measure times a call, with the cycle after it.
func (c *contended) measure(name string, call func() error) {
	began := time.Now()
	err := call()
	c.Allocator.Allocate()
	c.spent[name] += time.Since(began)
	must(c.b, c.err)
	must(c.b, err)
}

// send measures an event, and leaves what follows from it unanswered.
func (c *contended) send(event allocator.Event) {
	c.measure(reflect.TypeOf(event).Name(), func() error { return c.Allocator.Apply(event) })
}

// sendEach measures events, each on a cluster that has settled.
func (c *contended) sendEach(events ...allocator.Event) {
	for _, event := range events {
		c.send(event)
		c.refill()
	}
}
