package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
)

// This file says who goes first, among those who may go. Priorities count only within a scope, so it is no
// order of all victims: each scope puts forward its own first, and those are compared.

// ranking is who goes first for some tasks of a role.
type ranking struct {
	cluster  *Cluster
	claimant *Role
	// size is the dominant share of the tasks.
	size float64
}

// excess returns how far a role's own frameworks are above their entitlement: the larger of due and guarantee.
func (c *Cluster) excess(r *Role) float64 {
	if !r.hasExcess {
		entitlement := max(r.Due, r.Account.Quota().Guarantees.DominantShare(c.Total))
		r.excess, r.hasExcess = r.OwnHeld.DominantShare(c.Total)-entitlement, true
	}
	return r.excess
}

// excessOfScope is excess for all of a role's scope.
func (c *Cluster) excessOfScope(r *Role) float64 {
	root := r.Scope.Root
	if root == nil {
		return c.excess(r)
	}
	return root.Held.DominantShare(c.Total) - max(r.Scope.Due, root.Account.Quota().Guarantees.DominantShare(c.Total))
}

// farMore is how many times as large as the tasks in hand a loss is, from which it counts as far more than they need.
const farMore = 8

// waste returns how many times over a loss of that size is far more than is needed.
func (rk *ranking) waste(size float64) (times int) {
	for size *= 1 + rounding; rk.size > 0 && size >= rk.size*farMore; size /= farMore {
		times++
	}
	return times
}

// byRank compares two losses as far as tier, scope, priority, waste and guarantee decide it.
// Each is a victim, with the size of all that goes with it.
func (rk *ranking) byRank(a *Victim, aSize float64, b *Victim, bSize float64) int {
	own := rk.claimant.Scope
	if order := cmp.Or(cmp.Compare(a.Tier, b.Tier), falseFirst(a.scope() == own, b.scope() == own)); order != 0 {
		return order
	}
	byWaste := cmp.Compare(rk.waste(aSize), rk.waste(bSize))
	var order int
	switch byPriority := cmp.Compare(a.Priority, b.Priority); {
	case a.role() == b.role():
		order = cmp.Or(byPriority, bySpareness(a, b), byWaste)
	case a.scope() == b.scope():
		order = cmp.Or(byPriority, byWaste, rk.cluster.byExcess(a, b), bySpareness(a, b))
	default:
		order = cmp.Or(byWaste, rk.cluster.byExcessOfScope(a, b), bySpareness(a, b))
	}
	if order != 0 {
		return order
	}
	return falseFirst(rk.straddles(a), rk.straddles(b))
}

func (c *Cluster) byExcess(a, b *Victim) int {
	return cmp.Compare(c.excess(b.role()), c.excess(a.role()))
}

func (c *Cluster) byExcessOfScope(a, b *Victim) int {
	return cmp.Compare(c.excessOfScope(b.role()), c.excessOfScope(a.role()))
}

// bySpareness puts first a task of an elastic gang, as the gang goes on running.
func bySpareness(a, b *Victim) int { return falseFirst(a.Gang == nil, b.Gang == nil) }

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return +1
}

// straddles leaves out the guarantees that the claimant shares, as what it takes stays within those.
func (rk *ranking) straddles(v *Victim) bool {
	if common := rk.claimant.commonWith(v.role()); common != v.role().Parent {
		return v.Stakes[0].straddlesBelow(common)
	}
	return v.straddlesOwn()
}

// straddlesOwn is asked in each comparison of a sort, so it is remembered until the role's holdings change.
func (v *Victim) straddlesOwn() bool {
	if r := v.role(); v.straddlesAsOf != r.changes+1 {
		v.straddlesAsOf, v.isStraddling = r.changes+1, v.Stakes[0].straddlesBelow(r.Parent)
	}
	return v.isStraddling
}

// straddlesBelow reports whether its role, or an ancestor below stop, would fall below its guarantee without it.
func (stake *Stake) straddlesBelow(stop *Role) bool {
	for r := stake.Role; r != stop; r = r.Parent {
		guarantees := r.Account.Quota().Guarantees
		if guarantees.IsEmpty() {
			continue
		}
		unmetWithout := guarantees.Add(stake.Charge).Sub(r.Account.AllCharged()).Min(guarantees)
		if amounts.Overlap(stake.Charge, unmetWithout) {
			return true
		}
	}
	return false
}

// byAge puts first those that lose least work, then the youngest, and among equals those with the
// largest tasks, which makes for fewer.
func byAge(a, b *Victim) int {
	if a.Work != b.Work {
		return cmp.Compare(a.Work, b.Work)
	}
	if a.Start != b.Start {
		return cmp.Compare(b.Start, a.Start)
	}
	perTask := func(v *Victim) float64 { return v.Size / float64(max(v.Tasks, 1)) }
	return cmp.Or(cmp.Compare(perTask(b), perTask(a)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Tasks, b.Tasks))
}

