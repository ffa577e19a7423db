package jobs_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

const (
	tick       = 30 * time.Second
	grace      = 2 * tick
	maxRunning = 4
	nodes      = 6 // of 4 gpus
)

var teams = []string{"vision", "speech", "search"} // with 8 gpus each

// world is a host with machines and users, which outlive its queue. It keeps its own books, and judges
// the queue by them.
type world struct {
	t      *testing.T
	random *rand.Rand
	seen   map[string]int // how often each case was met

	queue *jobs.Queue
	// life counts the queues that it has had. What an earlier one says is not heard.
	life   int
	agents map[allocator.AgentID]bool // whether each is up
	works  map[jobs.ID]*work
	open   []*work // those that are not done
	live   map[allocator.AllocationID]*process
	report jobs.Report // of the tasks that have ended by themselves

	// onEvent is called in each callback, and after each call.
	onEvent  func()
	snapshot []byte
	isKilled bool
}

// work is a job as its user sees it.
type work struct {
	jobs.Job
	takes time.Duration
	// isDoomed has its first task fail.
	isDoomed, hasFailed, isCancelled bool
	try                              int
	// succeeded has the places of such tasks: for a gang, in its present try.
	succeeded map[string]bool
	endsAt    time.Duration // of a gang's present try
	stoppedIn int           // the last try that was stopped whole
	outcome   jobs.State
}

type process struct {
	jobs.Task
	work      *work
	endsAt    time.Duration
	isStopped bool
}

func (p *process) place() string { return fmt.Sprint(p.Part, "#", p.Index) }

func (w *work) isArray() bool { return w.Count > 1 && !w.Gang }

func newWorld(t *testing.T, seed uint64, seen map[string]int) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 22)), seen: seen, onEvent: func() {},
		agents: map[allocator.AgentID]bool{}, works: map[jobs.ID]*work{}, live: map[allocator.AllocationID]*process{},
	}
	var err error
	w.queue, err = jobs.New(w.configs())
	w.ok(err)
	for i := range nodes {
		w.agents[allocator.AgentID(fmt.Sprint("n", i))] = true
	}
	w.syncAgents()
	for _, team := range teams {
		w.ok(w.alloc().SetQuota(quota.Quota{Role: team, Guarantees: gpus(8)}))
	}
	return w
}

func (w *world) alloc() *allocator.Allocator { return w.queue.Allocator() }
func (w *world) now() time.Duration          { return w.alloc().Now() }
func (w *world) oneIn(n int) bool            { return w.random.IntN(n) == 0 }

func (w *world) ok(err error) {
	if err != nil {
		w.t.Helper()
		require.NoError(w.t, err)
	}
}

func (w *world) must(holds bool, format string, args ...any) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("at %v: %s", w.now(), fmt.Sprintf(format, args...))
	}
}

func (w *world) configs() (allocator.Config, jobs.Config) {
	life := w.life
	heard := func(react func()) {
		if life == w.life && !w.isKilled {
			react()
			w.onEvent()
		}
	}
	settings := allocator.Batch()
	settings.Observer = func(record allocator.Record) {
		if _, isTime := record.Event.(allocator.Advance); !isTime || len(record.Recalled) > 0 {
			heard(func() {})
		}
	}
	return settings, jobs.Config{
		Grace: grace, MaxRunning: maxRunning,
		Start: func(job jobs.Job, tasks []jobs.Task) { heard(func() { w.start(w.works[job.ID], tasks) }) },
		Stop:  func(stop jobs.Stop) { heard(func() { w.stop(stop) }) },
		Done:  func(status jobs.Status) { heard(func() { w.done(status) }) },
	}
}

