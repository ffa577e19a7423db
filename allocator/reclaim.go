package allocator

import (
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/resources"
)

// farBelow is the part of its fair share under which a role may take resources back.
const farBelow = 0.5

// maxReclaimCount is the most tasks in one Reclaim, each of which takes a look at every agent.
const maxReclaimCount = 1000

// Reclaim asks for resources to be taken back for a role. It is also the event of [Allocator.Reclaim].
type Reclaim struct {
	// Role is the role to serve. If it is empty, it is the first in fair order that can be helped.
	Role string
	// Shape, if set, is a task that must then fit on one agent. Without it, a role whose listeners
	// all work on request gets room for the oldest request of the first. Any other gets what it lacks of
	// its guarantee or fair share in any pieces, and of every name whether it uses that or not.
	Shape resources.Quantities
	// Count is the number of such tasks, at most 1,000. Zero means one.
	Count int
	// DryRun only returns the plan.
	DryRun bool
}

// ReclaimPlan says what has to end for a role to get its due. It is empty if nothing has to, or nothing may.
type ReclaimPlan struct {
	Role string
	// Victims are the allocations for the host to end and release, by id.
	Victims []Allocation
	// Rescinded are offers that were in the way.
	Rescinded []OfferID
	// Room is what is kept for the role on each agent as it comes free, for [Config.HoldTimeout].
	Room map[AgentID]resources.Quantities
}

// Reclaim names allocations to end for a listening role that is short of its guarantee, or
// has less than half its fair share, and cannot get that from what is free. It ends none: the
// host decides. Victims also go to [Config.OnRecall], and what they free is held for the role.
// While that lasts, another Reclaim for the role returns what is left of the same plan.
//
// Offers go before any allocation. Then come revocable allocations, then those of the roles
// furthest above their entitlement, lowest priority and youngest first, and none that the
// plan could do without. A group goes whole or not at all, and nothing protected goes. No
// victim's role falls below its guarantee; nor, for the sake of fair share, below the role
// that it yields to, so that it cannot take the resources back.
func (a *Allocator) Reclaim(reclaim Reclaim) (ReclaimPlan, error) {
	return commitFor(a, reclaim, Reclaim.run)
}

func (e Reclaim) apply(s *state) error {
	_, err := e.run(s)
	return err
}

func (e Reclaim) validate() error {
	if err := checkQuantities(e.Shape); err != nil {
		return invalid("shape", err)
	}
	if e.Count < 0 || e.Count > maxReclaimCount {
		return invalidf("reclaim", "a count of %d is not from 0 to %d", e.Count, maxReclaimCount)
	}
	if e.Role != "" {
		return checkRole(e.Role)
	}
	return nil
}

func (e Reclaim) run(s *state) (ReclaimPlan, error) {
	if err := e.validate(); err != nil || !s.mayGrant() {
		return ReclaimPlan{}, err
	}
	s.settleFor(s.order, nil, 0)
	shares := fairShares{}
	for group := range s.order.Groups(fair.Any) {
		r := group.Value.role
		if e.Role != "" && e.Role != r.name {
			continue
		}
		if i := slices.IndexFunc(s.holds.all, func(h *hold) bool { return h.line == nil && h.role == r }); i >= 0 {
			if e.Role != "" {
				return s.holds.all[i].plan(), nil
			}
			continue
		}
		t := &takeback{state: s, role: r, shares: shares, room: map[*agent]resources.Quantities{}, moved: map[*node]resources.Quantities{}}
		if t.search(e); len(t.chosen) > 0 {
			return t.carryOut(e), nil
		}
	}
	return ReclaimPlan{Role: e.Role}, nil
}

// plan returns what is left of a Reclaim's plan.
func (h *hold) plan() ReclaimPlan {
	plan := ReclaimPlan{Role: h.role.name, Room: map[AgentID]resources.Quantities{}}
	var victims []*allocation
	for _, ag := range h.agents {
		plan.Room[ag.id] = ag.held.keep
		victims = append(victims, slices.DeleteFunc(collect(&ag.allocations), func(al *allocation) bool { return !al.recalled })...)
	}
	plan.Victims = mapped(sortByID(append(victims, restOfGroups(victims)...)), (*allocation).public)
	return plan
}

// search chooses victims, and leaves the books as it found them.
func (t *takeback) search(e Reclaim) {
	t.available = t.ledger.Available()
	defer t.undoAll()
	shape, tasks, gang := e.Shape, max(e.Count, 1), false
	switch seats := t.seats(); {
	case !shape.IsEmpty():
		tasks -= t.tasksOnOffer(shape)
	case slices.ContainsFunc(seats, func(st *seat) bool { return !st.onRequest }):
		t.searchAnywhere()
		return
	default: // pieces that fit no request would be taken back again and again
		oldest := seats[0].queue.lines[0]
		shape, tasks, gang = oldest.first().Shape, min(oldest.waiting(), maxReclaimCount), oldest.isGang()
	}
	for tasks > 0 && t.searchForTask(shape) {
		tasks--
	}
	for gang && tasks > 0 && len(t.chosen) > 0 {
		t.spare(t.chosen[len(t.chosen)-1])
	}
}

// isFarBelow reports whether the role's own frameworks have so little that they may take back for fair share.
func (t *takeback) isFarBelow() bool {
	return t.role.group.Held().DominantShare(t.order.Total()) < farBelow*t.shares.ofGroup(t.state, t.role)
}

// lack returns how much of want the role could not be given now.
func (t *takeback) lack(want resources.Quantities) resources.Quantities {
	return want.Sub(t.budget(t.role, guaranteePass, true).Amount)
}

