package promises

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// job is what a user submits. Evicted tasks are submitted again, as a controller would.
type job struct {
	name, role, shape string
	framework         string // empty: the one that is named after the role
	host              string // the only agent that it may run on, if set
	count             int
	gang              bool
	borrow            bool // it may run on lent resources
	endless           bool // it is submitted anew whenever all of it has been launched
	priority          int
	at                time.Duration // when a scenario submits it
	runs              time.Duration // zero: for ever
	spread            time.Duration // up to this much is added to runs, at random
	limit             time.Duration // the time limit that it states
	stops             time.Duration // from recall to exit; zero: one second
}

// submitted is a job and what has become of it.
type submitted struct {
	job
	needs                   resources.Quantities // by each task
	launched, evicted, done int
	running                 int
	started                 time.Duration // of the first launch, or -1
}

// request is one of a job's, while it has tasks that wait.
type request struct {
	*submitted
	id      allocator.RequestID
	waiting int
}

// atOnce returns how many of its tasks must start together.
func (r *request) atOnce() int {
	if r.gang {
		return r.waiting
	}
	return 1
}

func (r *request) charge() resources.Quantities { return r.needs.Times(r.atOnce()) }

type task struct {
	*request
	allocation allocator.AllocationID
	agent      allocator.AgentID
	mayBorrow  bool
	firm       resources.Quantities // the part that is not a borrowed reservation
	start, end time.Duration        // end is zero if it has none
	recalled   allocator.Cause
}

// host is a small scheduler as the manual describes one: a framework on request for each role, a cycle after
// each change, and a Reclaim now and then. It skips the time in which nothing happens.
type host struct {
	t       *testing.T
	a       *allocator.Allocator
	config  allocator.Config
	random  *rand.Rand
	agents  []allocator.Agent
	jobs    []*submitted
	waiting []*request // oldest first
	tasks   []*task    // likewise
	log     []event

	frameworks map[string]bool
	serial     int
	arrivals   []job // by time

	tick         time.Duration // the least time between cycles
	reclaimEvery time.Duration // zero: never
	reclaim      func()
	// These are for tests to watch with.
	afterCycle func()
	onLaunch   func(*task)
	onRecall   func(*task)
}

func lendIdle(c *allocator.Config) { c.LendIdle = true }

// newHost starts from Advised.
func newHost(t *testing.T, options ...func(*allocator.Config)) *host {
	h := &host{t: t, frameworks: map[string]bool{}, random: rand.New(rand.NewPCG(1, 2)), tick: time.Second, reclaimEvery: 10 * time.Second}
	h.reclaim = h.reclaimForAll
	h.afterCycle = func() {}
	h.onLaunch = func(*task) {}
	h.onRecall = func(*task) {}
	config := allocator.Advised()
	for _, option := range options {
		option(&config)
	}
	config.OnOffers = h.offered
	config.OnRecall = h.recalled
	h.config = config
	var err error
	h.a, err = allocator.New(config)
	h.must(err)
	return h
}

func (h *host) must(err error) {
	if err != nil {
		h.t.Helper()
		require.NoError(h.t, err)
	}
}

func (h *host) note(format string, args ...any) {
	h.log = append(h.log, event{h.a.Now(), format, args})
}

// event is a line of the log. Few are ever read, so it is put into words only then.
type event struct {
	at     time.Duration
	format string
	args   []any
}

func (e event) String() string { return e.at.String() + " " + fmt.Sprintf(e.format, e.args...) }

func (h *host) addAgents(n int, total string) {
	for range n {
		name := fmt.Sprintf("a%02d", len(h.agents)+1)
		agent := allocator.Agent{ID: allocator.AgentID(name), Hostname: name, Resources: resources.MustParse(total)}
		h.agents = append(h.agents, agent)
		h.must(h.a.AddAgent(agent))
	}
}

func q(role, guarantees, limits string) quota.Quota {
	return quota.Quota{Role: role, Guarantees: resources.MustParseQuantities(guarantees), Limits: resources.MustParseLimits(limits)}
}

func (h *host) quota(quotas ...quota.Quota) { h.must(h.a.SetQuota(quotas...)) }

