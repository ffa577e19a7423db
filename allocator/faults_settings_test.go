package allocator_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// MESOS-3765.
func TestCappedGrantsShareAnAgentByWeight(t *testing.T) {
	slice := func(n int) string { return fmt.Sprintf("cpus:%d;mem:%d", n, 1024*n) }
	for _, c := range []struct {
		size    int
		weights []float64
		want    []int
	}{
		{12, []float64{2, 1}, []int{8, 4}},
		{12, []float64{1, 2}, []int{4, 8}},
		{12, []float64{1}, []int{12}},
		{12, []float64{1, 1, 1, 1}, []int{3, 3, 3, 3}},
		{600, []float64{3, 2, 1}, []int{300, 200, 100}},
	} {
		for _, perFramework := range []bool{false, true} {
			var config allocator.Config
			if !perFramework {
				config.MaxGrant = lim(slice(1))
			}
			r := newRig(t, config)
			r.agent("a", slice(c.size))
			var want []string
			for i, weight := range c.weights {
				role := fmt.Sprint("r", i)
				f := allocator.Framework{ID: allocator.FrameworkID(role), Roles: []string{role}}
				if perFramework {
					f.MaxGrants = map[string]resources.Limits{role: lim(slice(1))}
				}
				r.ok(errors.Join(r.AddFramework(f), r.SetWeight(role, weight)))
				want = append(want, role+" a "+slice(c.want[i]))
			}
			r.offers(want...)
		}
	}
}

// MESOS-9324.
func TestRangesAndSetsAreCutInProportion(t *testing.T) {
	for _, cpus := range [][]int{{5, 5}, {2, 8}, {1, 2, 3, 4}} {
		for _, members := range []string{"ports:[31000-31009]", "ports:[1-2,10-14,20,30-31]", "ports:{a,b,c,d,e,f,g,h,i,j}"} {
			r := newRig(t, allocator.Config{CutRanges: true})
			r.agent("a", "cpus:10;mem:10240;"+members)
			for i, n := range cpus {
				role, part := fmt.Sprint("r", i), fmt.Sprintf("cpus:%d;mem:%d", n, 1024*n)
				r.quota(role, part, part)
				r.framework(allocator.FrameworkID(role), role)
			}
			offers := r.cycle()
			require.Len(t, offers, len(cpus))
			for _, o := range offers {
				counts := o.Resources.Counts()
				assert.Equal(t, counts.Get("cpus"), counts.Get("ports"), "%v", o)
			}
			r.is("", r.status("a").Free)
		}
	}
}

// MESOS-3202, marathon#1931.
func TestIdleFrameworksDoNotStarveABusyOne(t *testing.T) {
	for _, idle := range []int{1, 5, 6, 7, 40} {
		for _, refusal := range []allocator.Refusal{allocator.DefaultRefusal, allocator.NoFilter} {
			for _, sameRole := range []bool{false, true} {
				r := newRig(t, allocator.Config{TakeTurns: true})
				r.agent("a", "cpus:8", runs("t", "busy", "busy", "cpus:4"))
				r.framework("busy", "busy")
				for i := range idle {
					id := fmt.Sprint("idle", i)
					r.framework(allocator.FrameworkID(id), map[bool]string{false: id, true: "busy"}[sameRole])
				}
				for task := range 3 { // and so for each further task
					o := r.tick()[0]
					for cycles := 1; o.Framework != "busy"; cycles++ {
						require.LessOrEqual(t, cycles, idle, "%d idle frameworks, task %d", idle, task)
						r.decline(refusal, o)
						o = r.tick()[0]
					}
					r.ok(r.Accept(o.ID, allocator.NoFilter, launchOf(allocator.AllocationID(fmt.Sprint(task)), "cpus:1")))
				}
			}
		}
	}
}

// churn ends the oldest of the running tasks in each cycle, and has every framework but
// waiter take what it is offered. It returns waiter's first offers, or nil if none come in time.
func (r *rig) churn(running []allocator.AllocationID, waiter allocator.FrameworkID, cycles int) (served []allocator.Offer) {
	r.t.Helper()
	for ; cycles > 0 && served == nil; cycles-- {
		if len(running) > 0 {
			r.ok(r.Release(running[0]))
			running = running[1:]
		}
		for _, o := range r.tick() {
			if o.Framework == waiter {
				served = append(served, o)
			} else {
				running = append(running, r.take(o)...)
			}
		}
	}
	return served
}

