package allocator_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

func TestProviderIsAddedUpdatedAndRemoved(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:1")
	r.framework("f", "r")
	r.offer("f a cpus:1")
	r.ok(r.AddProvider("a", allocator.Provider{ID: "p", Resources: res("disk:100")}))
	o := r.offer("f a disk(provider: p):100")
	r.ok(r.UpdateProvider("a", allocator.Provider{ID: "p", Resources: res("disk:60")}))
	r.wasTold(toldRescind(o, allocator.AgentShrank))
	r.ok(r.Accept(r.offer("f a disk(provider: p):60").ID, allocator.NoFilter, launchOf("t", "disk(provider: p):10")))
	r.ok(r.RemoveProvider("a", "p"))
	r.wasTold()
	r.is("cpus:1", r.status("a").Resources)
	r.is("disk(provider: p):10", r.status("a").Overcommitted)
	assert.Empty(t, r.status("a").Providers)
}

func TestProvidersDiskIsConvertedAndBack(t *testing.T) {
	const raw = "disk(provider: p)[RAW(d1,fast)]:100"
	for _, to := range []resources.DiskSource{
		{Type: resources.MountDisk, ID: "d1", Profile: "fast", Root: "/mnt"}, {Type: resources.BlockDisk, ID: "d1", Profile: "fast"},
	} {
		r := newRig(t, allocator.Config{})
		r.agent("a", raw)
		r.framework("f", "r")
		r.ok(r.Accept(r.offer("f a "+raw).ID, allocator.DefaultRefusal, allocator.ConvertDisk{Disk: res(raw), To: to}))
		converted, err := resources.New(resources.Spec{Name: "disk", Scalar: 100 * resources.Unit, Provider: "p", Source: to})
		require.NoError(t, err)
		r.decline(allocator.NoFilter, r.offer("f a "+converted.String()))
		r.refusesEvent(allocator.ErrInvalid, "RAW", allocator.Operate{Agent: "a", Operation: allocator.ConvertDisk{Disk: converted, To: to}})
		r.ok(r.Operate("a", allocator.ConvertDisk{Disk: converted, To: resources.DiskSource{Type: resources.RawDisk, ID: "d1", Profile: "fast"}}))
		r.is(raw, r.status("a").Resources)
	}
}

// MESOS-7636.
func TestOneOfferSpansDomains(t *testing.T) {
	home := domain.Domain{Region: "eu", Zone: "1"}
	where := map[string]domain.Domain{"": home, "own": home, "near": {Region: "eu", Zone: "2"}, "far": {Region: "us", Zone: "1"}}
	const local = "cpus:1;disk(provider: own):1;disk(provider: near):1"
	for can, want := range map[allocator.Capabilities]string{0: local, allocator.RegionAware: local + ";disk(provider: far):1"} {
		r := newRig(t, allocator.Config{Domain: home})
		r.ok(r.AddAgent(allocator.Agent{ID: "a", Resources: res("cpus:1"), Domain: home}))
		for id, d := range map[string]domain.Domain{"own": {}, "near": where["near"], "far": where["far"]} {
			r.ok(r.AddProvider("a", allocator.Provider{ID: id, Domain: d, Resources: res("disk:1")}))
		}
		r.capable("f", "r", can)
		o := r.offer("f a " + want)
		r.ok(r.UpdateProvider("a", allocator.Provider{ID: "far", Domain: home, Resources: res("disk:1")}))
		r.wasTold(toldRescind(o, allocator.AgentChanged))
		r.offer("f a " + local + ";disk(provider: far):1")

		assert.Equal(t, home, o.Site().Domain)
		for item := range o.Resources.All() {
			assert.Equal(t, where[item.Provider()], o.DomainOf(item), "as it was when offered")
		}
	}
}

func (r *rig) reregister(id allocator.AgentID, total string, running ...allocator.Allocation) allocator.Reconciliation {
	r.t.Helper()
	changes, err := r.ReregisterAgent(allocator.Agent{ID: id, Resources: res(total)}, running...)
	r.ok(err)
	return changes
}