func (w *world) syncAgents() {
	for i, id := range slices.Sorted(maps.Keys(w.agents)) {
		_, err := w.alloc().Agent(id)
		if isKnown := err == nil; isKnown && !w.agents[id] {
			w.ok(w.alloc().RemoveAgent(id))
		} else if !isKnown && w.agents[id] {
			devices, devicesErr := resources.Devices("gpus", "A100", 4)
			rack, rackErr := domain.ParseAttributes(fmt.Sprint("rack:r", i/3))
			agent := allocator.Agent{ID: id, Resources: devices.Add(resources.MustParse("cpus:32")), Attributes: rack}
			w.ok(errors.Join(devicesErr, rackErr, w.alloc().AddAgent(agent)))
		}
	}
}

// processes returns the live ones that match, by id. Their deadlines are kept, so one past its end is not live.
func (w *world) processes(match func(*process) bool) (found []*process) {
	for _, id := range slices.Sorted(maps.Keys(w.live)) {
		if p := w.live[id]; p.isStopped && p.endsAt <= w.now() {
			delete(w.live, id)
		} else if match(p) {
			found = append(found, p)
		}
	}
	return found
}

func everyProcess(*process) bool { return true }

func (w *world) start(job *work, tasks []jobs.Task) {
	others := w.processes(func(p *process) bool { return p.work == job })
	isGrowth := !job.isArray() && len(others) > 0
	if isGrowth {
		w.must(tasks[0].Try == job.try && job.stoppedIn < job.try, "%s starts while its last try runs", job.ID)
		w.seen["growth"]++
	} else if !job.isArray() {
		w.checkGangStart(job, tasks)
		job.try, job.stoppedIn, job.succeeded, job.endsAt = tasks[0].Try, 0, map[string]bool{}, w.now()+job.takes
	}
	w.must(job.outcome == 0 && !job.hasFailed, "%s starts after its end", job.ID)
	for _, task := range tasks {
		p := &process{Task: task, work: job, endsAt: job.endsAt}
		if job.isArray() {
			p.endsAt = w.now() + job.takes
		}
		w.must(w.live[task.ID] == nil && !job.succeeded[p.place()], "%s is started again as %s", p.place(), task.ID)
		w.must(job.Tries == 0 || task.Try <= job.Tries, "%s has had too many tries", task.ID)
		for _, other := range others {
			w.must(other.place() != p.place() || other.isStopped && job.ReplaceWithin > 0, "%s runs twice", task.ID)
		}
		w.live[task.ID] = p
	}
	w.must(job.AtOnce == 0 || len(others)+len(tasks) <= job.AtOnce, "%s runs too many tasks at once", job.ID)
	if !isGrowth {
		w.checkGates(job)
	}
	if isGrowth && job.ReplaceWithin > 0 {
		w.seen["replacement"]++
	}
}

func (w *world) checkGangStart(job *work, tasks []jobs.Task) {
	if len(job.Parts) > 0 {
		w.seen["start with parts"]++
	}
	size := 0
	for _, part := range job.parts() {
		has := len(slices.DeleteFunc(slices.Clone(tasks), func(t jobs.Task) bool { return t.Part != part.Name }))
		w.must(has >= cmp.Or(part.MinCount, part.Count, 1), "%s starts with %d tasks", job.ID, has)
		size += max(part.Count, 1)
	}
	w.must(len(job.succeeded) < size, "%s has succeeded, and is started again", job.ID)
}

func (w *world) checkGates(job *work) {
	w.must(!job.Held && !job.isCancelled && job.NotBefore <= w.now(), "%s starts though it may not", job.ID)
	for _, id := range slices.Concat(job.After, job.AfterEnd) {
		outcome := w.works[id].outcome
		isMet := outcome == jobs.Succeeded || outcome != 0 && !slices.Contains(job.After, id)
		w.must(isMet, "%s starts before %s", job.ID, id)
		w.seen["start after another"]++
	}
	ofUser := map[*work]bool{}
	for _, p := range w.processes(func(p *process) bool { return p.work.User == job.User }) {
		ofUser[p.work] = true
	}
	w.must(len(ofUser) <= maxRunning, "%s runs %d jobs", job.User, len(ofUser))
	if len(ofUser) == maxRunning {
		w.seen["user at the cap"]++
	}
}

