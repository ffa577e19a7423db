package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// Package job says when an elastic gang is growing. No room is held for the tasks that it grows by, and they outrank nobody.
// Its group, which has the request's id as its name, says whether it still runs.

func (e *Request) isElastic() bool { return e.MinCount > 0 }

// leastCount returns how many tasks a new request must have at once.
func (e *Request) leastCount() int {
	switch {
	case e.isElastic():
		return e.MinCount
	case e.Gang:
		return e.Count
	}
	return 1
}

// awaitsFirstLaunch reports whether an elastic gang has offers of an earlier cycle, and has launched nothing.
// It must not grow meanwhile: were those offers lost and a later one launched, it would run below its minimum.
func (p *planner) awaitsFirstLaunch(r *request) bool {
	if !r.IsGrowing() || r.HasLaunched() {
		return false
	}
	return slices.ContainsFunc(r.offers, func(id OfferID) bool {
		o := p.state.offers.Get(uint64(id))
		return o != nil && o.cycle != p.state.cycle
	})
}

// runsGang reports whether tasks of the elastic gang with that id run, and are to stay.
func (fw *framework) runsGang(id RequestID) bool {
	g := fw.groups.Get(string(id))
	return g != nil && g.staying > 0 && g.minCount() > 0
}

func (l *draftLaunch) checkElastic() error {
	if l.placement == nil {
		return nil
	}
	if r := l.placement.request; r.IsElastic() && l.Group != "" && l.Group != string(r.ID) {
		return invalidf("launch", "%q is of the elastic gang %q, so its Group must be that or empty, not %.80q", l.ID, r.ID, l.Group)
	}
	return nil
}

// memberLeaves is told before a member of a group is recalled or ends. A gang does not grow out of nothing, so
// with the last member the tasks that still wait go too.
func (p *planner) memberLeaves(al *allocation) {
	m := al.member
	if m.minCount == 0 || m.staying > 1 || al.recalled != 0 {
		return
	}
	if r := al.seat.framework.requests.Get(RequestID(m.name)); r != nil && r.IsElastic() && r.HasLaunched() {
		p.tasksDropped(r)
		p.cancel(r)
	}
}

// timeLeft returns the time limit of a task that starts now. That of an elastic gang is the whole job's, so growing does not prolong it.
func (r *request) timeLeft(now time.Duration) time.Duration {
	left := r.TimeLimit
	g := r.seat.framework.groups.Get(string(r.ID))
	if left == 0 || !r.IsElastic() || g == nil {
		return left
	}
	for al := range g.members.All() {
		if al.recalled == 0 {
			left = min(left, al.end()-now)
		}
	}
	return max(left, 1) // as zero would be none
}

// lentToGang returns the reservations that a growing gang has borrowed so far.
func (r *request) lentToGang() (lent resources.Resources) {
	if g := r.seat.framework.groups.Get(string(r.ID)); g != nil && r.IsGrowing() {
		for al := range g.members.All() {
			lent = lent.Add(al.borrowed().Filter(isReserved))
		}
	}
	return lent
}