// register adds a framework that works on request, unless it is there.
func (h *host) register(framework, role string) {
	if !h.frameworks[framework] {
		h.frameworks[framework] = true
		h.must(h.a.AddFramework(allocator.Framework{ID: allocator.FrameworkID(framework), Roles: []string{role}, OnRequest: true, Capabilities: allocator.Revocable}))
	}
}

func (h *host) submit(j job) *submitted {
	j.framework = cmp.Or(j.framework, j.role)
	j.count = max(j.count, 1)
	h.register(j.framework, j.role)
	s := &submitted{job: j, needs: resources.MustParseQuantities(j.shape), started: -1}
	h.jobs = append(h.jobs, s)
	h.request(s, j.count)
	return s
}

// start submits a job and insists that all of it runs.
func (h *host) start(j job) *submitted {
	h.t.Helper()
	s := h.submit(j)
	h.run(2 * time.Second)
	require.Equal(h.t, s.count, s.running, "tasks of %s in the setup\n%s", s.name, h.why(s))
	return s
}

func (h *host) request(s *submitted, count int) {
	h.serial++
	r := &request{submitted: s, id: allocator.RequestID(fmt.Sprintf("%s#%d", s.name, h.serial)), waiting: count}
	h.waiting = append(h.waiting, r)
	h.must(h.a.Request(h.eventOf(r)))
}

func (h *host) eventOf(r *request) allocator.Request {
	event := allocator.Request{
		ID: r.id, Framework: allocator.FrameworkID(r.framework), Shape: r.needs, Count: r.waiting,
		Gang: r.gang, Revocable: r.borrow, Priority: r.priority, TimeLimit: r.limit,
	}
	if r.host != "" {
		var err error
		event.Constraints, err = domain.NewConstraints([]domain.Test{{On: domain.Hostname, Test: domain.Equals, Value: r.host}})
		h.must(err)
	}
	return event
}

// cancel withdraws what waits of a job.
func (h *host) cancel(s *submitted) {
	for _, r := range h.waiting {
		if r.submitted == s {
			h.must(h.a.CancelRequest(allocator.FrameworkID(r.framework), r.id))
		}
	}
	h.waiting = slices.DeleteFunc(h.waiting, func(r *request) bool { return r.submitted == s })
}

// offered launches every placement. It leaves plain offers for the test to answer.
func (h *host) offered(_ allocator.FrameworkID, offers []allocator.Offer) {
	for _, o := range offers {
		var launches []allocator.Operation
		for _, placement := range o.Placements {
			launches = append(launches, h.launch(o.Agent, placement))
		}
		if len(launches) > 0 {
			h.must(h.a.Accept(o.ID, allocator.NoFilter, launches...))
		}
	}
}

func (h *host) launch(agent allocator.AgentID, placement allocator.Placement) allocator.Launch {
	at := slices.IndexFunc(h.waiting, func(r *request) bool { return r.id == placement.Request })
	require.GreaterOrEqual(h.t, at, 0, "a placement for %s, which does not wait", placement.Request)
	r, now := h.waiting[at], h.a.Now()
	h.serial++
	k := &task{request: r, allocation: allocator.AllocationID(fmt.Sprintf("%s-%05d", r.name, h.serial)), agent: agent, start: now}
	k.mayBorrow = r.borrow && h.config.LendIdle
	k.firm = placement.Resources.Firm().Quantities()
	if r.runs > 0 {
		k.end = now + r.runs + time.Duration(h.random.Int64N(int64(r.spread)+1))
	}
	h.tasks = append(h.tasks, k)
	r.launched++
	r.running++
	if r.started < 0 {
		r.started = now
	}
	r.waiting--
	h.note("launch %s of %s on %s: %v", k.allocation, r.id, agent, placement.Resources)
	h.onLaunch(k)
	if r.waiting == 0 {
		h.waiting = slices.Delete(h.waiting, at, at+1)
		if r.endless {
			h.request(r.submitted, r.count)
		}
	}
	launch := placement.Launch(k.allocation)
	if r.gang {
		launch.Group = string(r.id)
	}
	return launch
}

func (h *host) task(id allocator.AllocationID) *task {
	if at := slices.IndexFunc(h.tasks, func(k *task) bool { return k.allocation == id }); at >= 0 {
		return h.tasks[at]
	}
	return nil
}

