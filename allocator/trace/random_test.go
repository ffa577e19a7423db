package trace_test

import (
	"fmt"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func pick[T any](t *rapid.T, choices ...T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "choice")]
}

func flip(t *rapid.T) bool { return rapid.Bool().Draw(t, "flip") }

func randomDuration(t *rapid.T) time.Duration {
	return pick(t, 0, 1, time.Second/3, 2*time.Second+1, 20*time.Second)
}

func randomConfig(t *rapid.T) allocator.Config {
	return allocator.Config{
		Interval: randomDuration(t), OfferTimeout: randomDuration(t), HoldTimeout: randomDuration(t),
		AgentOrder: pick(t, allocator.RandomOrder, allocator.IDOrder, allocator.FullestFirst, allocator.EmptiestFirst),
		Fairness:   pick(t, allocator.DominantShare, allocator.WeightedRandom, allocator.SaturationAware),
		Seed:       rapid.Uint64().Draw(t, "seed"),
		Minimum:    resources.MustParseMinimum(pick(t, "default", "none", "cpus:1|mem:64")),
		MaxGrant:   resources.MustParseLimits(pick(t, "", "cpus:2;mem:512")),
		Domain:     pick(t, domain.Domain{}, domain.Domain{Region: "eu"}),
		CutRanges:  flip(t), TakeTurns: flip(t), NoHolds: flip(t), CountIdleReservations: flip(t),
		SeparateRevocable: flip(t), LendIdle: flip(t), StrictReservations: flip(t),
	}
}

// randomEvents draws events that mostly suit the state of an allocator.
type randomEvents struct {
	t     *rapid.T
	alloc *allocator.Allocator
	tasks int
}

func (r *randomEvents) next() allocator.Event {
	stats := r.alloc.Stats()
	switch {
	case stats.Agents < 2:
		return allocator.AddAgent{Agent: r.agent()}
	case stats.Frameworks < 2:
		return allocator.AddFramework{Framework: r.framework()}
	case stats.OutstandingOffers > 0 && flip(r.t):
		return r.answer(pick(r.t, r.alloc.Offers(allocator.Selector{})...))
	case pick(r.t, false, false, true):
		return allocator.Allocate{}
	}
	return r.change()
}

func (r *randomEvents) agentID() allocator.AgentID {
	return pick[allocator.AgentID](r.t, "a", "b", ` "c",é`)
}

func (r *randomEvents) frameworkID() allocator.FrameworkID {
	return pick[allocator.FrameworkID](r.t, "f", "g", "<h>\\")
}

func (r *randomEvents) role() string { return pick(r.t, "eng", "eng/web", "ops") }

func (r *randomEvents) shape() resources.Quantities {
	return resources.MustParseQuantities(pick(r.t, "cpus:1", "cpus:3;mem:256"))
}

func (r *randomEvents) agent() allocator.Agent {
	return allocator.Agent{
		ID: r.agentID(), Hostname: pick(r.t, "", "host"),
		Resources:  resources.MustParse(pick(r.t, "cpus:4;mem:1024;ports:[1-9]", "cpus:2.5;cpus(eng):2;mem:2048;disk(ops):100")),
		Attributes: domain.MustParseAttributes(pick(r.t, "", "rack:1;os:Red Hat")),
		Domain:     pick(r.t, domain.Domain{}, domain.Domain{Region: "eu", Zone: "1"}, domain.Domain{Region: "us"}),
	}
}

func (r *randomEvents) framework() allocator.Framework {
	f := allocator.Framework{
		ID: r.frameworkID(), Roles: []string{r.role()}, OnRequest: pick(r.t, false, false, true),
		Capabilities: allocator.Capabilities(rapid.IntRange(0, 15).Draw(r.t, "capabilities")),
	}
	if flip(r.t) {
		f.Minimums = map[string]resources.Minimum{f.Roles[0]: resources.MustParseMinimum(pick(r.t, "default", "none", "cpus:2"))}
		f.MaxGrants = map[string]resources.Limits{f.Roles[0]: resources.MustParseLimits(pick(r.t, "", "cpus:2"))}
	}
	return f
}

func (r *randomEvents) launch(what resources.Resources) allocator.Launch {
	r.tasks++
	return allocator.Launch{
		ID: allocator.AllocationID(fmt.Sprint("t", r.tasks)), Resources: what,
		Priority: pick(r.t, 0, -1, 5), Group: pick(r.t, "", "gang"), Protected: pick(r.t, false, false, false, true),
	}
}

