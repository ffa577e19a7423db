package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// job is what starts and ends as one: a single task, or a gang.
type job struct {
	*Tasks
	serial int // in order of arrival
	// stream is the index of its Tasks in the framework, and number its own among their jobs.
	stream, number int
	line           *line
	size           int
	arrival        time.Duration
	runTime        time.Duration // never, if it does not end
	// booking is nil unless it names one and can use it, and replicas unless it has a ReadyAfter.
	booking  *booking
	replicas *replicas

	queuedAt time.Duration
	waiting  bool
	launches int
	// evictions counts the launches that were cut short.
	evictions int
	// wait is from arrival to the first launch, and stay from arrival to the end, once those have come.
	wait, stay time.Duration
	finished   bool
	// isOver says that the queue has been told of its end.
	isOver bool
	// saved is the progress that its earlier launches have kept.
	saved time.Duration
	// spent has an entry for each part, from its first launch on.
	spent []spent

	// The rest is about the present launch.
	tasks     []*task
	startedAt time.Duration
	// named counts the ids that its tasks in the queue have been given.
	named int
	// worked is the work that it had done by workedAt, and speed how fast it has worked since.
	worked, workedAt time.Duration
	speed            float64
	end              *event
}

// task is one allocation of a job.
type task struct {
	id        allocator.AllocationID
	job       *job
	part      int // in its line's parts
	index     int // in the part
	agent     *agent
	held      resources.Resources
	startedAt time.Duration
	// isReady is only ever true under a ReadyAfter.
	isReady bool
	// cpuLimit is zero unless the task is throttled.
	cpuLimit float64
}

func isFirm(r resources.Resources) bool { return !r.Has(resources.Resource.IsRevocable) }

func (t *task) spec() *Part { return &t.job.line.parts[t.part] }

// amounts returns the scalars that a task holds.
func (t *task) amounts() (firm, revocable resources.Quantities) {
	if isFirm(t.held) {
		return t.held.Quantities(), resources.Quantities{}
	}
	return t.held.Firm().Quantities(), t.held.Revocable().Quantities()
}

// launch is for a task that has no request to take its terms from.
func (t *task) launch() allocator.Launch {
	j := t.job
	launch := allocator.Launch{ID: t.id, Resources: t.held, TimeLimit: j.TimeLimit, Set: j.set(), MaxAway: j.MaxAway}
	launch.AwaitsReady = j.ReadyAfter.isSet()
	j.setTerms(&launch)
	return launch
}

// jobOfTask returns nil for an id that is no job's. An id starts with the job's name, up to a point or a slash.
func (w *world) jobOfTask(id allocator.AllocationID) *job {
	name, _, _ := strings.Cut(string(id), ".")
	name, _, _ = strings.Cut(name, "/")
	serial, err := strconv.Atoi(name)
	if err != nil || serial < 0 || serial >= len(w.jobs) {
		return nil
	}
	return w.jobs[serial]
}

// runningTask returns nil for a task that has stopped.
func (w *world) runningTask(id allocator.AllocationID) *task {
	j := w.jobOfTask(id)
	if j == nil {
		return nil
	}
	if i := slices.IndexFunc(j.tasks, func(t *task) bool { return t.id == id }); i >= 0 {
		return j.tasks[i]
	}
	return nil
}

func (j *job) name() string { return strconv.Itoa(j.serial) }

// attempt names the job's present launch, or its next if it waits.
func (j *job) attempt() string { return j.name() + "." + strconv.Itoa(j.evictions) }

// taskID is that of the nth task of an attempt.
func (j *job) taskID(n int) allocator.AllocationID {
	if j.size == 1 {
		return allocator.AllocationID(j.attempt())
	}
	return allocator.AllocationID(j.attempt() + "." + strconv.Itoa(n))
}

func (w *world) jobOf(request allocator.RequestID) *job {
	serial, _ := strconv.Atoi(string(request)) // it is the job's name
	return w.jobs[serial]
}

// set is empty for a job that needs none.
func (j *job) set() string {
	needsOne := len(j.Rules) > 0 || j.MaxAway > 0 || j.ReadyAfter.isSet()
	switch {
	case j.Set != "" || !needsOne:
		return j.Set
	case j.isGang():
		return fmt.Sprintf("tasks[%d].%d", j.stream, j.number)
	}
	return fmt.Sprintf("tasks[%d]", j.stream)
}

// title is what users know the job by.
func (j *job) title() string {
	switch {
	case j.Name == "":
		return fmt.Sprintf("%s.%d.%d", j.line.framework.Name, j.stream, j.number)
	case j.jobs() > 1:
		return fmt.Sprintf("%s.%d", j.Name, j.number)
	}
	return j.Name
}

func (t *Tasks) isGang() bool { return t.Gang || len(t.Parts) > 0 }

// jobs returns how many a stream has.
func (t *Tasks) jobs() int {
	if !t.Gang {
		return max(t.Count, 1)
	}
	return (max(t.Count, 1)-1)/max(t.Batch, 1) + 1
}

// drawJobs draws every job that arrives in the run, and returns them in order of arrival.
func (w *world) drawJobs() ([]*job, error) {
	var jobs []*job
	for _, f := range w.frameworks {
		for i := range f.Tasks {
			var err error
			if jobs, err = w.drawStream(jobs, f, i); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.arrival, b.arrival) })
	for i, j := range jobs {
		j.serial = i
	}
	return jobs, nil
}

// drawStream appends the jobs of one of a framework's Tasks.
func (w *world) drawStream(jobs []*job, f *framework, index int) ([]*job, error) {
	tasks := &f.Tasks[index]
	random := stream(w.Seed, "tasks", f.Name, index)
	at, batch := tasks.Start, max(tasks.Batch, 1)
	first := len(jobs)
	// Only a last gang can be smaller than the others, and so have another line.
	var jobsLine *line
	lastSize := 0
	for left := max(tasks.Count, 1); left > 0 && at < w.limit; left -= batch {
		if at > maxTime {
			return nil, fmt.Errorf("%w scenario: tasks of framework %q arrive after more than 50 years", ErrInvalid, f.Name)
		}
		count, size := min(batch, left), 1
		if tasks.Gang {
			count, size = 1, count
		}
		if size != lastSize {
			jobsLine, lastSize = w.lineFor(f, tasks, size), size
		}
		for range count {
			j := &job{
				Tasks: tasks, stream: index, number: len(jobs) - first, line: jobsLine,
				size: jobsLine.size, arrival: at, runTime: never,
			}
			if tasks.RunTime.isSet() {
				j.runTime = tasks.RunTime.draw(random)
			}
			if tasks.ReadyAfter.isSet() {
				j.replicas = &replicas{service: w.serviceOf(j), readyAfter: tasks.ReadyAfter.draw(random)}
			}
			if f.mayRequest() {
				j.booking = w.bookings.named[tasks.Booking]
			}
			jobs = append(jobs, j)
		}
		at += tasks.Every.draw(random)
	}
	return jobs, nil
}
