package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// An elastic gang is a gang of MinCount tasks until those are on offer. The rest then wait as single
// tasks, behind all else of their seat and priority. No room is held for them, and they outrank nobody.
// Its group, which has the request's name, says whether it still runs.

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

// isGrowing reports whether its waiting tasks are beyond the least of an elastic gang.
func (r *request) isGrowing() bool {
	return r.isElastic() && (r.hasStarted || r.offered > 0)
}

// awaitsFirstLaunch reports whether an elastic gang has offers of an earlier cycle, and has launched nothing.
// It must not grow meanwhile: were those offers lost and a later one launched, it would run below its minimum.
func (p *planner) awaitsFirstLaunch(r *request) bool {
	if !r.isGrowing() || r.hasStarted {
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
	if r := l.placement.request; r.isElastic() && l.Group != "" && l.Group != string(r.ID) {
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
	if r := al.seat.framework.requests.Get(RequestID(m.name)); r != nil && r.isElastic() && r.hasStarted {
		p.tasksDropped(r)
		p.cancel(r)
	}
}

// timeLeft returns the time limit of a task that starts now. That of an elastic gang is the whole job's, so growing does not prolong it.
func (r *request) timeLeft(now time.Duration) time.Duration {
	left := r.TimeLimit
	g := r.seat.framework.groups.Get(string(r.ID))
	if left == 0 || !r.isElastic() || g == nil {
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
	if g := r.seat.framework.groups.Get(string(r.ID)); g != nil && r.isGrowing() {
		for al := range g.members.All() {
			lent = lent.Add(al.borrowed().Filter(isReserved))
		}
	}
	return lent
}
