package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

const (
	twoA100 = "gpus[A100#0]:1;gpus[A100#1]:1"
	twoT4   = "gpus[T4#0]:1;gpus[T4#1]:1"
)

func (r *rig) holds(id allocator.AllocationID, want string) {
	r.t.Helper()
	al, err := r.Allocation(id)
	require.NoError(r.t, err)
	r.is(want, al.Resources)
}

func TestATaskTakesWholeDevicesOrAFractionOfOne(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100, runs("x", "g", "r", "gpus[A100#0]:0.25"), runs("y", "g", "r", "gpus[A100#1]:0.5"))
	r.requester("f", "r")
	r.ask("f", "whole", 1, "gpus:1")
	r.offers()
	assert.Contains(t, r.why("whole").String(), "enough is free in all, but no device has room")
	r.ok(r.CancelRequest("f", "whole"))

	r.ask("f", "part", 1, "gpus:0.4")
	r.take(r.offer("f a gpus[A100#1]:0.4"))
	r.is("gpus[A100#0]:0.75;gpus[A100#1]:0.1", r.status("a").Free)

	r.ask("f", "odd", 1, "gpus:1.5")
	assert.True(t, r.why("odd").Has(allocator.Impossible))
}

func TestSharesCountDevicesAsOneName(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100, runs("x", "f", "r", "gpus[A100#0]:1"))
	r.agent("b", "gpus[T4#0]:1;gpus[T4#1]:1;gpus[T4#2]:1;gpus[T4#3]:1")
	r.agent("c", "gpus:2")
	role := r.role("r")
	assert.InDelta(t, 0.125, role.Share, 1e-9)
	assert.Equal(t, "gpus:1", role.Held.String())
	assert.Equal(t, "gpus:1;gpus[A100]:1", role.Consumed.String())
	assert.Equal(t, "gpus:8", r.Total().String())
}

func TestARequestListsItsModels(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "gpus:8")
	r.agent("b", twoT4)
	r.agent("c", twoA100)
	r.requester("f", "r")
	models := []string{"H100", "A100"}
	r.ok(r.Request(allocator.Request{ID: "q", Framework: "f", Count: 3, Shape: qty("gpus:1"), Models: models}))
	models[1] = "T4" // the caller's slice is its own
	r.take(r.offer("f c " + twoA100))
	assert.Equal(t, []string{"A100", "H100"}, r.standing("f").Waiting[0].Models)

	r.ok(r.Request(allocator.Request{ID: "typo", Framework: "f", Shape: qty("gpus:1"), Models: []string{"a100"}}))
	assert.Contains(t, r.why("typo").String(), `no agent has a device of model "a100"; did you mean "A100"?`)
	r.refusesEvent(allocator.ErrInvalid, "list the model in Models", allocator.Request{ID: "q", Framework: "f", Shape: qty("gpus[A100]:1")})
	r.refusesEvent(allocator.ErrInvalid, `model "A100|T4"`, allocator.Request{ID: "q", Framework: "f", Shape: qty("gpus:1"), Models: []string{"A100|T4"}})
}

func TestQuotaForAModel(t *testing.T) {
	start := func(t *testing.T) *rig {
		r := newRig(t, allocator.Config{})
		r.agent("a", twoA100)
		r.agent("b", twoT4)
		return r
	}
	t.Run("a limit cuts plain offers", func(t *testing.T) {
		r := start(t)
		r.quota("r", "", "gpus[A100]:1;gpus:2.5")
		r.framework("f", "r")
		r.offers("f a gpus[A100#0]:1", "f b gpus[T4#0]:1;gpus[T4#1]:0.5")
	})
	t.Run("a limit sends requests and claims to another model", func(t *testing.T) {
		r := start(t)
		r.quota("r", "", "gpus[A100]:0")
		r.requester("f", "r")
		r.ask("f", "q", 1, "gpus:1")
		r.offer("f b gpus[T4#0]:1")
		r.refusesEvent(allocator.ErrUnavailable, "at limit", claimOf("f", taskOn("a", "t", "gpus:1")))
	})
	t.Run("a guarantee keeps the model free", func(t *testing.T) {
		r := start(t)
		r.ok(r.SetQuota(quotaFor("owner", "gpus:2;gpus[A100]:2", "")))
		r.framework("f", "r")
		r.offer("f b " + twoT4)
	})
	t.Run("it is not spent on another model", func(t *testing.T) {
		r := start(t)
		r.ok(r.SetQuota(quotaFor("owner", "gpus:2;gpus[T4]:2", ""), quotaFor("r", "gpus:2", "")))
		r.framework("o", "owner")
		r.offer("o b " + twoT4)
		r.framework("f", "r")
		r.offer("f a " + twoA100)
	})
	t.Run("it is checked", func(t *testing.T) {
		r := start(t)
		r.refuses(quota.ErrUnsatisfiable, "gpus[A100]:3", func() error { return r.SetQuota(quotaFor("r", "gpus:3;gpus[A100]:3", "")) })
		r.refuses(allocator.ErrInvalid, "at least as much", func() error { return r.SetQuota(quotaFor("r", "gpus[A100]:1", "")) })
	})
	t.Run("eviction passes over a model that is out of reach", func(t *testing.T) {
		r := newRig(t, allocator.Config{})
		r.agent("a", twoA100)
		r.agent("b", twoT4, runs("x", "g", "other", "gpus[T4#0]:1"), runs("y", "g", "other", "gpus[T4#1]:1"))
		r.quota("r", "gpus:1", "gpus[A100]:0")
		r.requester("f", "r")
		r.ask("f", "q", 1, "gpus:1")
		plan, err := r.Reclaim(allocator.Reclaim{Framework: "f", Request: "q"})
		r.ok(err)
		require.Len(t, plan.Victims, 1)
		r.ok(r.Release(plan.Victims[0].ID))
		r.offer("f b " + plan.Victims[0].Resources.String())
	})
}

