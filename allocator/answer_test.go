package allocator_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

func TestPartialAcceptFreesAndFiltersTheRest(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4;ports:[1-10];nics:{x,y}")
	r.framework("f", "r")
	o := r.offer("f a cpus:4;ports:[1-10];nics:{x,y}")
	r.is("cpus:4", r.role("r").Offered)
	r.is("", r.role("r").Consumed)
	r.ok(r.Advance(time.Minute))
	used := res("cpus:1;ports:[5];nics:{x}")
	r.ok(r.Accept(o.ID, allocator.DefaultRefusal, allocator.Launch{ID: "t", Resources: used, Priority: 3, Group: "g", Protected: true}))

	want := allocator.Allocation{ID: "t", Framework: "f", Role: "r", Agent: "a", Resources: used, Start: time.Minute, Priority: 3, Group: "g", Protected: true}
	assert.Empty(t, cmp.Diff([]allocator.Allocation{want}, r.Allocations(allocator.Selector{Agent: "a", Framework: "f"})))
	r.is("cpus:3;ports:[1-4,6-10];nics:{y}", r.status("a").Free)
	r.offers()
	r.ok(r.Release("t"))
	r.offer("f a cpus:4;ports:[1-10];nics:{x,y}") // more than was refused
	r.wasTold()
}

func TestAcceptJoinsOffersOfOneAgent(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4", runs("t", "f", "r", "cpus:1"))
	r.framework("f", "r")
	first := r.offer("f a cpus:3")
	r.ok(r.Release("t"))
	second := r.offer("f a cpus:1")
	r.ok(r.Apply(allocator.Accept{Offers: []allocator.OfferID{first.ID, second.ID}, Operations: []allocator.Operation{launchOf("u", "cpus:4")}}))
	r.is("cpus:4", r.status("a").Allocated)
	assert.Empty(t, r.Offers(allocator.Selector{}))
}

func TestOperationsTakeADiskThroughAVolumesLife(t *testing.T) {
	disk := func(size string) string { return dynamically("r", "disk", size) }
	volume := func(size string) string { return "disk(reservations: [(DYNAMIC,r)])[v:data]:" + size }
	steps := []struct {
		operation allocator.Operation
		total     string
	}{
		{allocator.Reserve{Resources: res(disk("100"))}, disk("100")},
		{allocator.CreateVolume{Volumes: res(volume("40"))}, volume("40") + ";" + disk("60")},
		{allocator.GrowVolume{Volume: res(volume("40")), By: 30 * resources.Unit}, volume("70") + ";" + disk("30")},
		{allocator.ShrinkVolume{Volume: res(volume("70")), By: 50 * resources.Unit}, volume("20") + ";" + disk("80")},
		{allocator.DestroyVolume{Volumes: res(volume("20"))}, disk("100")},
		{allocator.Unreserve{Resources: res(disk("60"))}, disk("40") + ";disk:60"},
	}
	for name, apply := range map[string]func(r *rig, operation allocator.Operation) error{
		"accept": func(r *rig, operation allocator.Operation) error {
			return r.Accept(r.cycle()[0].ID, allocator.NoFilter, operation)
		},
		"operate": func(r *rig, operation allocator.Operation) error { return r.Operate("a", operation) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{})
			r.agent("a", "disk:100")
			r.framework("f", "r")
			for _, step := range steps {
				r.ok(apply(r, step.operation))
				r.is(step.total, r.status("a").Resources)
				r.is(step.total, r.status("a").Free)
			}
			r.is("disk:40", r.role("r").Reserved)
		})
	}
}

func TestSharedVolumeIsCountedOnceAndDestroyedOnlyWhenUnused(t *testing.T) {
	const volume = "disk(r)[v:data]<SHARED>:10"
	r := newRig(t, allocator.Config{Minimum: resources.NoMinimum()})
	r.agent("a", volume)
	r.framework("unable", "r")
	r.capable("f", "r", allocator.SharedVolumes)
	r.capable("g", "r", allocator.SharedVolumes)
	offers := r.offers("f a "+volume, "g a "+volume)
	r.is(volume, r.status("a").Free)
	r.is("disk:10", r.role("r").Held)

	destroy := acceptOf(offers[0].ID, allocator.DestroyVolume{Volumes: res(volume)})
	r.refusesEvent(allocator.ErrUnavailable, `"v"`, destroy)
	task := r.take(offers[1])
	r.refusesEvent(allocator.ErrUnavailable, `"v"`, destroy)
	r.ok(r.Release(task...))
	r.ok(r.Apply(destroy))
	r.is("disk(r):10", r.status("a").Resources)
}

