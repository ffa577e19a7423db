package allocator_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// This file has the arguments with which TestEveryMethodMayBeCalledAtOnce calls each method.

// These stay throughout, so that there is always work. Calls that remove or disable something get a spare.
var (
	lastingAgents     = []allocator.AgentID{"a1", "a2", "a3"}
	lastingFrameworks = []allocator.FrameworkID{"prod", "lab", "guest"}
)

const (
	spareAgent     allocator.AgentID     = "spare"
	spareFramework allocator.FrameworkID = "spare"
)

func gpuAgent(id allocator.AgentID) allocator.Agent {
	return allocator.Agent{
		ID:         id,
		Resources:  resources.MustParse("cpus:8;cpus(prod):2;mem:8192;ports:[1-9];gpus[A100#0]:1;gpus[A100#1]:1"),
		Attributes: domain.MustParseAttributes("rack:r1"),
		Providers:  map[string]domain.Domain{"local": {}},
	}
}

// teamFramework works on request, in the role of its name.
func teamFramework(id allocator.FrameworkID) allocator.Framework {
	return allocator.Framework{
		ID: id, Roles: []string{string(id)}, OnRequest: true, Capabilities: allocator.Revocable | allocator.GPU,
	}
}

// plainFramework takes plain offers, of a little at a time.
func plainFramework() allocator.Framework {
	return allocator.Framework{
		ID: spareFramework, Roles: []string{"lab/spare"}, Capabilities: allocator.Revocable | allocator.GPU,
		MaxGrants: map[string]resources.Limits{"lab/spare": resources.MustParseLimits("cpus:1;mem:64;gpus:0.25")},
	}
}

// methodCaller is one goroutine's means to call an allocator.
type methodCaller struct {
	t      *testing.T
	a      *allocator.Allocator
	random *rand.Rand
	// number tells it from the other callers, and serial tells its ids apart.
	number, serial uint64
}

func (c *methodCaller) booking() allocator.Booking {
	start := time.Duration(500+c.random.IntN(100)) * time.Hour
	return allocator.Booking{ID: "demo", Role: "lab", Shape: qty("mem:1"), Start: start, Duration: time.Hour}
}

// methodArguments has, by the name of a method, a function that makes up arguments for it.
type methodArguments map[string]func() []any

func (c *methodCaller) arguments() methodArguments {
	fixed := func(arguments ...any) func() []any {
		return func() []any { return arguments }
	}
	provider := allocator.Provider{ID: "store", Resources: resources.MustParse("disk:100")}
	reserve := allocator.Reserve{Resources: resources.MustParse(dynamically("lab", "mem", "1"))}
	all := methodArguments{
		"Accept":           func() []any { return []any{c.offer().ID, allocator.NoFilter} },
		"AcceptAll":        c.accepts,
		"AddAgent":         func() []any { return []any{gpuAgent(spareAgent)} },
		"AddFramework":     func() []any { return []any{plainFramework()} },
		"AddProvider":      fixed(spareAgent, provider),
		"Advance":          fixed(20 * time.Second),
		"Agent":            func() []any { return []any{c.agent()} },
		"AgentsNeeded":     fixed(gpuAgent("")),
		"Allocation":       func() []any { return []any{c.task().ID} },
		"Booking":          fixed(allocator.BookingID("demo")),
		"Allocations":      fixed(allocator.Selector{}),
		"AllowAgents":      fixed(lastingAgents[0], lastingAgents[1], spareAgent),
		"AnswerInverse":    func() []any { return []any{c.framework(), c.agent(), true, allocator.NoFilter} },
		"Apply":            func() []any { return []any{c.request()} },
		"Book":             func() []any { return []any{c.booking()} },
		"CancelBooking":    fixed(allocator.BookingID("demo")),
		"CancelRequest":    func() []any { return []any{c.framework(), c.requestID()} },
		"Claim":            func() []any { return []any{claimOf(spareFramework, taskOn(c.agent(), c.newID(), "mem:1"))} },
		"ClearMaintenance": func() []any { return []any{c.agent()} },
		"Clone":            fixed(allocator.Config{}),
		"Decline":          func() []any { return []any{allocator.DefaultRefusal, c.offer().ID} },
		"Drain":            fixed(spareAgent, time.Minute),
		"Explain":          func() []any { return []any{allocator.Question{Framework: c.framework()}} },
		"Flush":            func() []any { return []any{c.briefContext()} },
		"Framework":        func() []any { return []any{c.framework()} },
		"Offers":           fixed(allocator.Selector{}),
		"Operate":          func() []any { return []any{c.agent(), reserve} },
		"Reclaim":          fixed(allocator.Reclaim{}),
		"Recover":          fixed(allocator.Recover{ExpectedAgents: 1}),
		"RelabelAgent":     fixed(spareAgent, domain.Site{Attributes: domain.MustParseAttributes("rack:r2")}),
		"Release":          c.releases,
		"RemoveProvider":   fixed(spareAgent, provider.ID),
		"Request":          func() []any { return []any{c.request()} },
		"ReregisterAgent":  func() []any { return []any{gpuAgent(spareAgent)} },
		"Rescind":          func() []any { return []any{c.offer().ID} },
		"Role":             fixed("lab"),
		"Run":              func() []any { return []any{c.briefContext()} },
		"SetDeviceFailed":  func() []any { return []any{spareAgent, "gpus", "0", c.random.IntN(2) == 0} },
		"SetMaintenance":   func() []any { return []any{c.agent(), allocator.Window{Start: 1000 * time.Hour}} },
		"SetQuota":         fixed(quotaFor("lab", "gpus:1", "gpus:5")),
		"SetRevocable":     func() []any { return []any{c.agent(), resources.MustParse("cpus{REV}:2")} },
		"SetWeight":        func() []any { return []any{string(c.framework()), 1 + c.random.Float64()} },
		"UpdateAgent":      func() []any { return []any{gpuAgent(spareAgent)} },
		"ReportReady":      func() []any { return []any{c.task().ID} },
		"Scale":            func() []any { return []any{c.framework(), string(c.requestID()), 1} },
		"Set":              func() []any { return []any{c.framework(), string(c.requestID())} },
		"ReportSave":       func() []any { return []any{c.task().ID} },
		"UpdateAllocation": func() []any { return []any{c.task()} },
		"UpdateFramework":  func() []any { return []any{teamFramework(c.framework())} },
		"UpdateProvider":   fixed(spareAgent, provider),
		"View":             fixed(spareFramework, ""),
	}
	for _, method := range []string{"ActivateAgent", "DeactivateAgent", "RemoveAgent"} {
		all[method] = fixed(spareAgent)
	}
	for _, method := range []string{
		"ActivateFramework", "DeactivateFramework", "RemoveFramework", "Revive", "Suppress", "Unsuppress",
	} {
		all[method] = fixed(spareFramework)
	}
	for _, method := range []string{
		"Agents", "Allocate", "AllowAllAgents", "Bookings", "CheckInvariants", "Config", "Dues", "Err", "Frameworks",
		"Headroom", "NextDue", "Now", "OpenInbox", "Pause", "Resume", "Roles", "Snapshot", "Stats",
		"StatsByCause", "Total", "Waiting", "Wake",
	} {
		all[method] = fixed()
	}
	return all
}