func (w *world) stop(stop jobs.Stop) {
	job := w.works[stop.Job.ID]
	w.seen[stop.Cause.String()]++
	isHeard := false
	for _, task := range stop.Tasks {
		if p := w.live[task.ID]; p != nil {
			if p.isStopped {
				_, err := w.alloc().Allocation(p.ID)
				w.must(err != nil && stop.Deadline == w.now(), "%s is stopped twice", task.ID)
				w.seen["grace cut short"]++
			}
			// Some tasks exit before the deadline, and the others are killed at it.
			isHeard = isHeard || !p.isStopped
			p.isStopped, p.endsAt = true, stop.Deadline
		}
	}
	staying := w.processes(func(p *process) bool { return p.work == job && !p.isStopped })
	w.must(!stop.Whole || len(staying) == 0, "%s is stopped whole, but not all are named", job.ID)
	if !isHeard || job.isArray() {
		return
	}
	w.must(job.stoppedIn < job.try, "%s gets a second stop", job.ID)
	if stop.Whole {
		job.stoppedIn = job.try
	} else {
		w.must(job.MinCount > 0 || job.ReplaceWithin > 0 || len(job.Parts) > 0, "the gang %s is cut", job.ID)
		w.seen["shrink"]++
	}
}

func (w *world) done(status jobs.Status) {
	job := w.works[status.Job.ID]
	w.must(job.outcome == 0 || w.life > 0, "%s is done twice", job.ID)
	job.outcome = status.State
	w.open = slices.DeleteFunc(w.open, func(other *work) bool { return other == job })
	w.must(len(w.processes(func(p *process) bool { return p.work == job })) == 0, "%s is done, but runs", job.ID)
	w.seen[status.State.String()]++
	var isRight bool
	switch status.State {
	case jobs.Succeeded:
		isRight = job.hasSucceeded()
	case jobs.Failed:
		isOutOfTries := job.Tries > 0 && status.Starts == job.Tries
		isRight = job.isDoomed || isOutOfTries || job.isArray() && job.TimeLimit < job.takes
	case jobs.TimedOut:
		isRight = job.TimeLimit < job.takes
	case jobs.Cancelled:
		isRight = job.isCancelled
	case jobs.Skipped:
		isRight = slices.ContainsFunc(job.After, func(id jobs.ID) bool { return w.works[id].outcome != jobs.Succeeded })
	}
	w.must(isRight, "%s is %v for no reason: %s", job.ID, status.State, status.Reason)
}

// exit ends a process, and tells the queue.
func (w *world) exit(p *process, failure error) {
	delete(w.live, p.ID)
	switch {
	case p.isStopped || errors.Is(failure, jobs.ErrLost):
	case failure != nil:
		w.report.Failed = append(w.report.Failed, p.Task)
		p.work.hasFailed = !p.work.isArray()
	default:
		w.report.Succeeded = append(w.report.Succeeded, p.Task)
		p.work.succeeded[p.place()] = true
	}
	w.call(func() error { return w.queue.Ended(p.ID, failure) })
}

// call calls the queue, unless it has been killed.
func (w *world) call(method func() error) {
	if !w.isKilled {
		w.ok(method())
	}
	if !w.isKilled {
		w.onEvent()
	}
}

// pass lets one tick go by, and then checks that the allocator has just the tasks that run.
func (w *world) pass() {
	for _, p := range w.processes(everyProcess) {
		switch {
		case w.live[p.ID] == nil:
		case p.isStopped && w.oneIn(2):
			w.exit(p, errCrash)
		case p.isStopped || p.endsAt > w.now():
		case p.work.isDoomed && p.Index == 0:
			w.exit(p, errCrash)
		default:
			w.exit(p, nil)
		}
	}
	w.call(func() error { return w.queue.RunFor(tick) })
	if w.isKilled {
		w.restart()
	}
	booked := w.alloc().Allocations(allocator.Selector{})
	w.must(slices.EqualFunc(booked, w.processes(everyProcess), func(a allocator.Allocation, p *process) bool {
		return a.ID == p.ID && a.Agent == p.Agent && a.Resources.Equal(p.Resources)
	}), "the allocator has %v, and there run %v", ids(booked), slices.Sorted(maps.Keys(w.live)))
}