// searchAnywhere serves the guarantee, or else the fair share, from victims on any agents.
func (t *takeback) searchAnywhere() {
	want := t.role.account.Unmet()
	if t.forGuarantee = !t.lack(want).IsEmpty(); !t.forGuarantee {
		// A role that is turning offers down has no use for more of no particular shape.
		if !t.isFarBelow() || slices.ContainsFunc(t.seats(), (*seat).hasFilters) {
			return
		}
		want = t.role.account.Room().Clamp(fractionOf(t.order.Total(), t.shares.ofGroup(t.state, t.role)).Sub(t.role.group.Held()))
	}
	before := t.lack(want)
	if before.IsEmpty() {
		return
	}
	agents := slices.DeleteFunc(t.sortedAgents(), func(ag *agent) bool { return t.seatFor(ag) == nil })
	t.choose(t.victimsOn(agents...), func() resources.Quantities { return t.lack(want) })
	gained := before.Sub(t.lack(want))
	for _, v := range t.chosen {
		for _, h := range v.holdings {
			if keep := h.booked().PlainQuantities().Min(gained); !keep.IsEmpty() && t.seatFor(h.agent) != nil {
				t.room[h.agent], gained = t.room[h.agent].Add(keep), gained.Sub(keep)
			}
		}
	}
}

func (st *seat) hasFilters() bool {
	return slices.ContainsFunc(collect(&st.refusals), func(r *refusal) bool { return !r.isTurn })
}

func fractionOf(q resources.Quantities, fraction float64) (part resources.Quantities) {
	for name, amount := range q.All() {
		part = part.With(name, min(resources.Scalar(math.Min(math.Round(float64(amount)*fraction), 1<<62)), amount))
	}
	return part
}

// tasksOnOffer counts the tasks that fit in what the role has on offer already.
func (t *takeback) tasksOnOffer(shape resources.Quantities) (tasks int) {
	for _, st := range t.seats() {
		for o := range st.offers.All() {
			left := o.resources.Firm()
			for picked, fits := left.Pick(shape); fits && tasks < maxReclaimCount; picked, fits = left.Pick(shape) {
				left, tasks = left.Sub(picked), tasks+1
			}
		}
	}
	return tasks
}

// searchForTask makes room for one more task where that costs least, and reports whether it could.
func (t *takeback) searchForTask(shape resources.Quantities) bool {
	unmet := t.role.account.Unmet()
	guaranteed := shape.Min(unmet.Times(math.MaxInt)) // the shape, in the names that are unmet
	t.forGuarantee, t.shape = !guaranteed.IsEmpty() && unmet.Contains(guaranteed), shape
	if !t.forGuarantee && !t.isFarBelow() {
		return false
	}
	var best []*victim
	var bestAgent *agent
	for _, ag := range t.sortedAgents() {
		victims, fits := t.tryOn(ag)
		if fits && (bestAgent == nil || cheaper(victims, best)) {
			if best, bestAgent = victims, ag; len(victims) == 0 {
				break
			}
		}
	}
	if bestAgent == nil {
		return false
	}
	for _, v := range best {
		t.take(v)
	}
	picked, _ := t.roomOn(bestAgent).Pick(shape)
	t.settle(bestAgent, picked)
	return true
}

// tryOn returns the victims that would make room for the task on ag.
func (t *takeback) tryOn(ag *agent) (victims []*victim, fits bool) {
	st := t.seatFor(ag)
	if st == nil || !t.usable(st, ag, ag.total.Firm()).Counts().Contains(t.shape) {
		return nil, false
	}
	lack := func() resources.Quantities {
		room := t.roomOn(ag)
		if picked, fits := room.Pick(t.shape); fits {
			return t.lack(picked.PlainQuantities())
		}
		if short := t.shape.Sub(room.Counts()); !short.IsEmpty() {
			return short.Add(t.shape) // more than any lack of budget, which comes after
		}
		return t.shape
	}
	first := len(t.chosen)
	t.choose(t.victimsOn(ag), lack)
	victims, fits = slices.Clone(t.chosen[first:]), lack().IsEmpty()
	for _, v := range victims {
		t.spare(v)
	}
	return victims, fits
}

// carryOut rescinds, recalls and holds as the search has decided, unless this is a dry run.
func (t *takeback) carryOut(e Reclaim) ReclaimPlan {
	plan := ReclaimPlan{Role: t.role.name, Room: map[AgentID]resources.Quantities{}}
	var offers []*offer
	var allocations []*allocation
	for _, v := range t.chosen {
		if allocations = append(allocations, v.allocations...); v.offer != nil {
			offers, plan.Rescinded = append(offers, v.offer), append(plan.Rescinded, v.offer.id)
		}
	}
	slices.Sort(plan.Rescinded)
	plan.Victims = mapped(sortByID(allocations), (*allocation).public)
	for ag, room := range t.room {
		plan.Room[ag.id] = room
	}
	if e.DryRun {
		return plan
	}
	if len(t.room) > 0 {
		h := t.openHold(t.role, nil, later(t.now, t.config.HoldTimeout))
		h.whole = !t.shape.IsEmpty()
		for _, id := range sortedKeys(plan.Room) {
			ag := t.agents.Get(id)
			t.endHoldOn(ag) // a request's
			t.keep(h, ag, plan.Room[id])
			t.wakeAgent(ag)
		}
	}
	t.rescindAll(offers, Reclaimed)
	t.recallAll(allocations, Reclaimed)
	return plan
}
