package referee

import (
	"fmt"
	"time"
)

var (
	freeRoomIsUsed       = newCheck("promise 2: no request that fits free room is left waiting", 100)
	priorityIsServed     = newCheck("promise 14: no request waits that its own lower priorities could make room for", 10)
	spareTasksYield      = newCheck("promise 17: no request waits that spare tasks could make room for", 2)
	guaranteeIsDelivered = newCheck("promise 4: no request waits that its guarantee could make room for", 5)
	dueIsDelivered       = newCheck("promise 5: no request waits that its due could make room for", 5)
)

// firstLook is how long nothing must happen before the referee first looks for requests that should have started.
// By then a hung victim has been passed over.
const firstLook = 2 * time.Hour

// question is whether a job is rightly left waiting, as far as one check goes.
type question struct {
	check *check
	job   *job
}

// answer to a question has the way in which the job could start, or nothing.
type answer struct {
	question
	way string
}

// playToTheEnd runs until all has settled, and then judges the requests that still wait. It reports whether it came to that.
// A way to start counts only if it is there at two looks, hours apart, as dues shift and holds come and go.
func (r *referee) playToTheEnd() bool {
	for r.runUntilQuiet(firstLook) {
		hadWay := map[question]bool{}
		for _, a := range r.lookForWays() {
			hadWay[a.question] = a.way != ""
		}
		// A hold may wait for twice as long as any task has lived, and as long again once it has moved.
		if !r.staysQuiet(max(settleTime, 4*r.longestLife+firstLook)) {
			continue
		}
		for _, a := range r.lookForWays() {
			r.judge(a.check, a.way == "" || !hadWay[a.question],
				"%v has waited since %v, and could start %s", a.job, a.job.since, a.way)
		}
		return true
	}
	return false
}

// staysQuiet runs until the present quiet has lasted for a time and reports true, or until something happens.
func (r *referee) staysQuiet(quiet time.Duration) bool {
	since := r.lastChange
	for r.err == nil && r.lastChange == since && r.now < since+quiet {
		r.step(since + quiet)
	}
	return r.err == nil && r.lastChange == since
}

// lookForWays tries each ground for each waiting job, up to the first that gives it a way to start.
func (r *referee) lookForWays() (answers []answer) {
	for _, j := range r.waiters() {
		if r.canStartSomehow(j, r.tasks) {
			answers = append(answers, answer{question{freeRoomIsUsed, j}, "in free room"})
			continue
		}
		answers = append(answers, answer{question: question{freeRoomIsUsed, j}})
		answers = append(answers, r.lookForWaysByProgress(j)...)
		for _, g := range r.grounds(j) {
			a := answer{question: question{g.check, j}}
			if victims := r.findVictims(j, g); victims != nil {
				a.way = fmt.Sprint("in place of ", victims)
			} else {
				answers = append(answers, r.lookForWayOneByOne(j, g)...)
			}
			if answers = append(answers, a); a.way != "" {
				break
			}
		}
	}
	return answers
}