// crowd adds agents, from a0 on, that framework "small" fills with tasks of one cpu. The ids take the agents in turn.
func (r *rig) crowd(agents, cpus int) (running []allocator.AllocationID) {
	r.t.Helper()
	r.agents(agents, fmt.Sprint("cpus:", cpus))
	r.framework("small", "small")
	for i := range agents * cpus {
		running = append(running, allocator.AllocationID(fmt.Sprint("s", i)))
		r.ok(r.Claim(claimOf("small", taskOn(allocator.AgentID(fmt.Sprint("a", i%agents)), running[i], "cpus:1"))))
	}
	return running
}

// Cook#412, Fenzo#104.
func TestLargeTaskFindsRoomAmongSmallOnes(t *testing.T) {
	for _, size := range []int{2, 4, 16} {
		for _, role := range []string{"large", "small", "small/child"} {
			for _, noHolds := range []bool{false, true} {
				r := newRig(t, allocator.Config{NoHolds: noHolds})
				running := r.crowd(1, size)
				r.requester("large", role)
				r.ask("large", "q", 1, fmt.Sprint("cpus:", size))
				served := r.churn(running, "large", size+1)
				if noHolds {
					assert.Empty(t, served)
					continue
				}
				require.Len(t, served, 1, "size %d in role %s", size, role)
				r.is(fmt.Sprint("cpus:", size), served[0].Resources)
			}
		}
	}
}

// The quota documentation of Mesos 1.8.
func TestGuaranteeInCrumbsBecomesAWholeAgent(t *testing.T) {
	for _, agents := range []int{10, 25} {
		r := newRig(t, allocator.Config{})
		var running []allocator.AllocationID
		for i := range agents {
			id := fmt.Sprint("a", i)
			running = append(running, allocator.AllocationID(id+"x"), allocator.AllocationID(id+"y"))
			r.agent(allocator.AgentID(id), "cpus:4", runs(running[2*i], "small", "small", "cpus:1.8"), runs(running[2*i+1], "small", "small", "cpus:1.8"))
		}
		r.ok(r.SetQuota(quotaFor("q", "cpus:4", "")))
		r.requester("q", "q")
		r.ask("q", "big", 1, "cpus:4")
		r.offers()
		r.framework("small", "small")
		served := r.churn(running, "q", 2*agents)
		require.Len(t, served, 1)
		r.is("cpus:4", served[0].Resources)
	}
}

// MESOS-8299.
func TestIdleReservationsCanCountTowardShare(t *testing.T) {
	for _, c := range []struct {
		count          bool
		reserved, want string
	}{
		{false, "cpus(a):50", "a"}, {true, "cpus(a):50", "b"}, {true, "cpus(a/child):50", "b"},
		{true, "cpus(a):10.001", "b"}, {true, "cpus(a):9.999", "a"},
	} {
		r := newRig(t, allocator.Config{CountIdleReservations: c.count})
		r.agent("open", "cpus:50", runs("t", "b", "b", "cpus:10"))
		r.agent("reserved", c.reserved)
		r.framework("a", "a")
		r.framework("b", "b")
		r.cycle()
		assert.EqualValues(t, c.want, r.Offers(allocator.Selector{Agent: "open"})[0].Framework, "%+v", c)
	}
}

// volcano#933.
func TestSaturatedChildDoesNotStarveItsSibling(t *testing.T) {
	for _, half := range []int{2, 5, 20} {
		for _, prefix := range []string{"", "org/"} {
			for fairness, wantOfX := range map[allocator.Fairness]int{allocator.DominantShare: 2 * half, allocator.SaturationAware: half} {
				r := newRig(t, allocator.Config{Fairness: fairness})
				running := []allocator.Allocation{
					runs("cpus", "cpu", prefix+"y/cpu", fmt.Sprint("cpus:", 2*half)),
					runs("x", "x", prefix+"x", fmt.Sprint("gpus:", half)),
				}
				var ending []allocator.AllocationID
				for i := range half {
					ending = append(ending, allocator.AllocationID(fmt.Sprint(i)))
					running = append(running, runs(ending[i], "gpu", prefix+"y/gpu", "gpus:1"))
				}
				r.agent("a", fmt.Sprintf("cpus:%d;gpus:%[1]d", 2*half), running...)
				r.framework("cpu", prefix+"y/cpu")
				r.framework("gpu", prefix+"y/gpu")
				r.framework("x", prefix+"x")
				r.churn(ending, "nobody", half)
				r.is(fmt.Sprint("gpus:", wantOfX), r.role(prefix+"x").Allocated)
				r.is(fmt.Sprint("gpus:", 2*half-wantOfX), r.role(prefix+"y/gpu").Allocated)
			}
		}
	}
}