func TestEventsRescindAndEndWithTheirCause(t *testing.T) {
	total := res("cpus:4")
	for name, c := range map[string]struct {
		event            allocator.Event
		rescinded, ended allocator.Cause
		filterStays      bool
	}{
		"remove agent":         {event: allocator.RemoveAgent{Agent: "a"}, rescinded: allocator.AgentRemoved, ended: allocator.AgentRemoved},
		"deactivate agent":     {event: allocator.DeactivateAgent{Agent: "a"}, rescinded: allocator.AgentDeactivated, filterStays: true},
		"activate agent":       {event: allocator.ActivateAgent{Agent: "a"}, filterStays: true},
		"disallow agent":       {event: allocator.AllowAgents{}, rescinded: allocator.AgentDeactivated, filterStays: true},
		"new attributes":       {event: allocator.UpdateAgent{Agent: allocator.Agent{ID: "a", Resources: total, Attributes: domain.MustParseAttributes("x:y")}}, rescinded: allocator.AgentChanged},
		"new domain":           {event: allocator.UpdateAgent{Agent: allocator.Agent{ID: "a", Resources: total, Domain: domain.Domain{Region: "eu"}}}, rescinded: allocator.AgentChanged},
		"more resources":       {event: allocator.UpdateAgent{Agent: allocator.Agent{ID: "a", Resources: res("cpus:8")}}, filterStays: true},
		"fewer resources":      {event: allocator.UpdateAgent{Agent: allocator.Agent{ID: "a", Resources: res("cpus:1")}}, rescinded: allocator.AgentShrank, filterStays: true},
		"maintenance":          {event: allocator.SetMaintenance{Agent: "a"}, rescinded: allocator.MaintenanceChanged, filterStays: true},
		"remove framework":     {event: allocator.RemoveFramework{Framework: "f"}, rescinded: allocator.FrameworkRemoved, ended: allocator.FrameworkRemoved},
		"deactivate framework": {event: allocator.DeactivateFramework{Framework: "f"}, rescinded: allocator.FrameworkDeactivated},
		"activate framework":   {event: allocator.ActivateFramework{Framework: "f"}, filterStays: true},
		"leave role":           {event: allocator.UpdateFramework{Framework: allocator.Framework{ID: "f", Roles: []string{"s"}}}, rescinded: allocator.RoleLeft},
		"join role":            {event: allocator.UpdateFramework{Framework: allocator.Framework{ID: "f", Roles: []string{"r", "s"}}}, filterStays: true},
		"suppress":             {event: allocator.Suppress{Framework: "f"}, filterStays: true},
		"revive":               {event: allocator.Revive{Framework: "f"}},
		"pause":                {event: allocator.Pause{}, filterStays: true},
		"rescind":              {event: allocator.Rescind{Offers: []allocator.OfferID{2}}, rescinded: allocator.HostRequest, filterStays: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{})
			r.agent("a", "cpus:4", runs("t", "f", "r", "cpus:1"), runs("u", "f", "r", "cpus:1"))
			r.framework("f", "r")
			r.decline(allocator.DefaultRefusal, r.offer("f a cpus:2"))
			r.ok(r.Release("u"))
			o := r.offer("f a cpus:3")

			r.ok(r.Apply(c.event))
			var want []string
			if c.rescinded != 0 {
				want = append(want, toldRescind(o, c.rescinded))
			}
			if c.ended != 0 {
				want = append(want, toldEnded("t", c.ended))
			}
			r.wasTold(want...)
			stats := r.Stats()
			assert.Equal(t, []bool{c.rescinded == 0, c.ended == 0, c.filterStays}, []bool{stats.OutstandingOffers == 1, stats.Allocations == 1, stats.Filters == 1})
		})
	}
}

func TestInactiveGetNothingUntilActivated(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:1")
	r.framework("f", "r")
	r.ok(r.DeactivateAgent("a"))
	r.offers()
	r.is("", r.Headroom().Available)
	r.is("cpus:1", r.Total())
	r.ok(errors.Join(r.ActivateAgent("a"), r.Suppress("f"), r.DeactivateFramework("f"), r.ActivateFramework("f")))
	r.offers()
	r.ok(errors.Join(r.DeactivateFramework("f"), r.Unsuppress("f")))
	r.offers()
	r.ok(r.ActivateFramework("f"))
	r.offer("f a cpus:1")
}

func TestShrinkingAgentRescindsTheNewestOffersThatHoldWhatIsShort(t *testing.T) {
	for total, want := range map[string][]int{
		"cpus:3;mem:8;ports:[1-4]": {1},
		"cpus:1;mem:8;ports:[1-4]": {1, 0},
		"cpus:4;mem:7;ports:[1-4]": {2},
		"cpus:4;mem:8;ports:[2-4]": {0},
		"cpus:4;mem:8;ports:[1-9]": nil,
	} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "")
		r.framework("f", "r")
		var offers []allocator.Offer
		for _, more := range []string{"cpus:2;ports:[1-2]", "cpus:2;ports:[3-4]", "mem:8"} {
			r.ok(r.UpdateAgent(allocator.Agent{ID: "a", Resources: r.status("a").Resources.Add(res(more))}))
			offers = append(offers, r.offer("f a "+more))
		}
		r.ok(r.UpdateAgent(allocator.Agent{ID: "a", Resources: res(total)}))
		var told []string
		for _, i := range want {
			told = append(told, toldRescind(offers[i], allocator.AgentShrank))
		}
		r.wasTold(told...)
	}
}

