// Package preempt decides who must go so that a request can start. It is the one place that says who may take
// from whom. One plan may rest on several [Grounds], and each victim is told the one that it goes on.
//
// It searches a [Cluster]: a copy of who holds what, made for the purpose. Quota is tried
// out on the real ledger, in a trial that the caller rolls back. A booking needs no ground, and has [VictimsFor].
package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Cluster is what a search looks at. It stands as it will be once all that is leaving has
// left, and all earlier plans are served. Each plan that a search makes is applied to it.
type Cluster struct {
	// Total is what shares are fractions of.
	Total resources.Quantities
	// Idle is what is free and kept by no plan.
	// It is left empty if only roles above their due are to yield for fair share.
	Idle   resources.Quantities
	Trial  *ledger.Trial
	Agents []*Agent
	// Unlisted has the roles with tasks that have yet to be added as victims, and List adds those of one. Most roles
	// owe a claimant nothing, so a search asks only for those that it could take from.
	Unlisted []*Role
	List     func(*Role)
	// IsEarly is set whenever a victim is ruled out only because a wait has not cost enough yet.
	IsEarly bool
	// Steps grows with the work that searches do, by about one for each victim that is looked at.
	Steps int
	// HurriesAt, if above zero, is the count of steps from which searches take the first way that
	// they find, and make no second tries.
	HurriesAt int

	isSorted bool
	withRoom []*Agent // on which anything is free
	byRole   []*Role  // those with victims
	sorts    int      // so far
	gone     int      // victims
	// countLoss, if set, tells the rules of the search in hand that a victim has gone (+1) or come back (-1).
	countLoss func(v *Victim, change int)
}

// Role is a node of the role tree.
type Role struct {
	Name        string
	Parent      *Role
	Scope       *Scope
	Account     *ledger.Account
	Weight      float64
	HasChildren bool
	// Held counts toward the share of the role with its descendants, and OwnHeld toward that of its own frameworks.
	Held, OwnHeld resources.Quantities
	// Due is the dominant share that its own frameworks are due.
	Due float64
	// HasClaim reports whether a request of its own waits, and is within a guarantee below stop, which may be nil.
	HasClaim func(stop *ledger.Account) bool

	// changes counts those to Held. Each also clears hasExcess.
	changes   int
	excess    float64
	hasExcess bool

	// planned is the part of its charges, with its descendants', that is for tasks which plans have yet to start.
	planned  resources.Quantities
	victims  []*Victim
	isSorted bool    // says that victims is
	yielded  []rival // those that it has taken from for fair share
}

// Agent is an active agent.
type Agent struct {
	// Number is for the caller to know it by. Ties go by it.
	Number int
	// Free includes what the victims of earlier plans free. Promised is what those plans take.
	Free     resources.Resources
	Promised place.Kept
	// Short is what is held beyond its total.
	Short resources.Resources

	plots []plot
	freed resources.Resources // by the plots that are counted
	taken resources.Resources // by the tasks of this search's plans
	// These are set by Cluster.sort: what is free if none of its victims goes and if all do, and the first of those.
	least, most resources.Quantities
	cheapest    *Victim
}

// plot is what a victim frees on one agent.
type plot struct {
	victim    *Victim
	frees     resources.Resources
	counts    resources.Quantities
	isCounted bool // in Agent.freed
}

// Add makes a victim one to choose from.
func (c *Cluster) Add(v *Victim) {
	r := v.role()
	if len(r.victims) == 0 {
		c.byRole = append(c.byRole, r)
	}
	r.victims = append(r.victims, v)
	r.isSorted, c.isSorted = false, false
	if v.isRunning() {
		r.Scope.notePriority(v.Priority)
	}
}

// IsHurried reports whether that count has been reached.
func (c *Cluster) IsHurried() bool { return 0 < c.HurriesAt && c.HurriesAt < c.Steps }

// listIf has the victims of some roles added.
func (c *Cluster) listIf(isWanted func(*Role) bool) {
	c.Unlisted = slices.DeleteFunc(c.Unlisted, func(r *Role) bool {
		if !isWanted(r) {
			return false
		}
		c.List(r)
		return true
	})
	c.sort()
}

