package benchmarks

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// Four of these tasks fill this agent.
var (
	fullAgent   = resources.MustParse("cpus:16;mem:65536")
	quarterTask = resources.MustParse("cpus:4;mem:16384")
)

// cycleGap is how long Run gathers events by default.
const cycleGap = 10 * time.Millisecond

// addFullAgents adds agents that each run four tasks, dealt to the frameworks, and returns the tasks.
func (d *driver) addFullAgents(agents, frameworks int, role roleOf) (running []allocator.AllocationID) {
	for i := range agents {
		tasks := make([]allocator.Allocation, 4)
		for j := range tasks {
			tasks[j] = d.newTask(len(running)%frameworks, role, quarterTask)
			running = append(running, tasks[j].ID)
		}
		agent := allocator.Agent{ID: agentID(i), Hostname: string(agentID(i)), Resources: fullAgent}
		d.apply(allocator.AddAgent{Agent: agent, Running: tasks})
	}
	return running
}

// backlogForm is a kind of waiting request.
type backlogForm struct {
	name string
	// agentsPerFramework sets the number of frameworks.
	agentsPerFramework int
	// vary changes a request for one quarter task, which is the nth of a cluster with that many agents.
	vary func(r *allocator.Request, n, agents int) error
}

var pinnedForm = backlogForm{"pinned", 100, func(r *allocator.Request, n, agents int) (err error) {
	r.Constraints, err = pinnedTo(scattered(n, agents))
	return err
}}

func pinnedTo(host allocator.AgentID) (domain.Constraints, error) {
	return domain.NewConstraints([]domain.Test{{On: domain.Hostname, Test: domain.Equals, Value: string(host)}})
}

var backlogForms = []backlogForm{
	{"distinct-shapes", 100, func(r *allocator.Request, n, _ int) error {
		// From 1 to 8 cpus and from 4 to 32 GB, each apart from the other.
		r.Shape = r.Shape.With("cpus", resources.Scalar(1+n%8)*resources.Unit)
		r.Shape = r.Shape.With("mem", 4096*resources.Unit+resources.Scalar(n)*1_000_003%(28_672*resources.Unit))
		return nil
	}},
	{"many-frameworks", 2, func(*allocator.Request, int, int) error { return nil }},
	pinnedForm,
	{"gangs", 100, func(r *allocator.Request, n, _ int) error {
		r.Gang, r.Count = true, 2+n%7
		return nil
	}},
}

// backlog is a full cluster, with ten waiting requests for each agent.
type backlog struct {
	*driver
	form               backlogForm
	agents, frameworks int
	running            []allocator.AllocationID
	submitted          int
	random             *rand.Rand
}

func newBacklog(b *testing.B, config allocator.Config, form backlogForm, agents int) *backlog {
	b.Helper()
	l := &backlog{form: form, agents: agents, frameworks: max(1, agents/form.agentsPerFramework), random: rand.New(rand.NewPCG(1, 2))}
	build(b, config, func(d *driver) {
		l.driver = d
		role := nestedRoles(500)
		d.addRequesters(role, 0, l.frameworks)
		l.running = d.addFullAgents(agents, l.frameworks, role)
		for range 10 * agents {
			d.apply(l.nextRequest())
		}
		d.cycle()
	})
	return l
}

func (l *backlog) nextRequest() allocator.Request {
	l.submitted++
	r := allocator.Request{
		ID:        allocator.RequestID(fmt.Sprint("job", l.submitted)),
		Framework: frameworkID(l.random.IntN(l.frameworks)),
		Shape:     quarterTask.Quantities(),
	}
	if l.err == nil {
		l.err = l.form.vary(&r, l.submitted, l.agents)
	}
	return r
}

// untimed leaves what f does out of the result.
func (d *driver) untimed(f func()) {
	before := d.Result
	f()
	d.Result = before
}

// releaseOne ends a task at random and runs a cycle. What that starts is launched and replaced, untimed.
func (l *backlog) releaseOne() {
	at, last := l.random.IntN(len(l.running)), len(l.running)-1
	l.release(l.running[at : at+1])
	l.running[at] = l.running[last]
	l.running = l.running[:last]
	l.cycleAfter(cycleGap)
	l.untimed(func() {
		offers := l.takeOffers()
		l.running = append(l.running, l.launchPlacements(offers)...)
		for range requestsIn(offers) {
			l.apply(l.nextRequest())
		}
		l.cycleAfter(0)
	})
}

