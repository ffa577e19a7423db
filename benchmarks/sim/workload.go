package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// job is what starts and ends as one: a single task, or a gang.
type job struct {
	*Tasks
	serial  int // in order of arrival
	line    *line
	size    int
	arrival time.Duration
	runTime time.Duration // never, if it does not end

	queuedAt time.Duration
	waiting  bool
	launches int

	// The rest is about the present launch.
	tasks     []*task
	startedAt time.Duration
	// left is the run time that remained at leftAt, and speed how fast it has been used up since.
	left, leftAt time.Duration
	speed        float64
	end          *event
}

// task is one allocation of a job.
type task struct {
	id              allocator.AllocationID
	job             *job
	index           int // in the job
	agent           *agent
	firm, revocable resources.Quantities
	// cpuLimit is zero unless the task is throttled.
	cpuLimit float64
}

func (j *job) name() string { return strconv.Itoa(j.serial) }

// launch describes the job's index-th task for its next launch.
func (j *job) launch(index int, r resources.Resources) allocator.Launch {
	attempt := j.name() + "." + strconv.Itoa(j.launches)
	launch := allocator.Launch{ID: allocator.AllocationID(attempt), Resources: r, Priority: j.Priority}
	if j.size > 1 {
		launch.ID, launch.Group = allocator.AllocationID(attempt+"."+strconv.Itoa(index)), attempt
	}
	return launch
}

// drawJobs draws every job that arrives in the run, and returns them in order of arrival.
func (w *world) drawJobs() ([]*job, error) {
	var jobs []*job
	for _, f := range w.frameworks {
		for i := range f.Tasks {
			tasks := &f.Tasks[i]
			random := stream(w.Seed, "tasks", f.Name, i)
			at, batch := tasks.Start, max(tasks.Batch, 1)
			for left := max(tasks.Count, 1); left > 0 && at < w.limit; left, at = left-batch, at+tasks.Every.draw(random) {
				if at > maxTime {
					return nil, fmt.Errorf("%w scenario: tasks of framework %q arrive after more than 50 years", ErrInvalid, f.Name)
				}
				count, size := min(batch, left), 1
				if tasks.Gang {
					count, size = 1, count
				}
				line := w.lineFor(f, tasks, size)
				for range count {
					j := &job{Tasks: tasks, line: line, size: size, arrival: at, runTime: never}
					if tasks.RunTime.isSet() {
						j.runTime = tasks.RunTime.draw(random)
					}
					jobs = append(jobs, j)
				}
			}
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.arrival, b.arrival) })
	for i, j := range jobs {
		j.serial = i
	}
	return jobs, nil
}

// line is the jobs of a framework that fit in just the same places.
type line struct {
	framework *framework
	kind      *Tasks
	size      int
	// tooLarge is true if such a job would not fit even in the empty cluster.
	tooLarge bool
	// queue has the waiting jobs by serial. Its head always waits; those behind may have started since.
	queue []*job
}

type lineKey struct {
	needs, constraints string
	size               int
}

func (w *world) lineFor(f *framework, kind *Tasks, size int) *line {
	key := lineKey{kind.Needs.String(), kind.Constraints.String(), size}
	l := f.lineOf[key]
	if l == nil {
		l = &line{framework: f, kind: kind, size: size}
		l.tooLarge = !w.couldEverFit(l)
		f.lineOf[key], f.lines = l, append(f.lines, l)
	}
	return l
}

func (w *world) couldEverFit(l *line) bool {
	left, role := l.size, l.framework.role()
	for _, ag := range w.agents {
		if !l.kind.Constraints.Allows(ag.site()) {
			continue
		}
		free := ag.Resources.Filter(func(r resources.Resource) bool { return r.AllocatableTo(role) })
		for picked, fits := l.pick(free); fits; picked, fits = l.pick(free) {
			if left, free = left-1, free.Sub(picked); left == 0 {
				return true
			}
		}
	}
	return false
}

// pick returns one task's resources out of free.
func (l *line) pick(free resources.Resources) (resources.Resources, bool) {
	if !l.framework.Revocable {
		free = free.Firm()
	}
	return free.Pick(l.kind.Needs)
}

// add puts a job in its place by age, which for one that was evicted is near the head.
func (l *line) add(j *job) {
	i, found := slices.BinarySearchFunc(l.queue, j, bySerial)
	if !found {
		l.queue = slices.Insert(l.queue, i, j)
	}
}

func (l *line) dropStarted() {
	for len(l.queue) > 0 && !l.queue[0].waiting {
		l.queue = l.queue[1:]
	}
}

func bySerial(a, b *job) int { return cmp.Compare(a.serial, b.serial) }