// compare is an order of one scope's victims, or of one from each scope. It changes as roles lose some.
func (rk *ranking) compare(a, b *Victim) int {
	if order := falseFirst(a.breaksBudget(), b.breaksBudget()); order != 0 {
		return order
	}
	if order := rk.byRank(a, a.Size, b, b.Size); order != 0 {
		return order
	}
	return byAge(a, b)
}

// lineUp has some victims by scope. Each scope's are in the order that holds as the first is taken.
type lineUp [][]*Victim

func (rk *ranking) lineUp(victims []*Victim) (line lineUp) {
	for _, v := range victims {
		i := slices.IndexFunc(line, func(own []*Victim) bool { return own[0].scope() == v.scope() })
		if i < 0 {
			i = len(line)
			line = append(line, nil)
		}
		line[i] = append(line[i], v)
	}
	for _, own := range line {
		if len(own) > reordered {
			slices.SortFunc(own, rk.compare)
		}
	}
	return line
}

// reordered is how many of a scope's victims are compared anew for each that is taken, as roles near their guarantees.
const reordered = 12

// takeFirst takes out the victim that goes before the others.
func (rk *ranking) takeFirst(line *lineUp) *Victim {
	var first *Victim
	var scope int
	for i, own := range *line {
		v := slices.MinFunc(own[:min(len(own), reordered)], rk.compare)
		if v.breaksBudget() {
			v = slices.MinFunc(own, rk.compare) // it may have been within its budget when they were lined up
		}
		if first == nil || rk.compare(v, first) < 0 {
			first, scope = v, i
		}
	}
	own := (*line)[scope]
	own[slices.Index(own, first)] = own[0]
	(*line)[scope] = own[1:]
	if len(own) == 1 {
		*line = slices.Delete(*line, scope, scope+1)
	}
	return first
}

// rough is an order of all victims, for any search. Within a scope it goes by priority.
func (c *Cluster) rough(a, b *Victim) int {
	if a.Tier != b.Tier {
		return cmp.Compare(a.Tier, b.Tier)
	}
	var order int
	if a.scope() != b.scope() {
		order = c.byExcessOfScope(a, b)
	}
	order = cmp.Or(order, cmp.Compare(a.aboveLowest(), b.aboveLowest()))
	if order == 0 && a.role() != b.role() {
		order = c.byExcess(a, b)
	}
	if order = cmp.Or(order, bySpareness(a, b)); order != 0 {
		return order
	}
	return cmp.Or(falseFirst(a.straddlesOwn(), b.straddlesOwn()), byAge(a, b))
}

// aboveLowest returns how far a victim's priority is above the lowest of its scope.
func (v *Victim) aboveLowest() uint {
	if !v.isRunning() {
		return 0
	}
	return uint(v.Priority) - uint(v.scope().lowest)
}

// inOrder returns a role's victims, by [Cluster.rough].
func (c *Cluster) inOrder(r *Role) []*Victim {
	if !r.isSorted {
		slices.SortFunc(r.victims, c.rough)
		r.isSorted = true
	}
	return r.victims
}

func (c *Cluster) largestFirst(r *Role) []*Victim {
	return slices.SortedStableFunc(slices.Values(c.inOrder(r)), func(a, b *Victim) int {
		return cmp.Compare(b.Size, a.Size)
	})
}

// sort puts the agents in order of their cheapest victims, so that a search need look only at the first few.
func (c *Cluster) sort() {
	if c.isSorted {
		return
	}
	c.isSorted = true
	c.sorts++
	c.withRoom = c.withRoom[:0]
	c.Steps += len(c.Agents)
	for _, ag := range c.Agents {
		ag.least = ag.Free.Counts()
		if !ag.least.IsEmpty() {
			c.withRoom = append(c.withRoom, ag)
		}
		ag.most = ag.least
		for _, p := range ag.plots {
			if len(p.victim.members) == 0 {
				ag.most = ag.most.Add(p.counts)
			}
			if ag.cheapest == nil || c.rough(p.victim, ag.cheapest) < 0 {
				ag.cheapest = p.victim
			}
		}
	}
	slices.SortFunc(c.Agents, func(a, b *Agent) int {
		if a.cheapest == nil || b.cheapest == nil || a.cheapest == b.cheapest {
			return cmp.Or(falseFirst(a.cheapest != nil, b.cheapest != nil), cmp.Compare(a.Number, b.Number))
		}
		return cmp.Or(c.rough(a.cheapest, b.cheapest), cmp.Compare(a.Number, b.Number))
	})
}