func TestReregistrationSaysWhatChanged(t *testing.T) {
	r := newRig(t, allocator.Config{})
	kept := runs("kept", "f", "r", "cpus:1")
	assert.True(t, r.reregister("a", "cpus:4;mem:8", kept, runs("gone", "f", "r", "cpus:1"), runs("grown", "f", "r", "mem:1")).New)
	r.ok(errors.Join(r.Advance(time.Hour), r.DeactivateAgent("a")))
	report := []allocator.Allocation{kept, runs("grown", "f", "r", "mem:5"), runs("new", "g", "s", "cpus:2")}
	assert.Empty(t, cmp.Diff(allocator.Reconciliation{
		Gained: res("cpus:2"), Lost: res("mem:4"), Overcommitted: res("mem:1"),
		Adopted: []allocator.AllocationID{"grown", "new"}, Ended: []allocator.AllocationID{"gone"},
	}, r.reregister("a", "cpus:6;mem:4", report...)))
	r.wasTold(toldEnded("gone", allocator.NotReported))
	assert.True(t, r.status("a").Active)
	r.is("cpus:3", r.status("a").Free)
	assert.Empty(t, cmp.Diff(allocator.Reconciliation{Overcommitted: res("mem:1")}, r.reregister("a", "cpus:6;mem:4", report...)))
}

func TestReservationsAndVolumesSurviveReregistrationIfTheyFit(t *testing.T) {
	cpus, disk := dynamically("r", "cpus", "3"), dynamically("r", "disk", "40")
	const volume = "disk(reservations: [(DYNAMIC,r)])[v:data]:60"
	all := cpus + ";" + disk + ";" + volume
	for _, c := range []struct{ report, total, dropped string }{
		{"cpus:4;disk:100", "cpus:1;" + all, ""},
		{"cpus:1;" + all, "cpus:1;" + all, ""},
		{"cpus:3;disk:150", "disk:50;" + all, ""},
		{"cpus:2;disk:100", "cpus:2;" + disk + ";" + volume, cpus},
		{"cpus:3;disk:70", "disk:10;" + cpus + ";" + volume, disk}, // data before empty disk
		{"cpus:3;disk:50", "disk:10;" + cpus + ";" + disk, volume},
		{"cpus(other):4", "cpus(other):4", all},
	} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:1;"+all)
		r.is(c.dropped, r.reregister("a", c.report).Dropped)
		r.is(c.total, r.status("a").Resources)
		assert.Empty(t, cmp.Diff(allocator.Reconciliation{}, r.reregister("a", c.report)), c.report)
	}
}

func TestPauseStopsOffersButNotAnswers(t *testing.T) {
	r := newRig(t, allocator.Config{OfferTimeout: time.Minute})
	r.agents(2, "cpus:2")
	r.framework("f", "r")
	offers := r.offers("f a0 cpus:2", "f a1 cpus:2")
	r.Pause()
	r.Pause()
	r.ok(r.Accept(offers[0].ID, allocator.NoFilter, launchOf("t", "cpus:1")))
	r.ok(r.Advance(time.Minute))
	r.wasTold(toldRescind(offers[1], allocator.TimedOut))
	r.offers()
	r.Resume()
	r.offers("f a0 cpus:1", "f a1 cpus:2")
}

func TestAllowListCoversAgentsPresentAndToCome(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agents(2, "cpus:1")
	r.framework("f", "r")
	r.ok(r.AllowAgents("a1", "a2"))
	r.agent("a2", "cpus:1")
	r.agent("a3", "cpus:1")
	r.ok(r.ActivateAgent("a0"))
	r.is("cpus:2", r.Headroom().Available)
	r.offers("f a1 cpus:1", "f a2 cpus:1")
	r.ok(r.DeactivateAgent("a3"))
	r.AllowAllAgents()
	r.offer("f a0 cpus:1")
}

func TestDrainRecallsThenEndsAllButProtectedWork(t *testing.T) {
	for _, grace := range []time.Duration{0, time.Minute} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:5", runs("obedient", "f", "r", "cpus:1"), runs("slow", "f", "r", "cpus:1"),
			grouped("g", protected(runs("protected", "f", "r", "cpus:1"))), grouped("g", runs("its mate", "f", "r", "cpus:1")))
		r.framework("f", "r")
		o := r.offer("f a cpus:1")
		r.ok(r.Drain("a", grace))
		r.wasToldInAnyOrder(toldRescind(o, allocator.AgentDrained), toldRecall("obedient", allocator.AgentDrained), toldRecall("slow", allocator.AgentDrained))
		assert.True(t, r.status("a").Draining)
		r.ok(errors.Join(r.Release("obedient"), r.Advance(time.Minute-1)))
		r.offers()
		r.wasTold()
		r.ok(r.Advance(1))
		if grace > 0 {
			r.wasTold(toldEnded("slow", allocator.AgentDrained))
		} else {
			r.wasTold()
		}
	}
}

func TestDrainOutlastsReregistrationAndEndsOnActivation(t *testing.T) {
	r := newRig(t, allocator.Config{})
	task := runs("t", "f", "r", "cpus:1")
	r.agent("a", "cpus:2", task)
	r.framework("f", "r")
	r.ok(r.Drain("a", time.Minute))
	r.wasTold(toldRecall("t", allocator.AgentDrained))
	r.reregister("a", "cpus:2", task, runs("found", "f", "r", "cpus:0.5"))
	r.offers()
	r.wasTold(toldRecall("found", allocator.AgentDrained))
	r.ok(errors.Join(r.ActivateAgent("a"), r.Advance(time.Hour)))
	r.offer("f a cpus:0.5")
	r.wasTold()
}