func requestsIn(offers []allocator.Offer) int {
	seen := map[allocator.RequestID]bool{}
	for _, offer := range offers {
		for _, p := range offer.Placements {
			seen[p.Request] = true
		}
	}
	return len(seen)
}

// One iteration is an arrival or a release, with the cycle after it. Compare the sizes with benchstat -col /agents.
func BenchmarkBacklog(b *testing.B) {
	for _, form := range backlogForms {
		atATenthToo(b, "form="+form.name+"/event=arrival", func(b *testing.B, agents int) {
			l := newBacklog(b, allocator.Advised(), form, agents)
			for b.Loop() {
				r := l.nextRequest()
				l.apply(r)
				l.cycleAfter(cycleGap)
				l.untimed(func() { l.apply(allocator.CancelRequest{Framework: r.Framework, Request: r.ID}) })
			}
			require.NoError(b, l.err)
			require.Zero(b, l.Offers)
			l.report(b)
		})
		atATenthToo(b, "form="+form.name+"/event=release", func(b *testing.B, agents int) {
			l := newBacklog(b, allocator.Advised(), form, agents)
			// Mixed shapes leave crumbs and holds all over the cluster, which is the state to measure in.
			l.untimed(func() {
				for range 4 * agents {
					l.releaseOne()
				}
			})
			for b.Loop() {
				l.releaseOne()
			}
			require.NoError(b, l.err)
			require.Greater(b, len(l.running), 2*agents, "the cluster has drained")
			l.report(b)
		})
	}
}

// All that waits is pinned to a host, and the first framework's requests are within its guarantee. One iteration is
// a small request that any agent would do for, and its cycle. It starts at once, on an agent that nobody else wants.
func BenchmarkPassPinned(b *testing.B) {
	atATenthToo(b, "event=arrival", func(b *testing.B, agents int) {
		l := newBacklog(b, allocator.Batch(), pinnedForm, agents)
		guarantee := quota.Quota{Role: "org0", Guarantees: fullAgent.Quantities().Times(agents / 2)}
		l.untimed(func() {
			l.apply(allocator.SetQuota{Quotas: []quota.Quota{guarantee}})
			l.addAgent(agents, fullAgent)
		})
		request := allocator.Request{ID: "small", Framework: frameworkID(0), Shape: smallTask.Quantities()}
		live := func() {
			l.apply(request)
			l.cycleAfter(time.Microsecond)
			l.untimed(func() { l.release(l.launchPlacements(l.takeOffers())) })
		}
		l.untimed(live)
		for b.Loop() {
			live()
		}
		require.NoError(b, l.err)
		require.Equal(b, b.N, l.Offers)
		l.report(b)
	})
}

// One iteration removes a framework with 400 tasks and 1,000 requests. The cycle after that fills their room,
// which is the first that has opened since the backlog came.
func BenchmarkBacklogLosesFramework(b *testing.B) {
	for _, form := range backlogForms {
		form.agentsPerFramework = 100
		atATenthToo(b, "form="+form.name, func(b *testing.B, agents int) {
			var sum Result
			for b.Loop() {
				l := newBacklog(b, allocator.Advised(), form, agents)
				l.apply(allocator.RemoveFramework{Framework: frameworkID(0)})
				l.cycleAfter(cycleGap)
				require.NoError(b, l.err)
				sum.EventTime += l.EventTime
				sum.CycleTime += l.CycleTime
				sum.Offers += l.Offers
			}
			sum.report(b)
		})
	}
}

func atATenthToo(b *testing.B, name string, benchmark func(b *testing.B, agents int)) {
	for _, agents := range []int{scaled(1000), 10 * scaled(1000)} {
		b.Run(fmt.Sprintf("%s/agents=%d", name, agents), func(b *testing.B) { benchmark(b, agents) })
	}
}

// One iteration is an arrival and a cycle that offers nothing, while all that is free is kept for an
// idle guarantee. Nobody may borrow it, or else the borrower has taken or refused all that it can.
func BenchmarkLendIdle(b *testing.B) {
	for _, borrower := range []string{"none", "on-request", "on-offers"} {
		atATenthToo(b, "borrower="+borrower, func(b *testing.B, agents int) {
			config := allocator.Advised()
			config.LendIdle, config.OfferTimeout = true, 0
			d := build(b, config, func(d *driver) { d.addIdleGuarantee(agents, borrower) })
			request := allocator.Request{ID: "job", Framework: frameworkID(0), Shape: smallTask.Quantities()}
			for b.Loop() {
				d.apply(request)
				d.cycleAfter(cycleGap)
				d.apply(allocator.CancelRequest{Framework: request.Framework, Request: request.ID})
			}
			require.NoError(b, d.err)
			require.Zero(b, d.Offers)
			d.report(b)
		})
	}
}

