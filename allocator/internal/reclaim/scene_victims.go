package reclaim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// This file shows a scene's offers and allocations to package preempt, as victims.
// It says what each is, and not who may take it.

// These are how many steps it counts as to copy a holding, and to pass one by.
const (
	stepsToCopy = 25
	stepsToPass = 6
)

func (sc *scene) addVictimsOn(ag *books.Agent) {
	isPromised := func(placed books.Placement) bool {
		return placed.IsBought || sc.plans.Calendar.OfPlacement(ag, &placed) != nil
	}
	for o := range ag.Offers() {
		if !slices.ContainsFunc(o.Placements(), isPromised) && (sc.owner == nil || o.MayBeRecalled()) {
			sc.addOffer(o)
		}
	}
	var tasks []*books.Allocation
	for al := range ag.Allocations() {
		switch {
		case sc.leavesOut(al):
		case sc.isAutomatic && yieldsOnlyWithItsRole(al):
			sc.putOff(al)
		default:
			tasks = append(tasks, al)
		}
	}
	sc.addEach(tasks)
}

// yieldsOnlyWithItsRole is false for a task that a search may want, whatever the standing of its role.
func yieldsOnlyWithItsRole(al *books.Allocation) bool {
	isTroubled := al.Recalled() != 0 || al.IsHung()
	isLent := al.Loan() != nil || al.Run().GuestOf > 0 || al.Resources().Has(resources.Resource.IsRevocable)
	return !isTroubled && !isLent
}

func (sc *scene) putOff(al *books.Allocation) {
	r := al.Seat.Role
	if len(sc.unlisted[r]) == 0 {
		sc.Unlisted = append(sc.Unlisted, sc.role(r))
	}
	sc.unlisted[r] = append(sc.unlisted[r], al)
	sc.noteBudget(al)
	sc.Steps += stepsToPass
}

// list adds the tasks of a role that have been put off.
func (sc *scene) list(r *preempt.Role) { sc.addEach(sc.unlisted[sc.books.Roles.Get(r.Name)]) }

func (sc *scene) addEach(tasks []*books.Allocation) {
	for _, al := range books.SortByID(tasks) {
		// One that has been recalled goes alone. So does a loan, if the rest of its group is protected.
		if g := al.Group(); g == nil || al.Recalled() != 0 || al.MustStay() {
			sc.addAlone(al)
		} else if _, isAdded := sc.groups[g]; !isAdded {
			sc.groups[g] = sc.addGroup(g)
			if sc.isAboutToGrow(al) {
				sc.aboutToGrow[g] = true
			}
		}
	}
}

// leavesOut reports whether no search in the scene could take an allocation.
func (sc *scene) leavesOut(al *books.Allocation) bool {
	switch {
	case al.IsAwaited():
		return true // its room counts as free
	case al.IsLeaving():
		return false
	case sc.plans.Calendar.OfTask(al) != nil:
		return true // its room was promised
	case al.IsBeyondReminding() && sc.isAutomatic:
		return true // it has hung, and asking again would tell the host nothing new
	case sc.owner != nil:
		return !al.BorrowsFrom(sc.owner.Role)
	}
	return al.MustStay() && !al.MayBeRecalled()
}

// addGroup adds a group as one victim, with the age of its oldest task, and returns that.
// Those that have hung are no part of what goes on, so it is nil if all have.
//
// If it has tasks to spare, each is a victim too.
// It then goes whole only once all have aged, as shrinking may do by then.
func (sc *scene) addGroup(g *books.Group) (whole *preempt.Victim) {
	var members, hung []*books.Allocation
	for al := range g.Members() {
		if al.Recalled() == 0 && al.IsHung() {
			hung = append(hung, al)
		} else if al.Recalled() == 0 {
			members = append(members, al)
		}
	}
	if spares, hasAny := sparesOf(members, g.Minimums()); hasAny {
		whole = sc.addTasks(members, slices.MaxFunc(members, byStart).Start())
		for _, al := range members {
			whole.Include(sc.addAlone(al), spares[al.Terms().Part])
		}
	} else if len(members) > 0 {
		whole = sc.addTogether(members)
	}
	if len(hung) > 0 {
		sc.addTogether(hung)
	}
	return whole
}

func byStart(a, b *books.Allocation) int { return cmp.Compare(a.Start(), b.Start()) }

// endsGangOf reports whether a request would add to a gang that goes for another. Nobody is to be evicted for it then.
func (sc *scene) endsGangOf(r *job.Request) bool {
	if sc == nil || !r.AddsToGang() {
		return false
	}
	whole := sc.groups[r.Seat.Framework.Group(r.ID)]
	return whole != nil && whole.IsTaken()
}

// sparesOf returns how many tasks each part of a group has above its minimum. Those are nil if it needs all.
func sparesOf(members []*books.Allocation, minimums map[string]int) (spares map[string]*int, hasAny bool) {
	if minimums == nil {
		return nil, false
	}
	spares = map[string]*int{}
	for part, least := range minimums {
		spares[part] = new(-least)
	}
	for _, al := range members {
		count := spares[al.Terms().Part]
		*count++
		hasAny = hasAny || *count > 0
	}
	return spares, hasAny
}

func (sc *scene) addAlone(al *books.Allocation) *preempt.Victim {
	return sc.addTogether([]*books.Allocation{al})
}

