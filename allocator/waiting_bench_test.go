package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// backlog is a cluster under Batch, with agents of 8 gpus in racks of 20 and at two sites. Of its 5 departments,
// with 4 teams each, three have a guarantee and two a limit. Its jobs have 6 shapes, time limits of 10 minutes to
// 12 hours and 3 priorities. A fifth are gangs, some of them in one rack. A fifth keep to a site, and half may borrow.
type backlog struct {
	*allocator.Allocator
	tb          testing.TB
	random      *rand.Rand
	sites       []domain.Constraints
	offers      []allocator.Offer
	jobs, tasks int
}

const backlogDepartments, backlogTeams = 5, 20

func newBacklog(tb testing.TB, seed uint64, agents, waiting int) *backlog {
	q := &backlog{tb: tb, random: rand.New(rand.NewPCG(seed, 0))}
	config := allocator.Batch()
	config.Observer = func(r allocator.Record) { q.offers = append(q.offers, r.Offers...) }
	var err error
	q.Allocator, err = allocator.New(config)
	require.NoError(tb, err)
	q.addAgents(agents)
	q.addTeams(agents)
	for range 4 {
		q.submit(agents * 3 / 10)
		q.launch()
		require.NoError(tb, q.Advance(2*time.Minute))
	}
	for len(q.questions()) < waiting {
		q.submit(waiting - len(q.questions()))
		q.launch()
	}
	return q
}

func (q *backlog) addAgents(agents int) {
	for i := range agents {
		require.NoError(q.tb, q.AddAgent(allocator.Agent{
			ID: allocator.AgentID(fmt.Sprint("a", i)), Resources: res("cpus:64;mem:524288;gpus:8"),
			Attributes: domain.MustParseAttributes(fmt.Sprintf("rack:r%d;site:s%d", i/20, i/20%2)),
		}))
	}
	for _, site := range []string{"s0", "s1"} {
		there, err := domain.NewConstraints([]domain.Test{{On: domain.Attribute("site"), Test: domain.Equals, Value: site}})
		require.NoError(q.tb, err)
		q.sites = append(q.sites, there)
	}
}

func (q *backlog) addTeams(agents int) {
	var quotas []quota.Quota
	for i := range backlogDepartments {
		department := quota.Quota{Role: fmt.Sprint("d", i)}
		if i < 3 {
			department.Guarantees = qty(fmt.Sprint("gpus:", agents))
		} else {
			department.Limits = resources.LimitsOf(qty(fmt.Sprint("gpus:", agents*(i-2))))
		}
		quotas = append(quotas, department)
	}
	require.NoError(q.tb, q.Apply(allocator.SetQuota{Quotas: quotas}))
	for i := range backlogTeams {
		require.NoError(q.tb, q.AddFramework(allocator.Framework{
			ID: allocator.FrameworkID(fmt.Sprint("t", i)), Roles: []string{fmt.Sprint("d", i%backlogDepartments, "/t", i)},
			OnRequest: true, Capabilities: allocator.Revocable | allocator.GPU,
		}))
	}
}

func (q *backlog) submit(jobs int) {
	shapes := []string{
		"cpus:4;mem:16384", "cpus:4;mem:32768;gpus:1", "cpus:8;mem:65536;gpus:1",
		"cpus:16;mem:131072;gpus:2", "cpus:32;mem:262144;gpus:4", "cpus:60;mem:500000;gpus:8",
	}
	for range jobs {
		q.jobs++
		r := allocator.Request{
			ID: allocator.RequestID(fmt.Sprint("j", q.jobs)), Shape: qty(shapes[q.random.IntN(len(shapes))]),
			Framework: allocator.FrameworkID(fmt.Sprint("t", q.random.IntN(backlogTeams))),
			TimeLimit: time.Duration(10+q.random.IntN(710)) * time.Minute,
			Priority:  q.random.IntN(3), Revocable: q.random.IntN(2) == 0,
		}
		if q.random.IntN(5) == 0 {
			r.Gang, r.Count = true, 2<<q.random.IntN(4)
		}
		if r.Gang && q.random.IntN(4) == 0 {
			r.Rules = []domain.Rule{inOneRack}
		}
		if q.random.IntN(5) == 0 {
			r.Constraints = q.sites[q.random.IntN(len(q.sites))]
		}
		require.NoError(q.tb, q.Request(r))
	}
}

// launch runs a cycle, and starts all that it places.
func (q *backlog) launch() {
	q.offers = nil
	q.Allocate()
	for _, o := range q.offers {
		var launches []allocator.Operation
		for _, p := range o.Placements {
			q.tasks++
			launches = append(launches, p.Launch(allocator.AllocationID(fmt.Sprint(p.Request, "/", q.tasks))))
		}
		require.NoError(q.tb, q.Accept(o.ID, allocator.NoFilter, launches...))
	}
}

func (q *backlog) questions() (all []allocator.Question) {
	for _, fw := range q.Frameworks() {
		for _, r := range fw.Waiting {
			all = append(all, allocator.Question{Framework: fw.ID, Request: r.ID})
		}
	}
	return all
}

// BenchmarkWaiting lists a backlog in one call, and the smaller also by a loop over Explain. Lock-ms is as in
// BenchmarkListings.
func BenchmarkWaiting(b *testing.B) {
	b.Run("2000On1000", func(b *testing.B) {
		q := newBacklog(b, 1, 1000, 2000)
		b.Run("Waiting", q.benchmarkWaiting)
		b.Run("Explain", func(b *testing.B) {
			questions := q.questions()
			for b.Loop() {
				for _, question := range questions {
					_, err := q.Explain(question)
					require.NoError(b, err)
				}
			}
		})
	})
	b.Run("100000On10000", func(b *testing.B) { newBacklog(b, 1, 10_000, 100_000).benchmarkWaiting(b) })
}

func (q *backlog) benchmarkWaiting(b *testing.B) {
	var listing []allocator.WaitingRequest
	for b.Loop() {
		listing = q.Waiting()
	}
	b.ReportMetric(float64(len(listing)), "listed")
	listing = slices.DeleteFunc(listing, func(w allocator.WaitingRequest) bool { return !w.HasStart })
	b.ReportMetric(float64(len(listing)), "starts")
	var waits []time.Duration
	for range 3 {
		waits = append(waits, longestWait(q.Allocator, func() { q.Waiting() }))
	}
	slices.Sort(waits)
	b.ReportMetric(waits[1].Seconds()*1000, "lock-ms")
}