func TestRecoveryWaitsForEnoughAgents(t *testing.T) {
	for _, c := range []struct {
		wait   allocator.Recover
		needed int
	}{
		{allocator.Recover{ExpectedAgents: 10}, 8}, {allocator.Recover{ExpectedAgents: 3}, 3}, {allocator.Recover{}, 1},
		{allocator.Recover{ExpectedAgents: 10, Fraction: 0.7}, 7}, {allocator.Recover{ExpectedAgents: 4, Fraction: 1}, 4},
	} {
		r := newRig(t, allocator.Config{})
		r.ok(r.Recover(c.wait))
		r.framework("f", "r")
		for i := range c.needed {
			r.offers()
			r.reregister(allocator.AgentID(fmt.Sprint(i)), "cpus:1")
		}
		assert.Len(t, r.cycle(), c.needed)
	}
}

func TestRecoveryEndsAfterItsTimeButLeavesAPause(t *testing.T) {
	for timeout, lasts := range map[time.Duration]time.Duration{0: 10 * time.Minute, time.Second: time.Second} {
		r := newRig(t, allocator.Config{})
		r.ok(r.Recover(allocator.Recover{ExpectedAgents: 10, Timeout: timeout}))
		r.agent("a", "cpus:1")
		r.framework("f", "r")
		r.ok(r.Advance(lasts - 1))
		r.offers()
		r.ok(r.Advance(1))
		r.decline(allocator.NoFilter, r.offer("f a cpus:1"))

		r.Pause()
		r.ok(errors.Join(r.Recover(allocator.Recover{ExpectedAgents: 10, Timeout: timeout}), r.Advance(lasts)))
		r.offers()
	}
}

func TestMaintenanceAsksEveryActiveHolderToLeave(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:3", runs("1", "f", "r", "cpus:1"), runs("2", "inactive", "r", "cpus:1"))
	for _, f := range []allocator.FrameworkID{"f", "g", "inactive", "nothing"} {
		r.framework(f, "r")
	}
	window := allocator.Window{Start: time.Hour, Duration: time.Minute}
	r.ok(errors.Join(r.DeactivateFramework("inactive"), r.SetMaintenance("a", window)))
	got, found := r.offer("g a cpus:1").Maintenance()
	assert.True(t, found)
	assert.Equal(t, window, got)
	r.wasTold("ask f to leave a", "ask g to leave a")

	r.ok(r.AnswerInverse("f", "a", true, allocator.RefuseFor(time.Minute)))
	assert.Equal(t, map[allocator.FrameworkID]allocator.InverseState{"f": {Accepted: true}, "g": {Outstanding: true}}, r.status("a").InverseOffers)
	r.ok(r.Advance(time.Minute - 1))
	r.offers()
	r.wasTold()
	r.tick()
	r.wasTold("ask f to leave a")

	o := r.Offers(allocator.Selector{})[0]
	r.ok(r.ClearMaintenance("a"))
	r.wasToldInAnyOrder(toldRescind(o, allocator.MaintenanceChanged), "stop asking f to leave a", "stop asking g to leave a")
	_, found = r.cycle()[0].Maintenance()
	assert.False(t, found)
	r.wasTold()
}

func TestWhatEndsARefusalToLeave(t *testing.T) {
	moved := allocator.Agent{ID: "a", Resources: res("cpus:1"), Attributes: domain.MustParseAttributes("rack:2")}
	for _, c := range []struct {
		event allocator.Event
		ends  bool
	}{
		{allocator.Revive{Framework: "f"}, true}, {allocator.UpdateAgent{Agent: moved}, true}, {allocator.SetMaintenance{Agent: "a"}, true},
		{allocator.Unsuppress{Framework: "f"}, false}, {allocator.UpdateFramework{Framework: allocator.Framework{ID: "f", Roles: []string{"r", "s"}}}, false},
	} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:1", runs("t", "f", "r", "cpus:1"))
		r.framework("f", "r")
		r.ok(r.SetMaintenance("a", allocator.Window{}))
		r.offers()
		r.wasTold("ask f to leave a")
		r.ok(errors.Join(r.AnswerInverse("f", "a", false, allocator.RefuseFor(time.Hour)), r.Apply(c.event)))
		r.offers()
		assert.Equal(t, c.ends, len(r.told) == 1, "%T", c.event)
	}
}
