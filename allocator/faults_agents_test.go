package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// MESOS-6223, MESOS-9124.
func TestAgentThatComesBackChangedKeepsItsTaskAndLosesItsFilters(t *testing.T) {
	task := runs("t", "f", "r", "cpus:1;mem:1024")
	for _, back := range []allocator.Agent{
		{ID: "a", Resources: res("cpus:4;mem:2048"), Attributes: domain.MustParseAttributes("rack:r2")},
		{ID: "a", Resources: res("cpus:4;mem:2048")},
		{ID: "a", Resources: res("cpus:4;mem:2048"), Attributes: domain.MustParseAttributes("rack:r1"), Domain: domain.Domain{Region: "eu"}},
	} {
		for _, event := range []allocator.Event{allocator.UpdateAgent{Agent: back}, allocator.ReregisterAgent{Agent: back, Running: []allocator.Allocation{task}}} {
			r := newRig(t, allocator.Config{})
			r.ok(r.AddAgent(allocator.Agent{ID: "a", Resources: res("cpus:4;mem:4096"), Attributes: domain.MustParseAttributes("rack:r1")}, task))
			r.framework("f", "r")
			r.ok(r.AddFramework(allocator.Framework{ID: "g", Roles: []string{"r"}, Suppressed: []string{"r"}}))
			r.decline(allocator.RefuseFor(time.Hour), r.offer("f a cpus:3;mem:3072"))

			r.ok(r.Apply(event))
			r.is("cpus:1;mem:1024", r.role("r").Consumed)
			r.offer("f a cpus:3;mem:1024")
			before := r.everything()
			r.ok(r.Apply(event))
			assert.Empty(t, cmp.Diff(before, r.everything()), "repeating %T", event)
			r.wasTold()
		}
	}
}

// MESOS-10109.
func TestOrderOfArrivalAfterAFailoverDoesNotMatter(t *testing.T) {
	for _, roleOfG := range []string{"r", "r/child", "s"} {
		everyOrder(3, func(order []int) {
			r := newRig(t, allocator.Config{})
			for _, i := range order {
				[]func(){
					func() { r.agent("a", "cpus:4", runs("t", "f", "r", "cpus:3")) },
					func() { r.framework("f", "r") },
					func() { r.framework("g", roleOfG) },
				}[i]()
			}
			assert.Equal(t, []float64{0.75, 0.75, 0}, []float64{r.role("r").Share, r.standing("f").Share, r.standing("g").Share})
			r.is("cpus:1", r.status("a").Free)
			r.offer("g a cpus:1")
		})
	}
}

// MESOS-10109.
func TestFrameworkThatNeverRegisteredLeavesNothingBehind(t *testing.T) {
	for _, end := range []allocator.Event{allocator.RemoveAgent{Agent: "a"}, allocator.Release{Allocations: []allocator.AllocationID{"t"}}, allocator.RemoveFramework{Framework: "f"}} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:4", runs("t", "f", "eng/web", "cpus:3"))
		assert.False(t, r.standing("f").Registered)
		r.is("cpus:3", r.role("eng").Consumed)
		r.offers()
		r.ok(r.Apply(end))
		assert.Empty(t, r.Frameworks())
		assert.Empty(t, r.Roles())
		assert.Empty(t, r.Allocations(allocator.Selector{}))
	}
}

// MESOS-6317, YUNIKORN-2805.
func TestFallingEstimateRescindsOffersAndReportsOvercommitment(t *testing.T) {
	revocable := func(n int) string { return fmt.Sprint("cpus{REV}:", max(n, 0)) }
	for estimate := range 12 {
		r := newRig(t, allocator.Config{})
		r.agent("a", revocable(10), runs("t", "f", "r", revocable(6)))
		r.capable("f", "r", allocator.Revocable)
		o := r.offer("f a " + revocable(4))
		r.ok(r.SetRevocable("a", res(revocable(estimate))))
		if estimate >= 10 {
			r.wasTold()
			r.decline(allocator.NoFilter, o)
		} else {
			r.wasTold(toldRescind(o, allocator.AgentShrank))
		}
		r.is(revocable(estimate-6), r.status("a").Free)
		r.is(revocable(6-estimate), r.status("a").Overcommitted)
		r.ok(r.Release("t"))
		r.is(revocable(estimate), r.status("a").Free)
		r.is("", r.status("a").Overcommitted)
	}
}

// MESOS-7636.
func TestVolumeIsDestroyedByAnOutdatedDescription(t *testing.T) {
	const volume, other = "disk(r)[v:data]:100", "disk(r)[w:data]:100"
	for _, cached := range []string{volume, "disk(r)[v:elsewhere]:100", "disk(r)[v:data]:60", "disk(r)[v:data]<SHARED>:100"} {
		for _, inOffer := range []bool{true, false} {
			r := newRig(t, allocator.Config{})
			r.ok(r.AddAgent(allocator.Agent{ID: "a", Resources: res(volume + ";" + other), Domain: domain.Domain{Region: "eu", Zone: "1"}}))
			r.framework("f", "r")
			_, err := r.ReregisterAgent(allocator.Agent{ID: "a", Resources: res("disk(r):200"), Domain: domain.Domain{Region: "eu", Zone: "2"}})
			r.ok(err)
			if destroy := (allocator.DestroyVolume{Volumes: res(cached)}); inOffer {
				r.ok(r.Accept(r.offer("f a "+volume+";"+other).ID, allocator.NoFilter, destroy))
			} else {
				r.ok(r.Operate("a", destroy))
			}
			r.is("disk(r):100;"+other, r.status("a").Resources)
		}
	}
}