func TestLaunchesNameDevicesOrAreGivenThem(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100)
	r.framework("f", "r")
	o := r.offer("f a " + twoA100)
	accept := func(ops ...allocator.Operation) func() error {
		return func() error { return r.Accept(o.ID, allocator.NoFilter, ops...) }
	}
	r.refuses(allocator.ErrUnavailable, "no device has room", accept(launchOf("1", "gpus:0.6"), launchOf("2", "gpus:0.6"), launchOf("3", "gpus:0.6")))
	r.refuses(allocator.ErrUnavailable, "no device has room", accept(launchOf("1", "gpus:1.5")))
	r.refuses(allocator.ErrInvalid, "a fraction of one", accept(launchOf("1", "gpus[A100#0]:0.5;gpus[A100#1]:0.5")))
	r.ok(accept(launchOf("given", "gpus:0.6"), launchOf("named", "gpus[A100#0]:0.7"))())
	r.holds("given", "gpus[A100#1]:0.6")

	var conflict *allocator.ConflictError
	require.ErrorAs(t, r.Claim(claimOf("f", taskOn("a", "t", "gpus:0.5"))), &conflict)
	assert.Equal(t, allocator.NoDevice, conflict.Obstacle)
	claim := claimOf("f", taskOn("a", "t", "gpus:0.3"), taskOn("a", "u", "gpus:0.3"))
	r.ok(r.Claim(claim))
	r.holds("t", "gpus[A100#0]:0.3")
	r.holds("u", "gpus[A100#1]:0.3")
	r.is("gpus:0.3", claim.Tasks[0].Resources)
	view, err := r.View("f", "")
	r.ok(err)
	r.is("gpus[A100#1]:0.1", view.Agents[0].Free)
}

func TestALaunchGetsTheDevicesOfItsPlacement(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100)
	r.requester("f", "r")
	r.ask("f", "big", 1, "gpus:0.7")
	r.ask("f", "small", 1, "gpus:0.3")
	r.ask("f", "half", 1, "gpus:0.5")
	o := r.offer("f a gpus[A100#0]:1;gpus[A100#1]:0.5")
	// In this order, the tightest device for each would leave none for the last.
	r.ok(r.Accept(o.ID, allocator.NoFilter, launchOf("small", "gpus:0.3"), launchOf("half", "gpus:0.5"), launchOf("big", "gpus:0.7")))
	r.holds("half", "gpus[A100#1]:0.5")
	assert.Empty(t, r.standing("f").Waiting)
}

func TestTheReservedAndUnreservedPartsOfALaunchShareADevice(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "gpus[A100#0]:0.5;gpus[A100#1]:0.6;gpus(r)[A100#1]:0.4")
	r.framework("f", "r")
	r.ok(r.Claim(claimOf("f", taskOn("a", "t", "gpus:0.3;gpus(r):0.4"))))
	r.holds("t", "gpus[A100#1]:0.3;gpus(r)[A100#1]:0.4")
}

func TestARunningTaskNamesItsDevicesToResize(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100, runs("x", "f", "r", "gpus[A100#1]:0.5"))
	r.framework("f", "r")
	resize := func(to string) allocator.Event {
		return allocator.UpdateAllocation{Allocation: runs("x", "f", "r", to)}
	}
	r.refusesEvent(allocator.ErrInvalid, "must name its devices", resize("gpus:0.7"))
	r.refusesEvent(allocator.ErrInvalid, "a fraction of one", resize("gpus[A100#0]:0.2;gpus[A100#1]:0.5"))
	r.ok(r.Apply(resize(twoA100)))
}