func (r *randomEvents) refusal() allocator.Refusal {
	return pick(r.t, allocator.NoFilter, allocator.DefaultRefusal, allocator.RefuseFor(randomDuration(r.t)))
}

func (r *randomEvents) answer(offer allocator.Offer) allocator.Event {
	ids := []allocator.OfferID{offer.ID}
	part, _ := offer.Resources.Pick(r.shape())
	accept := func(op allocator.Operation) allocator.Event {
		return allocator.Accept{Offers: ids, Operations: []allocator.Operation{op}, Refusal: r.refusal()}
	}
	return pick(r.t,
		accept(r.launch(part)), accept(r.launch(offer.Resources)), accept(reserve(offer.Role)),
		allocator.Event(allocator.Decline{Offers: ids, Refusal: r.refusal()}), allocator.Event(allocator.Rescind{Offers: ids}))
}

func reserve(role string) allocator.Operation {
	labels := []resources.Label{{Key: "for", Value: `a; "b"`}}
	return allocator.Reserve{Resources: must(resources.MustParse("cpus:1").ReservedTo(resources.Reservation{Role: role, Dynamic: true, Labels: labels}))}
}

func (r *randomEvents) change() allocator.Event {
	t, agent, framework, role := r.t, r.agentID(), r.frameworkID(), r.role()
	cpu := resources.MustParse("cpus:1")
	provider := allocator.Provider{ID: "p", Resources: must(resources.MustParse("disk:50").WithProvider("p"))}
	running := r.alloc.Allocations(allocator.Selector{Agent: agent})
	release := allocator.Release{}
	if len(running) > 0 {
		release.Allocations, running = []allocator.AllocationID{running[0].ID}, running[1:]
	}
	back := r.agent()
	back.ID = agent
	return pick[allocator.Event](t,
		allocator.Advance{By: randomDuration(t)},
		allocator.Request{ID: "q", Framework: framework, Shape: r.shape(), Count: pick(t, 0, 3), Gang: flip(t), Revocable: flip(t)},
		allocator.Claim{Framework: framework, Tasks: []allocator.Task{{Agent: agent, Launch: r.launch(cpu)}}, TakeOffered: flip(t)},
		allocator.SetQuota{Quotas: []quota.Quota{{Role: role, Guarantees: r.shape()}}, Force: flip(t), KeepOffers: flip(t)},
		allocator.Reclaim{Role: role, Shape: r.shape(), DryRun: flip(t)}, allocator.Reclaim{}, release,
		allocator.AddAgent{Agent: back}, allocator.UpdateAgent{Agent: back}, allocator.ReregisterAgent{Agent: back, Running: running},
		allocator.AddFramework{Framework: r.framework()}, allocator.UpdateFramework{Framework: r.framework()},
		allocator.SetRevocable{Agent: agent, Resources: cpu.AsRevocable()}, allocator.Operate{Agent: agent, Operation: reserve(role)},
		allocator.Drain{Agent: agent, Grace: randomDuration(t)}, allocator.RemoveAgent{Agent: agent},
		allocator.DeactivateAgent{Agent: agent}, allocator.ActivateAgent{Agent: agent},
		allocator.AddProvider{Agent: agent, Provider: provider}, allocator.UpdateProvider{Agent: agent, Provider: provider},
		allocator.RemoveProvider{Agent: agent, Provider: "p"},
		allocator.SetMaintenance{Agent: agent, Window: allocator.Window{Start: randomDuration(t), Drains: flip(t)}},
		allocator.ClearMaintenance{Agent: agent},
		allocator.AnswerInverse{Framework: framework, Agent: agent, Accept: flip(t), Refusal: r.refusal()},
		allocator.DeactivateFramework{Framework: framework}, allocator.ActivateFramework{Framework: framework},
		allocator.RemoveFramework{Framework: framework}, allocator.CancelRequest{Framework: framework, Request: "q"},
		allocator.Suppress{Framework: framework}, allocator.Unsuppress{Framework: framework}, allocator.Revive{Framework: framework},
		allocator.SetWeight{Role: role, Weight: pick(t, 1.0/3, 2)},
		allocator.AllowAgents{Agents: []allocator.AgentID{agent}}, allocator.AllowAllAgents{},
		allocator.Pause{}, allocator.Recover{ExpectedAgents: 3, Timeout: randomDuration(t)}, allocator.Resume{},
	)
}
