package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// This file shows a scene's offers and allocations to package preempt, as victims. It says what each is, and not who may take it.

// candidate is what a victim stands for.
type candidate struct {
	offer       *offer
	allocations []*allocation
	// agedAt is when it will have run for Config.MinRunTime.
	agedAt time.Duration
	// ground is that on which a plan takes it.
	ground preempt.Grounds
}

func (sc *scene) addVictimsOn(ag *agent) {
	for o := range ag.offers.All() {
		isBought := slices.ContainsFunc(o.placements, func(placed placement) bool { return placed.isBought })
		if !isBought && (sc.owner == nil || o.mayBeRecalled()) {
			sc.addOffer(o)
		}
	}
	for _, al := range sortByID(slices.DeleteFunc(collect(&ag.allocations), sc.leavesOut)) {
		// One that has been recalled goes alone. So does a loan, if the rest of its group is protected.
		if al.member == nil || al.recalled != 0 || al.isProtected() {
			sc.addAlone(al)
		} else if g := al.member.group; !sc.groupsSeen[g] {
			sc.groupsSeen[g] = true
			sc.addGroup(g)
		}
	}
}

// leavesOut reports whether no search in the scene could take an allocation.
func (sc *scene) leavesOut(al *allocation) bool {
	switch {
	case al.victimOf != nil:
		return true // its room counts as free
	case al.isLeaving():
		return false
	case al.isEvicted() && sc.isAutomatic:
		return true // it has hung, and asking again would tell the host nothing new
	case sc.owner != nil:
		return !al.borrowsFrom(sc.owner.role)
	}
	return al.isProtected() && !al.mayBeRecalled()
}

// addGroup adds a group as one victim, with the age of its oldest task. Those that have hung are no part of what goes on.
//
// If it has tasks to spare, each is a victim too. It then goes whole only once all have aged, as shrinking may do by then.
func (sc *scene) addGroup(g *group) {
	var members, hung []*allocation
	for al := range g.members.All() {
		if al.recalled == 0 && al.isHung {
			hung = append(hung, al)
		} else if al.recalled == 0 {
			members = append(members, al)
		}
	}
	byStart := func(a, b *allocation) int { return cmp.Compare(a.start, b.start) }
	spare := 0
	if least := g.minCount(); least > 0 {
		spare = len(members) - least
	}
	if spare > 0 {
		gang := sc.addTasks(members, slices.MaxFunc(members, byStart).start)
		gang.SpareTasks = spare
		for _, al := range members {
			gang.Include(sc.addAlone(al))
		}
		members = nil
	}
	for _, tasks := range [...][]*allocation{members, hung} {
		if len(tasks) > 0 {
			sc.noteReplicas(sc.addTasks(tasks, slices.MinFunc(tasks, byStart).start))
		}
	}
}

func (sc *scene) addAlone(al *allocation) *preempt.Victim {
	v := sc.addTasks([]*allocation{al}, al.start)
	sc.noteReplicas(v)
	return v
}

func (sc *scene) noteReplicas(v *preempt.Victim) {
	for _, al := range sc.victims[v.Number].allocations {
		if al.replica != nil && al.recalled == 0 {
			sc.replicas[al.set()] = append(sc.replicas[al.set()], preempt.Replica{Victim: v, Host: al.agent.asHost()})
		}
	}
}

// addTasks adds allocations as one victim that has run since it began. It sorts them, dearest first.
func (sc *scene) addTasks(tasks []*allocation, began time.Duration) *preempt.Victim {
	slices.SortFunc(tasks, func(a, b *allocation) int { return leastValuableFirst(b, a) })
	s, dearest := sc.planner.state, tasks[0]
	v := &preempt.Victim{Name: string(dearest.id), Priority: dearest.priority, Start: dearest.start, Tasks: len(tasks)}
	v.Tier = tierOf(tasks)
	v.IsProtected = dearest.isProtected()
	v.IsYoung = began > s.now-s.config.MinRunTime && s.config.MinRunTime > 0
	for _, al := range tasks {
		sc.include(v, al.asDebt())
		v.IsRecallable = v.IsRecallable || al.mayBeRecalled()
		size := al.resources.Quantities().DominantShare(s.total)
		v.Size += size
		if sc.isAutomatic && v.Tier != preempt.Leaving {
			v.Work += float64(size * (float64(s.now) - float64(al.start)) / float64(time.Second))
		}
	}
	if v.Tier != preempt.Leaving && s.config.Policy.VictimCost != nil {
		v.Work = s.costOfEvicting(tasks, v.Work)
	}
	sc.hasYoung = sc.hasYoung || v.IsYoung
	sc.hasHung = sc.hasHung || v.Tier == preempt.Hung
	sc.add(v, candidate{allocations: tasks, agedAt: endOfWait(began, s.config.MinRunTime)})
	return v
}

