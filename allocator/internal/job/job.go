// Package job keeps how far a request has got: how many of its tasks wait or are on offer, what must fit
// at once for its next start, and its age. It knows nothing of resources, agents or other requests.
//
// A task goes from waiting to being on offer. From there it is launched, and is then no longer counted, or it waits again.
//
// An elastic gang is a gang of its minimum until those tasks are on offer. The rest then wait as single tasks: it is growing.
//
// Invariant: a gang that is not elastic, and has launched nothing, has all its tasks waiting or all on offer.
// One that [Job.IsBroken] is an exception until its other offers are taken back.
package job

import "errors"

// Job is the progress of one request.
type Job struct {
	Age
	isGang bool
	// minimum is above zero for an elastic gang.
	minimum          int
	waiting, offered int
	hasLaunched      bool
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

// IsGrowing reports whether its waiting tasks are beyond the minimum of an elastic gang.
func (j *Job) IsGrowing() bool { return j.IsElastic() && (j.hasLaunched || j.offered > 0) }

// StartsAsGang reports whether its next start is that of a gang.
func (j *Job) StartsAsGang() bool { return j.isGang && !j.IsGrowing() }

// AtOnce returns how many tasks must fit together for its next start.
func (j *Job) AtOnce() int {
	switch {
	case !j.StartsAsGang():
		return 1
	case j.IsElastic():
		return min(j.minimum, j.waiting)
	}
	return j.waiting
}

// Starts returns how many times it has yet to be served: once for a gang, and otherwise once for each task.
func (j *Job) Starts() int {
	if j.StartsAsGang() {
		return min(j.waiting, 1)
	}
	return j.waiting
}

// SetWaiting changes how many tasks wait.
func (j *Job) SetWaiting(tasks int) { j.waiting = tasks }

// BeginStart must precede the offers of each start. What a gang has launched before says nothing of whether these are used.
func (j *Job) BeginStart() {
	if j.isGang && !j.IsElastic() && j.offered == 0 {
		j.hasLaunched = false
	}
}

// Offer counts one more task as on offer.
func (j *Job) Offer() { j.offered++ }

// Launch notes that a task on offer is launched. It stays on offer until EndOffer.
func (j *Job) Launch() { j.hasLaunched = true }

// EndOffer counts a task as no longer on offer.
func (j *Job) EndOffer() { j.offered-- }

// IsBroken is for a job of which a task has come back from an offer. It reports whether the rest must come back too.
func (j *Job) IsBroken() bool { return j.isGang && !j.hasLaunched && j.offered > 0 }

// Check returns an error if the counts are not those of a live job between events.
func (j *Job) Check() error {
	if min(j.waiting, j.offered) < 0 || j.Unlaunched() == 0 {
		return errors.New("its counts are off")
	}
	if j.IsBroken() && !j.IsElastic() && j.waiting > 0 {
		return errors.New("only part of the gang is on offer")
	}
	return nil
}
