package sim

import (
	"cmp"
	"time"
)

// slowdownBound is the least run time that a job's slowdown is measured against, so that the shortest do not swamp the mean.
const slowdownBound = 10 * time.Second

// outcome sums up some jobs, which must be added in order of wait.
type outcome struct {
	tasks, placed, running, runningAtStart int
	// launched has the jobs that waited and were placed.
	launched []*job
	// finished counts jobs, and slowdowns is the sum of theirs.
	finished  int
	slowdowns float64
	// lost is in seconds of a task.
	lost float64
}

func byWait(a, b *job) int { return cmp.Or(cmp.Compare(a.wait, b.wait), bySerial(a, b)) }

func (o *outcome) add(j *job) {
	o.tasks += j.size
	o.lost += j.lost
	o.running += len(j.tasks)
	if j.launches > 0 {
		o.placed += j.size
	}
	if j.ranAtStart() {
		o.runningAtStart += j.size
	} else if j.launches > 0 {
		o.launched = append(o.launched, j)
	}
	if j.finished {
		o.finished++
		o.slowdowns += max(j.stay.Seconds()/max(j.runTime, slowdownBound).Seconds(), 1)
	}
}

func (o *outcome) waited() int { return o.placed - o.runningAtStart }

func (o *outcome) slowdown() float64 { return rounded(ratio(o.slowdowns, float64(o.finished))) }

func (o *outcome) waitSummary() Waits {
	sum := 0.0
	for _, j := range o.launched {
		sum += float64(j.size) * j.wait.Seconds()
	}
	return Waits{Mean: rounded(ratio(sum, float64(o.waited()))), Median: o.percentile(50), P99: o.percentile(99), Worst: o.percentile(100)}
}

// percentile is of the tasks' waits, by nearest rank.
func (o *outcome) percentile(p int) float64 {
	rank := (p*o.waited() + 99) / 100
	for _, j := range o.launched {
		rank -= j.size
		if rank <= 0 {
			return rounded(j.wait.Seconds())
		}
	}
	return 0
}