func (c *methodCaller) agent() allocator.AgentID { return anyOf(c.random, lastingAgents...) }

func (c *methodCaller) framework() allocator.FrameworkID {
	return anyOf(c.random, lastingFrameworks...)
}

// requestID is one of a few, so that the queue stays short.
func (c *methodCaller) requestID() allocator.RequestID {
	return anyOf[allocator.RequestID](c.random, "r1", "r2", "r3")
}

func (c *methodCaller) newID() allocator.AllocationID {
	c.serial++
	return allocator.AllocationID(fmt.Sprintf("t%d-%d", c.number, c.serial))
}

// briefContext ends by itself, so that a call which waits for the other goroutines returns.
func (c *methodCaller) briefContext() context.Context {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Millisecond)
	c.t.Cleanup(cancel)
	return ctx
}

// offer returns an outstanding offer, or a blank one if there is none.
func (c *methodCaller) offer() allocator.Offer {
	offers := c.a.Offers(allocator.Selector{})
	if len(offers) == 0 {
		return allocator.Offer{}
	}
	return anyOf(c.random, offers...)
}

// task returns an allocation, or a blank one if there is none.
func (c *methodCaller) task() allocator.Allocation {
	tasks := c.a.Allocations(allocator.Selector{})
	if len(tasks) == 0 {
		return allocator.Allocation{}
	}
	return anyOf(c.random, tasks...)
}

func (c *methodCaller) request() allocator.Request {
	shape := anyOf(c.random, "cpus:1;gpus:1", "cpus:3;gpus:0.5", "cpus:2;gpus:0.25", "cpus:4;gpus:2")
	request := allocator.Request{
		ID: c.requestID(), Framework: c.framework(), Shape: resources.MustParseQuantities(shape), Count: 2,
		Revocable: c.random.IntN(4) > 0, Priority: c.random.IntN(3), Kind: shape,
	}
	switch c.random.IntN(4) {
	case 0:
		request.Models = []string{"A100"}
	case 1:
		request.Gang = true
		request.MinCount = c.random.IntN(2)
	case 2:
		request.Rules = []domain.Rule{{Kind: domain.AtMost, Count: 1}}
		request.MaxAway = 1
	case 3:
		request.TimeLimit = 10 * time.Minute
	}
	return request
}

// accepts launches all that is placed.
func (c *methodCaller) accepts() (accepts []any) {
	for _, offer := range c.a.Offers(allocator.Selector{}) {
		accept := allocator.Accept{Offers: []allocator.OfferID{offer.ID}, Refusal: allocator.NoFilter}
		for _, placement := range offer.Placements {
			accept.Operations = append(accept.Operations, placement.Launch(c.newID()))
		}
		if len(accept.Operations) > 0 {
			accepts = append(accepts, accept)
		}
	}
	return accepts
}

// releases ends the tasks that are recalled, and a few others.
func (c *methodCaller) releases() (ids []any) {
	for _, task := range c.a.Allocations(allocator.Selector{}) {
		if task.Recalled != 0 || c.random.IntN(8) == 0 {
			ids = append(ids, task.ID)
		}
	}
	return ids
}