// ListAll has those of all roles added.
func (c *Cluster) ListAll() { c.listIf(func(*Role) bool { return true }) }

// Lose takes a stake off the shares and the ledger.
func (c *Cluster) Lose(stake *Stake) {
	stake.changeLedger(c.Trial.Free)
	stake.Role.changeHeld(resources.Quantities.Sub, stake.Counted)
}

// Plan is Gain for tasks that have yet to start. They are no reason for their role to lose others.
func (c *Cluster) Plan(stake *Stake) {
	c.Gain(stake)
	for r := stake.Role; r != nil; r = r.Parent {
		r.planned = r.planned.Add(stake.Charge)
	}
}

// unplan undoes Plan.
func (c *Cluster) unplan(stake *Stake) {
	c.Lose(stake)
	for r := stake.Role; r != nil; r = r.Parent {
		r.planned = r.planned.Sub(stake.Charge)
	}
}

// Gain adds a stake to the shares and the ledger.
func (c *Cluster) Gain(stake *Stake) {
	stake.changeLedger(c.Trial.Take)
	stake.Role.changeHeld(resources.Quantities.Add, stake.Counted)
}

func (r *Role) changeHeld(change func(held, by resources.Quantities) resources.Quantities, by resources.Quantities) {
	r.OwnHeld = change(r.OwnHeld, by)
	for ; r != nil; r = r.Parent {
		r.Held = change(r.Held, by)
		r.changes++
		r.hasExcess = false
	}
}

// take counts a victim as gone.
func (c *Cluster) take(v *Victim) {
	c.gone++
	c.shift(v, c.Lose, +1)
	v.isTaken = true
	if v.Gang != nil {
		*v.spares--
	}
}

// spare undoes take.
func (c *Cluster) spare(v *Victim) {
	c.gone--
	v.isTaken = false
	c.shift(v, c.Gain, -1)
	if v.Gang != nil {
		*v.spares++
	}
}

// shift books all that goes (+1) or comes back (-1) with a victim that is not taken.
// A task may have gone already, with its gang or alone.
func (c *Cluster) shift(v *Victim, book func(*Stake), change int) {
	for _, task := range v.members {
		c.shift(task, book, change)
	}
	if v.Tier == Leaving || len(v.members) > 0 || v.isGone() {
		return
	}
	for i := range v.Stakes {
		book(&v.Stakes[i])
	}
	v.countAway(change)
	if c.countLoss != nil {
		c.countLoss(v, change)
	}
}

// room returns what will be free on the agent, given the victims so far and one more, which may be nil.
// It sums only the plots that have changed since it was last asked.
func (ag *Agent) room(also *Victim) resources.Resources {
	for i := range ag.plots {
		p := &ag.plots[i]
		goesToo := also != nil && (p.victim == also || p.victim.Gang == also)
		goes := len(p.victim.members) == 0 && (goesToo || p.victim.isGone())
		if goes != p.isCounted {
			ag.recount(p)
		}
	}
	return ag.Promised.Leaves(ag.Free.Add(ag.freed).Sub(ag.Short).Sub(ag.taken))
}

// recount adds a plot to what is freed, or takes it out again.
func (ag *Agent) recount(p *plot) {
	p.isCounted = !p.isCounted
	if p.isCounted {
		ag.freed = ag.freed.Add(p.frees)
		return
	}
	ag.freed = ag.freed.Sub(p.frees)
	if !p.frees.Has(items.HasMembers) {
		return
	}
	// An agent may have reported two tasks with the same port.
	for i := range ag.plots {
		if other := &ag.plots[i]; other.isCounted {
			ag.freed = ag.freed.Add(other.frees.Filter(items.HasMembers))
		}
	}
}

// HasRoomBeside reports whether a shape may fit in what is free on an agent other than the first of a victim's.
func (c *Cluster) HasRoomBeside(v *Victim, shape resources.Quantities) bool {
	c.sort()
	c.Steps += len(c.withRoom)
	var first *Agent // it has none if its agents are not active
	if len(v.agents) > 0 {
		first = v.agents[0]
	}
	return slices.ContainsFunc(c.withRoom, func(ag *Agent) bool { return ag != first && ag.least.Contains(shape) })
}