func (h *host) recalled(al allocator.Allocation, cause allocator.Cause) {
	if k := h.task(al.ID); k != nil && k.recalled == 0 {
		k.recalled = cause
		k.end = h.a.Now() + max(k.stops, time.Second)
		k.evicted++
		h.note("recall %s on %s: %v", k.allocation, k.agent, cause)
		h.onRecall(k)
	}
}

// reclaimForAll goes on until no role can be helped, as one call serves one.
func (h *host) reclaimForAll() {
	for range h.frameworks {
		plan, err := h.a.Reclaim(allocator.Reclaim{})
		h.must(err)
		if plan.Room == nil {
			return
		}
	}
}

func (h *host) run(d time.Duration) {
	for end := h.a.Now() + d; h.a.Now() < end; {
		ticks := max((h.nextEvent(end)-h.a.Now()+h.tick-1)/h.tick, 1)
		h.must(h.a.Advance(ticks * h.tick))
		h.endTasks()
		for len(h.arrivals) > 0 && h.arrivals[0].at <= h.a.Now() {
			h.submit(h.arrivals[0])
			h.arrivals = h.arrivals[1:]
		}
		h.a.Allocate()
		h.afterCycle()
		if h.reclaimEvery > 0 && h.a.Now()%h.reclaimEvery == 0 {
			h.reclaim()
		}
	}
	h.must(h.a.CheckInvariants())
}

// nextEvent returns when there is next something to do, and at the latest end.
func (h *host) nextEvent(end time.Duration) time.Duration {
	next := end
	if due, isDue := h.a.NextDue(); isDue {
		next = min(next, due)
	}
	if len(h.arrivals) > 0 {
		next = min(next, h.arrivals[0].at)
	}
	if h.reclaimEvery > 0 {
		next = min(next, h.a.Now().Truncate(h.reclaimEvery)+h.reclaimEvery)
	}
	for _, k := range h.tasks {
		if k.end > 0 {
			next = min(next, k.end)
		}
	}
	return next
}

func (h *host) endTasks() {
	now := h.a.Now()
	isOver := func(k *task) bool { return k.end > 0 && k.end <= now }
	for at := slices.IndexFunc(h.tasks, isOver); at >= 0; at = slices.IndexFunc(h.tasks, isOver) {
		k := h.tasks[at]
		h.tasks = slices.Delete(h.tasks, at, at+1)
		k.running--
		h.must(h.a.Release(k.allocation))
		h.note("end %s on %s", k.allocation, k.agent)
		switch {
		case k.recalled == 0:
			k.done++
		case k.endless: // its next request waits already
		case !k.gang:
			h.request(k.submitted, 1)
		case !slices.ContainsFunc(h.tasks, func(other *task) bool { return other.request == k.request }):
			h.request(k.submitted, k.count)
		}
	}
}

func (h *host) explain(r *request) allocator.Explanation {
	explanation, err := h.a.Explain(allocator.Question{Framework: allocator.FrameworkID(r.framework), Request: r.id})
	h.must(err)
	return explanation
}

func (h *host) why(s *submitted) string {
	question := allocator.Question{Framework: allocator.FrameworkID(s.framework)}
	if at := slices.IndexFunc(h.waiting, func(r *request) bool { return r.submitted == s }); at >= 0 {
		question.Request = h.waiting[at].id
	}
	explanation, err := h.a.Explain(question)
	h.must(err)
	return explanation.String()
}

func (h *host) wantRunning(s *submitted, n int) {
	h.t.Helper()
	assert.Equal(h.t, n, s.running, "running tasks of %s at %v\n%s", s.name, h.a.Now(), h.why(s))
}

func (h *host) wantEvicted(n int, jobs ...*submitted) {
	h.t.Helper()
	evicted := 0
	for _, s := range jobs {
		evicted += s.evicted
	}
	assert.Equal(h.t, n, evicted, "evicted tasks")
}

// await runs until all of a job has been launched, and fails if that takes longer than limit.
func (h *host) await(s *submitted, limit time.Duration) {
	h.t.Helper()
	for end := h.a.Now() + limit; s.launched < s.count; h.run(max(h.nextEvent(end)-h.a.Now(), h.tick)) {
		if h.a.Now() >= end {
			h.t.Fatalf("%s has not started after %v\n%s", s.name, limit, h.why(s))
		}
	}
}