// MESOS-4967, MESOS-1607.
func TestIdleGuaranteesAndReservationsAreLentAndCalledBack(t *testing.T) {
	const lent = "cpus{REV}:4;mem{REV}:4096"
	for total, guarantee := range map[string]string{"cpus:4;mem:4096": "cpus:4;mem:4096", "cpus(prod):4;mem(prod):4096": ""} {
		for _, owner := range []string{"prod", "prod/child"} {
			for _, launched := range []bool{true, false} {
				r := newRig(t, allocator.Config{LendIdle: true})
				r.agent("a", total)
				r.quota("prod", guarantee, "")
				r.capable("batch", "batch", allocator.Revocable)
				o := r.offer("batch a " + lent)
				r.is(total, r.status("a").Lent)
				r.is(total, r.status("a").Resources)
				if launched {
					task := r.take(o)[0]
					r.framework("prod", owner)
					r.offers()
					r.offers()
					r.wasTold(toldRecall(task, allocator.LoanRecalled))
					r.ok(r.Release(task))
					r.offer("prod a " + total)
				} else {
					r.framework("prod", owner)
					r.offer("prod a " + total)
					r.wasTold(toldRescind(o, allocator.LoanRecalled))
				}
				r.is("", r.status("a").Lent)
			}
		}
	}
}

// Found in Mesos's source.
func TestRisingEstimateLeavesFirmResourcesFiltered(t *testing.T) {
	for _, estimate := range []string{"cpus{REV}:2.1", "cpus{REV}:30", "cpus{REV}:2;mem{REV}:1"} {
		for separate, firm := range map[bool]string{false: "cpus:4;mem:4096;", true: ""} {
			r := newRig(t, allocator.Config{SeparateRevocable: separate})
			r.agent("a", "cpus:4;mem:4096;cpus{REV}:2")
			r.capable("f", "r", allocator.Revocable)
			r.decline(allocator.RefuseFor(time.Hour), r.offer("f a cpus:4;mem:4096;cpus{REV}:2"))
			r.offers()
			r.ok(r.SetRevocable("a", res(estimate)))
			r.offer("f a " + firm + estimate)
		}
	}
}

// Found in Mesos's source.
func TestRevocableTotalsLeaveTheFirmOrderAlone(t *testing.T) {
	for _, estimate := range []string{"cpus{REV}:30", "cpus{REV}:3000"} {
		for separate, first := range map[bool]string{false: "cpu", true: "mem"} {
			r := newRig(t, allocator.Config{SeparateRevocable: separate})
			r.agent("a", "cpus:10;mem:10", runs("1", "cpu", "cpu", "cpus:4"), runs("2", "mem", "mem", "mem:3"))
			r.framework("cpu", "cpu")
			r.framework("mem", "mem")
			r.decline(allocator.NoFilter, r.offer("mem a cpus:6;mem:7"))
			r.ok(r.SetRevocable("a", res(estimate)))
			r.offer(first + " a cpus:6;mem:7")
		}
	}
}

// MESOS-3202: here the idle frameworks never answer at all.
func TestSilentFrameworksDoNotStarveABusyOneUnderTheAdvisedSettings(t *testing.T) {
	const silent = 4
	r := newRig(t, allocator.Advised())
	r.agent("a", "cpus:8", runs("t", "busy", "busy", "cpus:4"))
	r.framework("busy", "busy")
	for i := range silent {
		r.framework(allocator.FrameworkID(fmt.Sprint(i)), fmt.Sprint("r", i))
	}
	for i := range silent {
		r.offer(fmt.Sprint(i, " a cpus:4"))
		r.ok(r.Advance(r.Config().OfferTimeout))
	}
	r.offer("busy a cpus:4")
}

// MESOS-3202: here the idle frameworks have a guarantee on part of the agent, or share it through a cap.
func TestTakingTurnsWorksWithQuotaAndCaps(t *testing.T) {
	const idle = 6
	for name, config := range map[string]allocator.Config{"whole": {TakeTurns: true}, "capped": {TakeTurns: true, MaxGrant: lim("cpus:2")}} {
		r := newRig(t, config)
		r.agent("a", "cpus:8", runs("t", "busy", "busy", "cpus:4"))
		r.quota("idle", "cpus:1", "")
		r.framework("busy", "busy")
		for i := range idle {
			r.framework(allocator.FrameworkID(fmt.Sprint(i)), fmt.Sprint("idle/", i))
		}
		for cycle := 0; len(r.Offers(allocator.Selector{Framework: "busy"})) == 0; cycle++ {
			require.LessOrEqual(t, cycle, idle, name)
			r.decline(allocator.DefaultRefusal, r.Offers(allocator.Selector{})...)
			r.tick()
		}
	}
}
