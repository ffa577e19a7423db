package allocator

import (
	"maps"

	"github.com/allot/allot/allocator/internal/place"
)

// checkTasks counts again what is kept about tasks together: where each set is, and who stays in each group.
func (a *audit) checkTasks() {
	places := map[*set]map[*agent]place.Count{}
	count := func(st *set, ag *agent, task place.Count) {
		if places[st] == nil {
			places[st] = map[*agent]place.Count{}
		}
		places[st][ag] = places[st][ag].Plus(task, 1)
	}
	staying := map[*group]int{}
	var draining int
	for ag := range a.agents.Values() {
		if ag.drain != nil {
			draining++
		}
		for al := range ag.allocations.All() {
			count(al.set(), ag, al.asCount())
			if al.member != nil {
				staying[al.member.group] += 1 - leavingIf(al.recalled)
			}
		}
		for o := range ag.offers.All() {
			for _, placed := range o.placements {
				count(placed.request.set, ag, offeredTask)
			}
		}
	}
	a.require(draining == a.draining, "the allocator", "the count of draining agents is off")
	for g, members := range staying {
		a.require(g.staying == members, "group "+g.name, "the count of members that stay is off")
	}
	for fw := range a.frameworks.Values() {
		for st := range fw.sets.Values() {
			a.checkSet(st, places[st])
		}
	}
}

func (a *audit) checkSet(st *set, places map[*agent]place.Count) {
	where := "set " + st.name
	a.require(maps.Equal(st.agents, places), where, "its tasks are not where it has them")
	a.require(st.isUsed(), where, "it is kept for no reason")
	for over, tally := range st.tallies {
		a.require(maps.Equal(tally, st.tallyAnew(over)), where, "a tally is off")
	}
}
