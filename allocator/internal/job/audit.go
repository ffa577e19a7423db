package job

import (
	"maps"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/place"
)

// Audit checks the counts of each request, and counts again where each set is.
func (all *Requests) Audit(a *check.Audit) {
	for r := range all.Values() {
		a.Require(!r.isCancelled, "request "+r.ID, "it has been cancelled")
		a.Require(r.partsAddUp(), "request "+r.ID, "the counts of its parts are off")
		if err := r.Check(); err != nil {
			a.Require(false, "request "+r.ID, err.Error())
		}
	}
	all.auditHistories(a)
	all.Gangs.audit(a)
	places := map[*Set]map[spot]place.Count{}
	running, unready := map[*Set]int{}, map[*Set]int{}
	count := func(s *Set, at spot, task place.Count) {
		if places[s] == nil {
			places[s] = map[spot]place.Count{}
		}
		places[s][at] = places[s][at].Plus(task, 1)
	}
	for al := range all.books.Allocations.Values() {
		s := all.Sets.Of(al)
		a.Require(s != nil || al.Terms().Set == "", "allocation "+al.ID, "its set has been dropped")
		count(s, spotOf(al), countOf(al.Recalled()))
		if isHung(al) {
			count(s, spotOf(al), hungTask)
		}
		if al.Recalled() == 0 {
			running[s]++
			if al.Terms().AwaitsReady {
				unready[s]++
			}
		}
	}
	for o := range all.books.Offers.Values() {
		for i := range o.Placements() {
			count(Of(&o.Placements()[i]).set, spot{o.Agent, o.Placements()[i].Part}, offeredTask)
		}
	}
	for s := range all.Sets.byName.Values() {
		where := "set " + s.name
		a.Require(maps.Equal(s.spots, places[s]), where, "its tasks are not where it has them")
		a.Require(s.running == running[s] && s.unready == unready[s], where, "its counts are off")
		var waiting, offered int
		for r := range s.Requests() {
			waiting, offered = waiting+r.waiting, offered+r.offered
		}
		a.Require(s.waiting == waiting && s.offered == offered, where, "the sums of its requests are off")
		a.Require(all.books.Frameworks.Get(s.framework.ID) == s.framework, where, "its framework is gone")
		a.Require(s.isUsed(), where, "it is kept for no reason")
		for _, tally := range s.tallies {
			a.Require(maps.Equal(tally.counts, s.tallyAnew(tally.by).counts), where, "a tally is off")
		}
	}
}

func (all *Requests) auditHistories(a *check.Audit) {
	hs := &all.histories
	requests, running := map[*History]int{}, map[*History]int{}
	for r := range all.withCancelled() {
		requests[r.History]++
		a.Require(r.History == nil || r.History == hs.bySerial.Get(r.Serial), "request "+r.ID, "its history has been dropped")
	}
	for al := range all.books.Allocations.Values() {
		running[all.HistoryOf(al)]++
		a.Require(all.HistoryOf(al) != nil || al.Run().Job == 0, "allocation "+al.ID, "its history has been dropped")
	}
	for h := range hs.bySerial.Values() {
		where := "the history of " + h.ID
		a.Require(h.isUsed(), where, "it is kept for no reason")
		a.Require(h.requests == requests[h] && h.running == running[h], where, "its counts are off")
		isRemembered := hs.remembered.Get(h.Name) == h && hs.oldestFirst.Has(h)
		a.Require(isRemembered == (h.Missing > 0), where, "it is remembered, or forgotten, for no reason")
	}
}

func (r *Request) partsAddUp() bool {
	waiting, offered := 0, 0
	for part := range r.EachPart {
		if r.WaitingOf(part.Name) < countOfPart(r.replacing, part.Name) {
			return false
		}
		waiting += r.WaitingOf(part.Name)
		offered += r.onOfferOf(part.Name)
	}
	return waiting == r.waiting && offered == r.offered
}

func (gs *Gangs) audit(a *check.Audit) {
	for g := range gs.byName.Values() {
		where, r := "gang "+g.name, gs.all.Get(g.framework, g.name)
		a.Require(g.framework.Group(g.name).IsStaying() && g.spec != nil, where, "it is kept for no reason")
		a.Require(g.deadline.IsSet() == (len(g.losses) > 0), where, "its deadline is off")
		for _, loss := range g.losses {
			isAskedFor := r != nil && countOfPart(r.replacing, loss.Part)+r.onOfferOf(loss.Part) >= g.lacks(loss.Part)
			a.Require(isAskedFor, where, "it lacks a task that nobody asks for")
		}
	}
}
