package jobs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A job follows its leaders. It is tied to the job that had a leader's id when it
// named it, so a later job with that id changes nothing for it.

func (j *Job) leaders() []ID { return slices.Concat(j.After, j.AfterEnd) }

// leaderOf returns the job with that id if e still waits for it, or else nil.
func (q *Queue) leaderOf(e *entry, id ID) *entry {
	if leader := q.jobs[id]; leader != nil {
		if _, follows := leader.followers[e]; follows {
			return leader
		}
	}
	return nil
}

// awaited returns the jobs that e still waits for.
func (q *Queue) awaited(e *entry) (leaders []*entry) {
	for _, id := range e.leaders() {
		if leader := q.leaderOf(e, id); leader != nil {
			leaders = append(leaders, leader)
		}
	}
	return leaders
}

// addedLeaders returns those that a job names in a way that it did not before.
func addedLeaders(job, before *Job) []ID {
	return slices.Concat(without(job.After, before.After), without(job.AfterEnd, before.AfterEnd))
}

func without(ids, others []ID) []ID {
	if len(ids) == 0 || len(others) == 0 {
		return ids
	}
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(ids), func(id ID) bool {
		_, found := slices.BinarySearch(others, id)
		return found
	})
}

// checkLeaders is for a job that is to be the new description of e, or a new one if e is nil.
func (q *Queue) checkLeaders(job *Job, e *entry) error {
	before := &Job{}
	if e != nil {
		before = &e.Job
	}
	added := addedLeaders(job, before)
	for _, id := range added {
		if id == job.ID {
			return invalidf("job %q: it follows itself", id)
		}
		if _, err := q.find(id); err != nil {
			return fmt.Errorf("job %q follows an %w", job.ID, err)
		}
	}
	switch {
	case e == nil || len(added) == 0: // nothing follows a new job
		return nil
	case e.hasBegun():
		return fmt.Errorf("job %q has %w, so it cannot follow %q", e.ID, ErrStarted, added[0])
	}
	return q.checkNoCycle(e, added)
}

// checkNoCycle refuses leaders that wait for e, directly or through others.
func (q *Queue) checkNoCycle(e *entry, leaders []ID) error {
	waitsFor := map[ID]ID{}
	for todo := []*entry{e}; len(todo) > 0; todo = todo[1:] {
		for _, follower := range sortEntries(slices.Collect(maps.Keys(todo[0].followers))) {
			if waitsFor[follower.ID] == "" {
				waitsFor[follower.ID] = todo[0].ID
				todo = append(todo, follower)
			}
		}
	}
	for _, id := range leaders {
		if waitsFor[id] == "" {
			continue
		}
		cycle := []string{string(e.ID)}
		for ; id != ""; id = waitsFor[id] {
			cycle = append(cycle, string(id))
		}
		return invalidf("job %q: it would wait for itself: %.400q", e.ID, strings.Join(cycle, " after "))
	}
	return nil
}

// follow ties a job to leaders that have been checked.
func (q *Queue) follow(e *entry, leaders []ID) {
	for _, id := range leaders {
		leader := q.jobs[id]
		if leader.IsFinished {
			e.learnOutcome(leader)
		} else if q.leaderOf(e, id) == nil {
			if leader.followers == nil {
				leader.followers = map[*entry]struct{}{}
			}
			leader.followers[e] = struct{}{}
			e.awaits++
		}
	}
}

func (q *Queue) unfollow(e *entry, leaders []ID) {
	for _, id := range leaders {
		if leader := q.leaderOf(e, id); leader != nil {
			delete(leader.followers, e)
			e.awaits--
		}
	}
}

// passOn tells the followers of a job that it has finished, and returns them.
func (q *Queue) passOn(leader *entry) []*entry {
	if leader.followers == nil {
		return nil
	}
	followers := sortEntries(slices.Collect(maps.Keys(leader.followers)))
	leader.followers = nil
	for _, e := range followers {
		e.awaits--
		e.learnOutcome(leader)
	}
	return followers
}

func (e *entry) learnOutcome(leader *entry) {
	if leader.Outcome != Succeeded && slices.Contains(e.After, leader.ID) {
		e.decide(Skipped, fmt.Sprintf("%s did not succeed: %v", leader.ID, leader.Outcome))
	}
}
