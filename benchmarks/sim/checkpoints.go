package sim

import (
	"time"
)

// A job's work is measured in the time that it takes at full speed. A launch works off its restart first, and then
// makes progress.

// restartCost is that of the present launch.
func (j *job) restartCost() time.Duration {
	if j.launches > 1 {
		return j.Restart
	}
	return 0
}

// workedBy returns the work of the present launch, with its restart.
func (j *job) workedBy(now time.Duration) time.Duration {
	if j.speed == 1 {
		return j.worked + now - j.workedAt // exactly, which a product of floats is not
	}
	return j.worked + scale(now-j.workedAt, j.speed)
}

// progressBy returns the work of the present launch, without its restart.
func (j *job) progressBy(now time.Duration) time.Duration {
	return max(j.workedBy(now)-j.restartCost(), 0)
}

// timeNeeded is how long the job has left to run at its present speed. It is never for one that would not end.
func (j *job) timeNeeded(now time.Duration) time.Duration {
	if j.runTime == never || j.speed == 0 {
		return never
	}
	work := max(j.restartCost()+j.runTime-j.saved-j.workedBy(now), 0)
	if j.speed == 1 {
		return work
	}
	return scale(work, 1/j.speed)
}

// interrupt ends a launch that keeps its progress only up to its last checkpoint.
func (j *job) interrupt(now time.Duration) {
	var kept time.Duration
	if j.Checkpoint > 0 {
		kept = j.progressBy(now).Truncate(j.Checkpoint)
	}
	j.saved += kept
	j.evictions++
	j.bookLaunch(now, kept)
}

// conclude ends a job's last launch, of which only the restart is lost.
func (j *job) conclude(now time.Duration) { j.bookLaunch(now, j.progressBy(now)) }

// bookLaunch counts the time of the job's tasks. As large a part of that is lost as of the launch's work was not kept.
func (j *job) bookLaunch(now, kept time.Duration) {
	worked := j.workedBy(now)
	j.bookTasks(j.tasks, now, ratio(float64(worked-kept), float64(worked)))
}

// spent is the seconds that some tasks have run, all together, and those of them that left no progress.
type spent struct{ ran, lost float64 }

func (j *job) bookTasks(tasks []*task, now time.Duration, fractionLost float64) {
	for _, t := range tasks {
		ran := (now - t.startedAt).Seconds()
		j.spent[t.part].ran += ran
		j.spent[t.part].lost += float64(ran * fractionLost)
	}
}
