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
