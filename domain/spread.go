package domain

import (
	"math"
	"slices"
)

// Candidate is a place for tasks, such as the agent of an offer.
type Candidate struct {
	Site Site
	// Room is how many more tasks fit. It is zero for a site that is listed only for what runs on it.
	Room int
	// Running is how many of the tasks to be spread are there already.
	Running int
}

// Spread shares n new tasks among candidates so that the values of a subject, such
// as [Zone] or Attribute("rack"), end up with as even numbers of tasks as room allows,
// and so do the candidates that share a value. It returns the new tasks for each
// candidate, which add up to less than n only if there is no more room.
//
// Ties go to the earlier candidate. Sites that lack the subject are used last, and
// zones of one name in two regions are two zones. Negative numbers count as zero.
func Spread(n int, over Subject, candidates []Candidate) []int {
	type place struct{ region, value string }
	var groups [][]int
	var lacking []int
	groupOf := map[place]int{}
	for i, c := range candidates {
		value, ok := c.Site.Get(over)
		if !ok {
			lacking = append(lacking, i)
			continue
		}
		key := place{value: value}
		if over == Zone {
			key.region = c.Site.Domain.Region
		}
		if _, seen := groupOf[key]; !seen {
			groupOf[key], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[key]] = append(groups[groupOf[key]], i)
	}

	placed := make([]int, len(candidates))
	for _, tier := range [...][][]int{groups, {lacking}} {
		totals, members := make([]bin, len(tier)), make([][]bin, len(tier))
		for g, group := range tier {
			for _, i := range group {
				b := bin{max(candidates[i].Running, 0), max(candidates[i].Room, 0)}
				totals[g] = bin{cappedSum(totals[g].held, b.held), cappedSum(totals[g].room, b.room)}
				members[g] = append(members[g], b)
			}
		}
		for g, share := range level(n, totals) {
			n -= share
			for j, count := range level(share, members[g]) {
				placed[tier[g][j]] = count
			}
		}
	}
	return placed
}

// SpreadLocalFirst is like [Spread], but uses sites that are remote from local only for the tasks that fit nowhere else.
func SpreadLocalFirst(n int, over Subject, local Domain, candidates []Candidate) []int {
	placed := make([]int, len(candidates))
	for _, remote := range [...]bool{false, true} {
		round := slices.Clone(candidates)
		for i := range round {
			round[i].Running = cappedSum(max(round[i].Running, 0), placed[i])
			if round[i].Site.Domain.RemoteFrom(local) != remote {
				round[i].Room = 0
			}
		}
		for i, count := range Spread(n, over, round) {
			placed[i] += count
			n -= count
		}
	}
	return placed
}

// PreferLocal returns a copy of items, such as offers, with those that are remote from local moved to the end.
func PreferLocal[T any](local Domain, items []T, domainOf func(T) Domain) []T {
	var near, far []T
	for _, item := range items {
		if domainOf(item).RemoteFrom(local) {
			far = append(far, item)
		} else {
			near = append(near, item)
		}
	}
	return append(near, far...)
}

type bin struct{ held, room int }

// upTo returns what the bin takes to be filled to a height.
func (b bin) upTo(height uint) int {
	return int(min(height-min(height, uint(b.held)), uint(b.room)))
}

// level returns what each bin gets if n items go one by one to the first of the emptiest
// bins with room. It searches for the height that they reach, so its time hardly depends on n.
func level(n int, bins []bin) []int {
	shares := make([]int, len(bins))
	if n <= 0 {
		return shares
	}
	// Find the greatest height that takes fewer than n items, one bit at a time.
	var height uint
	for bit := uint(math.MaxInt) + 1; bit > 0; bit >>= 1 {
		taken := 0
		for _, b := range bins {
			taken = cappedSum(taken, b.upTo(height|bit))
		}
		if taken < n {
			height |= bit
		}
	}
	for i, b := range bins {
		shares[i] = b.upTo(height)
		n -= shares[i]
	}
	for i, b := range bins {
		if n > 0 && b.upTo(height+1) > shares[i] {
			shares[i]++
			n--
		}
	}
	return shares
}

func cappedSum(a, b int) int { return a + min(b, math.MaxInt-a) }