func (sc *scene) addTogether(tasks []*books.Allocation) *preempt.Victim {
	v := sc.addTasks(tasks, slices.MinFunc(tasks, byStart).Start())
	sc.noteReplicas(v)
	return v
}

func (sc *scene) noteReplicas(v *preempt.Victim) {
	for _, al := range sc.victims[v.Number].allocations {
		if set := sc.requests.Sets.Of(al); set != nil && !al.IsLeaving() {
			task := place.Replica{Part: al.Terms().Part, Host: al.Agent.AsHost()}
			sc.replicas[set] = append(sc.replicas[set], preempt.Replica{Victim: v, Replica: task})
		}
	}
}

// addTasks adds allocations as one victim that has run since it began. It sorts them, dearest first.
func (sc *scene) addTasks(tasks []*books.Allocation, began time.Duration) *preempt.Victim {
	slices.SortFunc(tasks, func(a, b *books.Allocation) int { return books.CheapestFirst(b, a) })
	now, minRunTime, dearest := sc.books.Now(), sc.books.Settings.MinRunTime, tasks[0]
	v := &preempt.Victim{Name: dearest.ID, Priority: dearest.Terms().Priority, Tasks: len(tasks)}
	v.Start = now - dearest.TimeAtStake()
	v.Tier = tierOf(tasks)
	v.IsProtected = dearest.MustStay()
	v.IsYoung = began > now-minRunTime && minRunTime > 0
	for _, al := range tasks {
		sc.include(v, al.Charged())
		sc.countAgainstBudget(v, al)
		v.IsRecallable = v.IsRecallable || al.MayBeRecalled()
	}
	progress, size := sc.progressOf(tasks)
	v.Size = size
	if sc.isAutomatic && v.Tier != preempt.Leaving {
		v.Progress, v.Work = progress, progress.Loss
	}
	if costOf := sc.planner.Policy.VictimCost; costOf != nil && v.Tier != preempt.Leaving {
		v.Work = max(costOf(tasks, v.Work), 0)
	}
	agedAt := deadline.After(began, minRunTime)
	if v.IsYoung {
		sc.firstAgedAt = min(sc.firstAgedAt, agedAt)
	}
	sc.hasHung = sc.hasHung || v.Tier == preempt.Hung
	sc.add(v, victim{allocations: tasks, agedAt: agedAt})
	return v
}

func tierOf(tasks []*books.Allocation) preempt.Tier {
	isRevocable := func(al *books.Allocation) bool { return al.Used().Has(resources.Resource.IsRevocable) }
	switch {
	case tasks[0].IsLeaving():
		return preempt.Leaving
	case slices.ContainsFunc(tasks, (*books.Allocation).IsHung):
		return preempt.Hung
	case slices.ContainsFunc(tasks, isRevocable):
		return preempt.Revocable
	}
	return preempt.Firm
}

func (sc *scene) addOffer(o *books.Offer) {
	// Its id stands for its start, so that the newest go first.
	v := &preempt.Victim{Tier: preempt.Offered, Start: time.Duration(o.ID), Name: fmt.Sprint(o.ID)}
	v.IsRecallable, v.Priority = o.MayBeRecalled(), priorityOf(o)
	sc.include(v, o.Charged())
	sc.add(v, victim{offer: o})
}

// priorityOf returns the highest with which an offer's tasks stood in line.
func priorityOf(o *books.Offer) (highest int) {
	for i := range o.Placements() {
		if priority := job.Of(&o.Placements()[i]).PriorityInLine(); i == 0 || priority > highest {
			highest = priority
		}
	}
	return highest
}

func (sc *scene) add(copied *preempt.Victim, v victim) {
	copied.Number = len(sc.victims)
	sc.victims = append(sc.victims, v)
	sc.Add(copied)
}

// include adds a holding to a victim.
func (sc *scene) include(v *preempt.Victim, c books.Charged) {
	sc.Steps += stepsToCopy
	v.AddStake(sc.stakeIn(c))
	ag := sc.copies[c.Agent]
	if loan := c.Loan(); loan != nil {
		v.HasLoan = v.HasLoan || loan.IsToOffer()
		if reserved := loan.Source.Filter(items.IsReserved); !reserved.IsEmpty() {
			v.Reservations = append(v.Reservations, place.Spot[*preempt.Agent]{Agent: ag, Resources: reserved})
		}
	}
	if ag != nil {
		v.Frees(ag, c.Taken())
	}
}

func (sc *scene) stakeIn(c books.Charged) preempt.Stake {
	used := c.Used()
	stake := preempt.Stake{Role: sc.role(c.Seat.Role), Use: c.Use, Charge: used.PlainQuantities()}
	stake.Recallable, stake.OnLoan = c.Recallable, c.LoanCharge()
	stake.IsUse = !used.Firm().IsEmpty()
	counted := used.Filter(items.NotShared)
	if sc.books.Settings.SeparateRevocable {
		counted = counted.Firm()
	}
	stake.Counted = counted.Quantities()
	// Ending it adds no headroom on an inactive agent, and less on an overcommitted one.
	if c.Agent.IsActive() {
		stake.Headroom = stake.Charge.Sub(c.Agent.Short().PlainQuantities())
	}
	return stake
}