func TestAHoldKeepsOneDevice(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100, runs("x", "g", "s", "gpus[A100#0]:0.5"), runs("y", "g", "s", "gpus[A100#1]:0.5"))
	r.requester("f", "r")
	r.ask("f", "whole", 1, "gpus:1")
	r.ask("f", "halves", 2, "gpus:0.5")
	r.take(r.offer("f a gpus[A100#1]:0.5"))
	r.ok(r.Release("x"))
	r.offer("f a gpus[A100#0]:1")
}

func TestEvictionFreesOneDevice(t *testing.T) {
	r := newRig(t, allocator.Config{})
	young := func(id allocator.AllocationID, used string, start time.Duration) allocator.Allocation {
		al := runs(id, "g", "s", used)
		al.Start = start
		return al
	}
	r.agent("a", twoA100, young("w", "gpus[A100#0]:0.5", -4), young("x", "gpus[A100#1]:0.5", -3),
		young("y", "gpus[A100#0]:0.5", -2), young("z", "gpus[A100#1]:0.5", -1))
	r.quota("r", "gpus:1", "")
	r.requester("f", "r")
	r.ask("f", "q", 1, "gpus:1")
	_, err := r.Reclaim(allocator.Reclaim{Framework: "f", Request: "q"})
	r.ok(err)
	r.wasTold(toldRecall("x", allocator.Reclaimed), toldRecall("z", allocator.Reclaimed))
}

func TestDevicesAreLent(t *testing.T) {
	r := newRig(t, allocator.Config{LendIdle: true})
	r.agent("a", twoA100)
	r.quota("owner", "gpus:2", "")
	r.ok(r.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true, Capabilities: allocator.Revocable}))
	r.ok(r.Request(allocator.Request{ID: "q", Framework: "f", Count: 2, Shape: qty("gpus:0.6"), Revocable: true, Models: []string{"A100"}}))
	r.take(r.offer("f a gpus[A100#0]:0.6;gpus[A100#1]:0.6"))
	r.requester("o", "owner")
	r.ask("o", "mine", 1, "gpus:1")
	r.offers()
	r.wasTold(toldRecall("f-1", allocator.LoanRecalled))
	r.ok(r.Release("f-1"))
	r.offer("o a gpus[A100#0]:1")
}

func TestADeviceFailsAndComesBack(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", twoA100, runs("x", "f", "r", "gpus[A100#0]:0.5"), runs("y", "f", "r", "gpus[A100#1]:1"))
	reserved := "gpus(reservations: [(DYNAMIC,r)])[A100#0]:0.5"
	r.ok(r.Operate("a", allocator.Reserve{Resources: res(reserved)}))
	r.framework("f", "r")
	o := r.offer("f a " + reserved)

	for range 2 {
		r.ok(r.SetDeviceFailed("a", "gpus", "0", true))
	}
	r.wasTold(toldRescind(o, allocator.DeviceFailed), toldRecall("x", allocator.DeviceFailed))
	r.offers()
	assert.Equal(t, "gpus:1", r.Total().String())
	r.is("gpus[A100#0]:0.5;"+reserved, r.status("a").Failed)

	// The machine lists all its devices on coming back, and which is still out.
	_, err := r.ReregisterAgent(allocator.Agent{ID: "a", Resources: res(twoA100), Failed: res("gpus[A100#0]:1")},
		runs("x", "f", "r", "gpus:0.5"), runs("y", "f", "r", "gpus[A100#1]:1"))
	r.ok(err)
	r.wasTold()
	r.holds("x", "gpus[A100#0]:0.5")

	r.ok(r.SetDeviceFailed("a", "gpus", "0", false))
	r.offer("f a " + reserved)
	al, _ := r.Allocation("x")
	assert.Zero(t, al.Recalled)
	r.refusesEvent(allocator.ErrInvalid, `no device "7"`, allocator.SetDeviceFailed{Agent: "a", Name: "gpus", Device: "7", Failed: true})
}

func TestADeviceThatMayBeInUseIsNotGivenOut(t *testing.T) {
	for name, c := range map[string]struct{ before, task, after, free string }{
		"the agent begins to declare devices": {"cpus:1;gpus:2", "gpus:1", "cpus:1;" + twoA100, "cpus:1"},
		"it ceases to":                        {twoA100, "gpus[A100#1]:0.5", "gpus:2", "gpus:1.5"},
		"the model is renamed":                {twoA100, "gpus[A100#1]:0.5", twoT4, "gpus[T4#0]:1;gpus[T4#1]:0.5"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{})
			r.agent("a", c.before, runs("x", "f", "r", c.task))
			r.ok(r.UpdateAgent(allocator.Agent{ID: "a", Resources: res(c.after)}))
			r.is(c.free, r.status("a").Free)
			r.is(c.task, r.status("a").Overcommitted)
			r.ok(r.Release("x"))
			r.is(c.after, r.status("a").Free)
		})
	}
}