// costOfEvicting asks the user's policy. The ledger is in a trial, so the tasks show no part of what their role borrows.
func (s *state) costOfEvicting(tasks []*allocation, lostWork float64) float64 {
	shown := mapped(tasks, func(al *allocation) Allocation { return al.public(al.borrowed()) })
	return max(orderable(s.config.Policy.VictimCost(Victim{Tasks: shown, Now: s.now, Default: lostWork})), 0)
}

func tierOf(tasks []*allocation) preempt.Tier {
	isRevocable := func(al *allocation) bool { return al.used().Has(resources.Resource.IsRevocable) }
	switch {
	case tasks[0].isLeaving():
		return preempt.Leaving
	case slices.ContainsFunc(tasks, func(al *allocation) bool { return al.isHung }):
		return preempt.Hung
	case slices.ContainsFunc(tasks, isRevocable):
		return preempt.Revocable
	}
	return preempt.Firm
}

func (sc *scene) addOffer(o *offer) {
	// The newest go first.
	v := &preempt.Victim{Tier: preempt.Offered, Start: time.Duration(o.id), Name: fmt.Sprint(o.id), IsRecallable: o.mayBeRecalled()}
	sc.include(v, o.asDebt())
	sc.add(v, candidate{offer: o})
}

func (sc *scene) add(v *preempt.Victim, c candidate) {
	v.Number = len(sc.victims)
	sc.victims = append(sc.victims, c)
	sc.Add(v)
}

// include adds a booking to a victim.
func (sc *scene) include(v *preempt.Victim, d debt) {
	v.AddStake(sc.stakeIn(d))
	if d.loan != nil {
		v.HasLoan = v.HasLoan || d.loan.isToOffer()
		if reserved := d.loan.source.Filter(isReserved); !reserved.IsEmpty() {
			v.Reservations = append(v.Reservations, place.Spot[*preempt.Agent]{Agent: sc.copies[d.agent], Resources: reserved})
		}
	}
	if ag := sc.copies[d.agent]; ag != nil {
		v.Frees(ag, d.booked().Filter(notShared))
	}
}

func (sc *scene) stakeIn(d debt) preempt.Stake {
	s, used := sc.planner.state, d.used()
	stake := preempt.Stake{Role: sc.role(d.seat.role), Use: d.use, Charge: used.PlainQuantities(), Recallable: d.recallable}
	stake.OnLoan = s.chargeOfLoan(d.loan)
	stake.IsUse = !used.Firm().IsEmpty()
	counted := used.Filter(notShared)
	if s.config.SeparateRevocable {
		counted = counted.Firm()
	}
	stake.Counted = counted.Quantities()
	// Ending it adds no headroom on an inactive agent, and less on an overcommitted one.
	if d.agent.active {
		stake.Headroom = stake.Charge.Sub(d.agent.short.PlainQuantities())
	}
	return stake
}

// replicasFor returns the victims that a request's rules count.
func (sc *scene) replicasFor(r *request) (replicas []preempt.Replica) {
	var seen []string
	for _, rule := range r.Rules {
		if slices.Contains(seen, rule.Set) {
			continue
		}
		seen = append(seen, rule.Set)
		for _, replica := range sc.replicas[r.seat.framework.sets.Get(cmp.Or(rule.Set, r.Set))] {
			replica.Set = rule.Set
			replicas = append(replicas, replica)
		}
	}
	return replicas
}
