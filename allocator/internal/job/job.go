// Package job owns what is wanted, and how far it has got: the requests, their counts and ages, the offers
// of each gang, the history of each job, and where the tasks of each set are. It knows nothing of order, of plans or of where a task would fit.
//
// It reads the books. It changes them only to withdraw the offers of a broken gang, to recall a gang that has
// not had a task replaced, to recall for a drain within a set's MaxAway, to shrink a set,
// and to rename the group of an earlier gang.
//
// A task goes from waiting to being on offer. From there it is launched, and is then no longer counted, or it waits again.
// A start is what must fit at once: one task, or a whole gang. An elastic gang is a gang of its minimum until those
// tasks are on offer. The rest then wait as single tasks: it is growing. A lost task's replacement is a single task too.
//
// Invariants, between events:
//   - A request is kept until it is cancelled, or none of its tasks is waiting, on offer or expected back from a move.
//   - A gang that is not elastic, and has launched nothing, has all its tasks waiting or all on offer.
//   - A set is kept while it has tasks, or a request refers to it.
package job

import (
	"errors"
	"time"
)

// Job is the progress of one request.
type Job struct {
	Age
	// Queued is when its present wait began. That is later than Arrived if it has been interrupted.
	Queued time.Duration
	// RestsUntil is when victims may next be searched for, after a long search in vain.
	RestsUntil time.Duration
	// HeldSince is the serial of the first hold of that wait, or zero.
	HeldSince uint64
	isGang    bool
	// minimum is above zero for an elastic gang.
	minimum          int
	waiting, offered int
	// expected counts the tasks that are being moved, and that the host has yet to request again.
	expected    int
	hasLaunched bool
	// isReplacement says that it has been asked to replace tasks. Replacing has the part of each that still waits, oldest first.
	isReplacement bool
	replacing     []string
}

// New returns a job with no tasks. HasLaunched is for a gang that runs already, and asks for more.
func New(isGang bool, minimum int, hasLaunched bool) Job {
	return Job{isGang: isGang, minimum: minimum, hasLaunched: hasLaunched}
}

// Waiting returns how many tasks wait.
func (j *Job) Waiting() int { return j.waiting }

// OnOffer returns how many tasks are on offer.
func (j *Job) OnOffer() int { return j.offered }

// Unlaunched returns how many tasks wait or are on offer.
func (j *Job) Unlaunched() int { return j.waiting + j.offered }

// HasLaunched reports whether any task has been launched. For a gang that is not elastic, that is since it was last offered.
func (j *Job) HasLaunched() bool { return j.hasLaunched }

// IsElastic reports whether it is a gang that can run with fewer than all its tasks.
func (j *Job) IsElastic() bool { return j.minimum > 0 }

// IsReplacing reports whether its next start is in place of a task that its gang has lost.
func (j *Job) IsReplacing() bool { return len(j.replacing) > 0 }

// AddsToGang reports whether its waiting tasks would join others that run, or are on offer.
func (j *Job) AddsToGang() bool {
	return j.isReplacement || j.IsElastic() && (j.hasLaunched || j.offered > 0)
}

// IsGrowing reports whether its waiting tasks are beyond the minimum of an elastic gang.
func (j *Job) IsGrowing() bool { return j.IsElastic() && j.AddsToGang() && !j.IsReplacing() }

// StartsAsGang reports whether its next start is that of a gang.
func (j *Job) StartsAsGang() bool { return j.isGang && !j.AddsToGang() }

// AtOnce returns how many tasks must fit together for its next start.
func (j *Job) AtOnce() int {
	switch {
	case !j.StartsAsGang():
		return 1
	case j.IsElastic():
		return min(j.minimum, j.waiting)
	}
	return j.waiting + j.expected
}

// Expected returns how many tasks are being moved, and have yet to be requested again.
func (j *Job) Expected() int { return j.expected }

// IsOver reports whether no task of it waits, is on offer or is expected.
func (j *Job) IsOver() bool { return j.Unlaunched()+j.expected == 0 }

// BeginStart must precede the offers of each start. What a gang has launched before says nothing of whether these are used.
func (j *Job) BeginStart() {
	if j.StartsAsGang() && !j.IsElastic() && j.offered == 0 {
		j.hasLaunched = false
	}
}

// Launch notes that a task on offer is launched. It stays on offer until that offer ends.
func (j *Job) Launch() { j.hasLaunched = true }

// IsBroken is for a job of which a task has come back from an offer. It reports whether the rest must come back too.
func (j *Job) IsBroken() bool { return j.isGang && !j.hasLaunched && j.offered > 0 }

// Check returns an error if the counts are not those of a live job between events.
func (j *Job) Check() error {
	if min(j.waiting, j.offered, j.expected) < 0 || j.IsOver() {
		return errors.New("its counts are off")
	}
	if j.IsBroken() && !j.IsElastic() && j.waiting > 0 {
		return errors.New("only part of the gang is on offer")
	}
	return nil
}