func TestBadDevicesAreRefused(t *testing.T) {
	r := newRig(t, allocator.Config{})
	for total, mention := range map[string]string{
		"gpus[A100#0]:8":                    "a whole device is 1",
		"gpus[A100#0]:1;gpus(r)[A100#0]:1":  "a whole device is 1",
		"gpus[A100#0]:0.5;gpus[T4#0]:0.5":   "two models",
		"gpus[A100#0]:1;gpus:1":             "is on none",
		"gpus[A100#0]:1;gpus[T4#0]{REV}:.5": "two models",
	} {
		r.refusesEvent(allocator.ErrInvalid, mention, allocator.AddAgent{Agent: allocator.Agent{ID: "a", Resources: res(total)}})
	}
	r.refusesEvent(allocator.ErrInvalid, "is not a device", allocator.AddAgent{Agent: allocator.Agent{ID: "a", Failed: res("gpus:1")}})
}

func TestARequestNamesPortsMembersAndVolumes(t *testing.T) {
	exactly := func(r *rig, id allocator.RequestID, count int, shape, exact string) {
		t.Helper()
		r.ok(r.Request(allocator.Request{ID: id, Framework: "f", Count: count, Shape: qty(shape), Exact: res(exact)}))
	}
	t.Run("a port, reserved or not, on top of others", func(t *testing.T) {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:4;ports:[80-81]")
		r.agent("b", "cpus:4;ports:[80-81,8080]")
		r.agent("c", "cpus:4;ports:[80-81];ports(r):[8080]")
		r.agent("d", "cpus:4;ports:[80-81];ports(other):[8080]")
		r.requester("f", "r")
		exactly(r, "web", 3, "cpus:1;ports:1", "ports:[8080]")
		r.offers("f b cpus:1;ports:[80,8080]", "f c cpus:1;ports:[80];ports(r):[8080]")
		waiting := r.standing("f").Waiting[0]
		assert.Equal(t, "cpus:1;ports:1", waiting.Shape.String())
		assert.Contains(t, r.why("web").String(), `"web" names ports:[8080-8080], which is not all free there`)
	})
	t.Run("a hold keeps a volume", func(t *testing.T) {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:2;disk(r)[db]:10;disk(r)[logs]:10", runs("x", "g", "s", "cpus:2"))
		r.requester("f", "r")
		exactly(r, "db", 1, "cpus:1", "disk(r)[db]:10")
		exactly(r, "backup", 1, "", "disk(r)[db]:10")
		r.offers()
		r.ok(r.Release("x"))
		r.offer("f a cpus:1;disk(r)[db]:10")
	})
	t.Run("a gang shares a volume", func(t *testing.T) {
		const volume = "disk(r)[data]<SHARED>:10"
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:2;"+volume)
		r.ok(r.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true, Capabilities: allocator.SharedVolumes}))
		r.ok(r.Request(allocator.Request{ID: "q", Framework: "f", Count: 2, Gang: true, Shape: qty("cpus:1"), Exact: res(volume)}))
		assert.Len(t, r.take(r.offer("f a cpus:2;"+volume+"<2>")), 2)
		r.is("cpus:2;disk:10", r.role("r").Held)
	})
	t.Run("the holder of a member is evicted", func(t *testing.T) {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:4;nics:{eth0,eth1}", runs("x", "g", "s", "cpus:1;nics:{eth0}"), runs("y", "g", "s", "cpus:3"))
		r.ok(r.Release("y"))
		r.quota("r", "cpus:1", "")
		r.requester("f", "r")
		exactly(r, "q", 1, "cpus:1", "nics:{eth0}")
		_, err := r.Reclaim(allocator.Reclaim{Framework: "f", Request: "q"})
		r.ok(err)
		r.wasTold(toldRecall("x", allocator.Reclaimed))
	})
	t.Run("other things are refused", func(t *testing.T) {
		r := newRig(t, allocator.Config{})
		r.requester("f", "r")
		for exact, mention := range map[string]string{"cpus:1": "put amounts in Shape", "disk(other)[db]:1": `reserved to "other"`} {
			r.refusesEvent(allocator.ErrInvalid, mention, allocator.Request{ID: "q", Framework: "f", Exact: resources.MustParse(exact)})
		}
	})
}
