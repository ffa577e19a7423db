package revocable

import (
	"cmp"
	"slices"
	"time"
)

// victim is what one eviction ends: an allocation, or a whole group.
type victim struct {
	members  []Allocation
	priority int           // the highest of the members
	started  time.Duration // the earliest of the members
	frees    float64
}

// evictable groups the allocations that may be evicted, in the order given.
func evictable(allocations []Allocation) []victim {
	var victims []victim
	groups := map[string]int{}
	for _, a := range allocations {
		i, found := groups[a.Group]
		if !found || a.Group == "" {
			i = len(victims)
			groups[a.Group] = i
			victims = append(victims, victim{priority: a.Priority, started: a.Start})
		}
		v := &victims[i]
		v.members, v.priority, v.started = append(v.members, a), max(v.priority, a.Priority), min(v.started, a.Start)
	}
	return slices.DeleteFunc(victims, func(v victim) bool {
		return slices.ContainsFunc(v.members, func(a Allocation) bool { return !a.Revocable || a.Protected })
	})
}

func evictions(victims []victim, reason Reason) []Correction {
	var corrections []Correction
	for _, v := range victims {
		for _, a := range v.members {
			corrections = append(corrections, Correction{Allocation: a.ID, Action: Evict, Reason: reason})
		}
	}
	return corrections
}

// negligible is less than any amount that can be allocated, and more than the error of summing some.
const negligible = 1e-6

// chooseVictims frees need, or as much of it as can be freed. From each
// priority it takes only what all lower priorities together cannot supply.
func chooseVictims(allocations []Allocation, need float64, frees func(Allocation) float64) []victim {
	var candidates []victim
	var below float64
	for _, v := range evictable(allocations) {
		for _, a := range v.members {
			v.frees += frees(a)
		}
		if v.frees > 0 {
			candidates, below = append(candidates, v), below+v.frees
		}
	}
	slices.SortStableFunc(candidates, func(a, b victim) int { return cmp.Compare(b.priority, a.priority) })
	var chosen []victim
	for len(candidates) > 0 {
		end := 0
		for ; end < len(candidates) && candidates[end].priority == candidates[0].priority; end++ {
			below -= candidates[end].frees
		}
		for _, v := range fewest(candidates[:end], need-below) {
			chosen, need = append(chosen, v), need-v.frees
		}
		candidates = candidates[end:]
	}
	return chosen
}

// fewest frees need by ending few allocations. It tries each run of those that
// free most for their number, closed by one victim that frees the rest: the
// newest that can, which loses least work. Without groups no choice is smaller.
func fewest(candidates []victim, need float64) []victim {
	if need <= negligible {
		return nil
	}
	slices.SortStableFunc(candidates, func(a, b victim) int {
		return cmp.Or(
			cmp.Compare(b.frees/float64(len(b.members)), a.frees/float64(len(a.members))),
			cmp.Compare(b.started, a.started))
	})
	best, bestCount := candidates, -1
	for run, count := 0, 0; run < len(candidates) && need > negligible; run++ {
		if last, found := closer(candidates[run:], need); found && (bestCount < 0 || count+len(last.members) < bestCount) {
			best, bestCount = append(slices.Clone(candidates[:run]), last), count+len(last.members)
		}
		need, count = need-candidates[run].frees, count+len(candidates[run].members)
	}
	return best
}

// closer returns the cheapest victim that frees need by itself.
func closer(candidates []victim, need float64) (best victim, found bool) {
	for _, v := range candidates {
		if v.frees+negligible < need {
			continue
		}
		if !found || cmp.Or(
			cmp.Compare(len(v.members), len(best.members)),
			cmp.Compare(best.started, v.started),
			cmp.Compare(v.frees, best.frees)) < 0 {
			best, found = v, true
		}
	}
	return best, found
}