func ids(all []allocator.Allocation) (ids []allocator.AllocationID) {
	for _, a := range all {
		ids = append(ids, a.ID)
	}
	return ids
}

func (w *world) save() {
	var err error
	w.snapshot, err = w.queue.Snapshot()
	w.ok(err)
}

// restart makes a queue from the last snapshot, and tells it what has happened since.
func (w *world) restart() {
	now := w.now()
	w.life++
	w.isKilled, w.onEvent = false, func() {}
	settings, config := w.configs()
	var err error
	w.queue, err = jobs.Restore(w.snapshot, settings, config)
	w.ok(err)
	w.ok(w.alloc().Advance(now - w.now()))
	w.syncAgents()

	report := w.report
	for _, p := range w.processes(everyProcess) {
		if p.isStopped || !w.agents[p.Agent] {
			delete(w.live, p.ID)
			continue
		}
		report.Running = append(report.Running, p.Task)
		if _, err := w.alloc().Allocation(p.ID); err != nil {
			w.seen["task started after the snapshot"]++
		}
	}
	w.ok(w.queue.Resume(report))
	for _, id := range slices.Sorted(maps.Keys(w.works)) {
		w.repeatCalls(w.works[id])
	}
	w.ok(w.alloc().CheckInvariants())
	w.seen["restart"]++
}

// repeatCalls does again what a job's user has done since the snapshot.
func (w *world) repeatCalls(job *work) {
	status, err := w.queue.Status(job.ID)
	w.ok(err) // users wait for a snapshot after they submit
	if status.State.IsFinished() {
		w.must(job.outcome != 0, "the host has not been told that %s is done", job.ID)
		return
	}
	if job.outcome != 0 {
		// It has been stopped for good since.
		w.must(job.outcome != jobs.Succeeded || status.State == jobs.Stopping, "the success of %s is lost", job.ID)
		job.isCancelled = true
	}
	if job.isCancelled {
		err = w.queue.Cancel(job.ID)
	} else {
		err = w.queue.Change(job.ID, func(j *jobs.Job) { j.Held = job.Held })
	}
	w.must(err == nil || errors.Is(err, jobs.ErrFinished), "%v", err)
}

// hasSucceeded reports whether as many tasks of each part have as it needs.
func (w *work) hasSucceeded() bool {
	return !slices.ContainsFunc(w.parts(), func(part allocator.Part) bool {
		succeeded := 0
		for place := range w.succeeded {
			if strings.HasPrefix(place, part.Name+"#") {
				succeeded++
			}
		}
		return succeeded < cmp.Or(part.MinCount, part.Count, 1)
	})
}

// parts returns one for a gang that names none.
func (w *work) parts() []allocator.Part {
	if len(w.Parts) == 0 {
		return []allocator.Part{{Count: w.Count, MinCount: w.MinCount}}
	}
	return w.Parts
}

// drain mends the cluster, and lets all jobs finish.
func (w *world) drain() {
	for id := range w.agents {
		w.agents[id] = true
	}
	for ticks := 0; len(w.open) > 0; ticks++ {
		if ticks%20 == 0 {
			w.mend()
		}
		if ticks > int(48*time.Hour/tick) {
			listing, _ := w.queue.List()
			w.must(false, "jobs do not finish:\n%v", listing)
		}
		w.pass()
	}
	w.ok(w.alloc().CheckInvariants())
	w.must(len(w.alloc().Waiting()) == 0 && len(w.live) == 0, "something is left")
}