func (d *driver) addIdleGuarantee(agents int, borrower string) {
	d.addDemandCluster(agents)
	free := usualAgent.Sub(usualTask).Quantities().Times(agents)
	d.apply(allocator.SetQuota{Quotas: []quota.Quota{{Role: "owner", Guarantees: free}}})
	d.apply(allocator.AddFramework{Framework: allocator.Framework{ID: "firm", Roles: []string{"firm"}}})
	f := allocator.Framework{ID: "borrower", Roles: []string{"borrower"}, Capabilities: allocator.Revocable}
	switch borrower {
	case "on-request":
		f.OnRequest = true
		d.apply(allocator.AddFramework{Framework: f})
		d.apply(allocator.Request{ID: "job", Framework: f.ID, Shape: resources.MustParseQuantities("cpus:5;mem:512"), Count: 2 * agents, Revocable: true})
		d.cycle()
		d.launchPlacements(d.takeOffers())
	case "on-offers":
		d.apply(allocator.AddFramework{Framework: f})
		d.declineRounds(1, forGood)
	}
	d.cycle()
}

// One iteration asks why the last of a framework's requests waits, on one of 1,000 agents or on all.
func BenchmarkExplain(b *testing.B) {
	agents := scaled(1000)
	for _, on := range []struct {
		name  string
		agent allocator.AgentID
	}{{"one", agentID(0)}, {"all", ""}} {
		for _, about := range []string{"request", "framework"} {
			for _, waiting := range []int{agents, 100 * agents} {
				b.Run(fmt.Sprintf("agents=%s/about=%s/waiting=%d", on.name, about, waiting), func(b *testing.B) {
					question := allocator.Question{Agent: on.agent}
					d := build(b, allocator.Advised(), func(d *driver) {
						d.addDemandCluster(agents)
						last := d.addTooLargeRequests(waiting, demandFrameworks)
						question.Framework = last.Framework
						if about == "request" {
							question.Request = last.ID
						}
					})
					b.ReportAllocs()
					for b.Loop() {
						if answer, err := d.Allocator.Explain(question); len(answer.Reasons) == 0 {
							b.Fatalf("no reason is given (error: %v)", err)
						}
					}
				})
			}
		}
	}
}

// addTooLargeRequests adds distinct ones that fit on the usual agent, but not beside the usual task.
func (d *driver) addTooLargeRequests(n, frameworks int) (last allocator.Request) {
	for i := range n {
		shape := usualTask.Quantities().With("mem", resources.Scalar(1+i))
		last = allocator.Request{ID: allocator.RequestID(fmt.Sprint("job", i)), Framework: frameworkID(i % frameworks), Shape: shape}
		d.apply(last)
	}
	d.cycle()
	return last
}

// One iteration ends many requests of one framework, or their offers, with one event.
func BenchmarkManyRequestsEnd(b *testing.B) {
	tiny := resources.MustParseQuantities("cpus:0.5;mem:32")
	for _, c := range []struct {
		by         string
		areOnOffer bool
		event      allocator.Event
	}{
		{"removal-while-waiting", false, allocator.RemoveFramework{Framework: frameworkID(0)}},
		{"removal-on-offer", true, allocator.RemoveFramework{Framework: frameworkID(0)}},
		{"timeout", true, allocator.Advance{By: allocator.Advised().OfferTimeout}},
	} {
		atATenthToo(b, "by="+c.by, func(b *testing.B, agents int) {
			var spent time.Duration
			for b.Loop() {
				d := build(b, allocator.Advised(), func(d *driver) {
					d.addDemandCluster(agents)
					for i := range 10 * agents {
						d.apply(allocator.Request{ID: allocator.RequestID(fmt.Sprint("job", i)), Framework: frameworkID(0), Shape: tiny})
					}
					if c.areOnOffer {
						require.NotZero(b, d.cycle())
					}
				})
				d.apply(c.event)
				require.NoError(b, d.err)
				require.Zero(b, d.Allocator.Stats().OutstandingOffers)
				spent += d.EventTime
			}
			b.ReportMetric(float64(spent)/float64(b.N), "ns/op")
			b.ReportMetric(float64(spent)/float64(b.N*10*agents), "ns/request")
		})
	}
}