func grouped(group string, al allocator.Allocation) allocator.Allocation {
	al.Group = group
	return al
}

func protected(al allocator.Allocation) allocator.Allocation {
	al.Protected = true
	return al
}

func TestGroupIsEndedAndRecalledTogether(t *testing.T) {
	for name, c := range map[string]struct {
		event allocator.Event
		told  []string
	}{
		"agent removed": {allocator.RemoveAgent{Agent: "a"}, []string{toldEnded("1", allocator.AgentRemoved), toldEnded("2", allocator.GroupEnded)}},
		"not reported":  {allocator.ReregisterAgent{Agent: allocator.Agent{ID: "a"}}, []string{toldEnded("1", allocator.NotReported), toldEnded("2", allocator.GroupEnded)}},
		"drain":         {allocator.Drain{Agent: "a"}, []string{toldRecall("1", allocator.AgentDrained), toldRecall("2", allocator.GroupEnded)}},
		"release":       {allocator.Release{Allocations: []allocator.AllocationID{"1"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{})
			r.agent("a", "cpus:4", grouped("job", runs("1", "f", "r", "cpus:1")))
			r.agent("b", "cpus:4", grouped("job", runs("2", "f", "r", "cpus:1")),
				grouped("job", runs("another framework's", "g", "r", "cpus:1")), runs("loose", "f", "r", "cpus:1"))
			r.ok(r.Apply(c.event))
			r.wasTold(c.told...)
		})
	}
}

func TestAllocationWithAnyRevocablePartIsRevocable(t *testing.T) {
	for used, want := range map[string]bool{"cpus:1": false, "cpus{REV}:1": true, "mem:64;cpus{REV}:0.001": true} {
		assert.Equal(t, want, runs("t", "f", "r", used).IsRevocable(), used)
	}
}

func TestRoleStatusHasEveryFigure(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:14;cpus(eng/web):2", runs("t", "f", "eng/web", "cpus:3;cpus(eng/web):1"))
	r.ok(errors.Join(r.SetQuota(quotaFor("eng", "cpus:10", "cpus:12"), quotaFor("eng/web", "", "cpus:7")), r.SetWeight("eng", 3)))
	r.framework("f", "eng/web")
	r.requester("g", "ops")
	r.offer("f a cpus:2;cpus(eng/web):1")
	assert.Empty(t, cmp.Diff(allocator.RoleStatus{
		Quota: quotaFor("eng", "cpus:10", "cpus:12"), Weight: 3, Share: 7.0 / 16 / 3, FairShare: 0.75,
		Held: qty("cpus:7"), Offered: qty("cpus:2"), Allocated: qty("cpus:3"), Reserved: qty("cpus:2"),
		Consumed: qty("cpus:5"), Owed: qty("cpus:3"), Room: lim("cpus:5"),
	}, r.role("eng")))
	assert.Empty(t, cmp.Diff(allocator.Headroom{Required: qty("cpus:3"), Available: qty("cpus:9")}, r.Headroom()))
	r.is("cpus:2;cpus(eng/web):1", r.status("a").Offered)
	assert.InDelta(t, 1, r.role("unheard/of").Weight, 0)
	r.refuses(allocator.ErrInvalid, "a//b", func() error { _, err := r.Role("a//b"); return err })
}

func TestLongAcceptKeepsItsOrderAndIsAllOrNothing(t *testing.T) {
	for _, n := range []int{2, 100} {
		r := newRig(t, allocator.Config{})
		r.agent("a", fmt.Sprintf("cpus:%d;ports:[1-%[1]d]", n))
		r.framework("f", "r")
		o := r.cycle()[0]
		one := dynamically("r", "cpus", "1")
		var launches, reserves []allocator.Operation
		for i := range n {
			launches = append(launches, launchOf(allocator.AllocationID(fmt.Sprint("t", i)), fmt.Sprintf("%s;ports:[%d]", one, i+1)))
			reserves = append(reserves, allocator.Reserve{Resources: res(one)})
		}
		accept := func(parts ...[]allocator.Operation) allocator.Event {
			return acceptOf(o.ID, slices.Concat(parts...)...)
		}
		r.refusesEvent(allocator.ErrUnavailable, "cpus", accept(launches, reserves))
		r.refusesEvent(allocator.ErrUnavailable, "cpus", accept(reserves, reserves[:1]))
		r.refusesEvent(allocator.ErrUnavailable, "ports", accept(reserves, launches[:n-1], []allocator.Operation{launchOf("same port", "ports:[1]")}))
		r.refusesEvent(allocator.ErrExists, "t0", accept(reserves, launches[:n-1], []allocator.Operation{launchOf("t0", one)}))
		r.refusesEvent(allocator.ErrInvalid, "other", accept(reserves[1:], []allocator.Operation{allocator.Reserve{Resources: res(dynamically("other", "cpus", "1"))}}))
		r.ok(r.Apply(accept(reserves, launches)))
		assert.Len(t, r.Allocations(allocator.Selector{}), n)
		r.is("", r.status("a").Free)
		r.is(fmt.Sprint("cpus:", n), r.role("r").Reserved)
	}
}
