package job

import (
	"maps"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/place"
)

// Audit checks the counts of each request, and counts again where each set is.
func (all *Requests) Audit(a *check.Audit) {
	for r := range all.Values() {
		a.Require(!r.isCancelled, "request "+r.ID, "it has been cancelled")
		if err := r.Check(); err != nil {
			a.Require(false, "request "+r.ID, err.Error())
		}
	}
	all.auditHistories(a)
	places := map[*Set]map[*books.Agent]place.Count{}
	count := func(s *Set, ag *books.Agent, task place.Count) {
		if places[s] == nil {
			places[s] = map[*books.Agent]place.Count{}
		}
		places[s][ag] = places[s][ag].Plus(task, 1)
	}
	for al := range all.books.Allocations.Values() {
		s := all.Sets.Of(al)
		a.Require(s != nil || al.Terms().Set == "", "allocation "+al.ID, "its set has been dropped")
		count(s, al.Agent, countOf(al.Recalled()))
	}
	for o := range all.books.Offers.Values() {
		for i := range o.Placements() {
			count(Of(&o.Placements()[i]).set, o.Agent, offeredTask)
		}
	}
	for s := range all.Sets.byName.Values() {
		where := "set " + s.name
		a.Require(maps.Equal(s.agents, places[s]), where, "its tasks are not where it has them")
		a.Require(s.isUsed(), where, "it is kept for no reason")
		for over, tally := range s.tallies {
			a.Require(maps.Equal(tally, s.tallyAnew(over)), where, "a tally is off")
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
