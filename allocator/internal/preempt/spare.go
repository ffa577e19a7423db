package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// A search takes victims task by task, so it may take too many. This file spares those that one plan can do without.

// spareUnneeded drops, dearest first, each victim without which the tasks still fit somewhere. One that was taken
// for a later task or for quota, above all a group, often frees room that makes an earlier one needless.
// The tasks are taken to need at least that much quota, which saves fitting them anew for each victim that frees it.
func (s *Search) spareUnneeded(quota resources.Quantities) {
	isOneForOne := len(s.victims) == 1 && s.Parts.count() == 1 && len(s.victims[0].members) == 0
	if len(s.victims) == 0 || isOneForOne {
		return
	}
	sp := sparing{Search: s, count: s.Parts[0].Count, leastQuota: quota, refitted: s.spots}
	s.unsettle()
	sp.takeLeaving()
	sp.touched, sp.slots, sp.total = sp.countSlots(sp.refitted)
	for i, v := range slices.Backward(s.victims) {
		if sp.spare(v) {
			s.victims = slices.Delete(s.victims, i, i+1)
		}
	}
	for i, v := range slices.Backward(s.victims) {
		if tasks := sp.shrink(v); len(tasks) > 0 {
			s.victims = slices.Replace(s.victims, i, i+1, tasks...)
		}
	}
	for _, spot := range sp.refitted {
		s.settle(spot)
	}
}

// sparing is the plan in hand, while its tasks are not settled.
type sparing struct {
	*Search
	count      int // of the first part
	leastQuota resources.Quantities
	refitted   []place.Spot[*Agent]
	// slots has how many tasks fit on each agent that the plan has touched, and total is their sum.
	touched []*Agent
	slots   map[*Agent]int
	total   int
}

// spare reports whether the tasks fit without a victim, and otherwise leaves it taken.
func (sp *sparing) spare(v *Victim) bool {
	sp.Cluster.spare(v)
	left := sp.total + sp.recount(v, sp.slots)
	if left >= sp.count && sp.budget().Contains(sp.leastQuota) {
		if spots, fits := sp.fit(sp.touched, sp.slots, sp.quota()); fits && sp.keepsGroundsWithout(v) {
			sp.refitted, sp.total = spots, left
			return true
		}
	}
	sp.Cluster.take(v)
	sp.recount(v, sp.slots)
	return false
}

// shrink takes some of an elastic gang's tasks in place of all, if it can spare that many, and returns them.
// They may be more than could have gone one by one, as together they take its role past a line as the gang would.
func (sp *sparing) shrink(gang *Victim) (tasks []*Victim) {
	// The ground of a loan holds only against the tasks that have it.
	if len(gang.members) == 0 || gang.Ground == ForLoan && sp.hasLentTo(gang, gang.need) {
		return nil
	}
	spots := sp.refitted
	sp.Cluster.spare(gang)
	tasks = slices.DeleteFunc(slices.Clone(gang.members), (*Victim).isGone)
	for _, task := range tasks {
		task.Ground, task.need = gang.Ground, gang.need
		sp.Cluster.take(task)
	}
	tasks = slices.DeleteFunc(tasks, sp.spare)
	if !slices.ContainsFunc(tasks, func(task *Victim) bool { return *task.spares < 0 }) {
		return tasks
	}
	for _, task := range tasks {
		sp.Cluster.spare(task)
	}
	sp.Cluster.take(gang)
	sp.total += sp.recount(gang, sp.slots)
	sp.refitted = spots
	return nil
}

// keepsGroundsWithout reports whether the plan's victims of other roles may all go, in their order, now that one has
// been spared. The role's own may be what has brought it within its guarantee or its due.
func (sp *sparing) keepsGroundsWithout(spared *Victim) bool {
	if spared.Ground != ForPriority && spared.Ground != ForService {
		return true
	}
	needsNoGround := func(v *Victim) bool { return !v.isTaken || v.Tier == Leaving || v.role() == sp.Role }
	others := slices.DeleteFunc(slices.Clone(sp.victims), needsNoGround)
	for _, v := range others {
		sp.Cluster.spare(v)
	}
	grounds := make([]Grounds, len(others))
	for i, v := range others {
		grounds[i] = sp.groundToTake(v, v.need)
		sp.Cluster.take(v)
	}
	if slices.Contains(grounds, 0) {
		sp.hasBoughtGround = true
		return false
	}
	for i, v := range others {
		v.Ground = grounds[i]
	}
	return true
}

// takeLeaving adds those that are leaving the agents of the plan's other victims, as the first to
// go and so the last to be spared.
func (sp *sparing) takeLeaving() {
	named := sp.victims
	sp.victims = nil
	for _, v := range named {
		for i := 0; v.Tier != Leaving && i < len(v.agents); i++ {
			for _, p := range v.agents[i].plots {
				if p.victim.Tier == Leaving && sp.couldTake(p.victim) {
					sp.take(p.victim, need{})
				}
			}
		}
	}
	sp.victims = append(sp.victims, named...)
	slices.SortStableFunc(sp.victims, func(a, b *Victim) int {
		return cmp.Compare(min(a.Tier, Offered), min(b.Tier, Offered))
	})
}

// countSlots finds how many tasks fit on each agent that the plan touches.
func (sp *sparing) countSlots(spots []place.Spot[*Agent]) (agents []*Agent, slots map[*Agent]int, total int) {
	slots = map[*Agent]int{}
	add := func(ag *Agent) {
		if _, known := slots[ag]; !known && sp.anyPart(sp.allows, ag) {
			slots[ag] = sp.slotsOn(ag)
			agents = append(agents, ag)
			total += slots[ag]
		}
	}
	for _, spot := range spots {
		add(spot.Agent)
	}
	for _, v := range sp.victims {
		for _, ag := range v.agents {
			add(ag)
		}
	}
	// Like tasks have taken all free room before any victim's. A part may have left some that would do for another.
	for i := 0; len(sp.Parts) > 1 && i < len(sp.Cluster.withRoom); i++ {
		add(sp.Cluster.withRoom[i])
	}
	return agents, slots, total
}

// recount brings slots up to date on a victim's agents, and returns by how many they have grown.
func (s *Search) recount(v *Victim, slots map[*Agent]int) (growth int) {
	for _, ag := range v.agents {
		if before, known := slots[ag]; known {
			slots[ag] = s.slotsOn(ag)
			growth += slots[ag] - before
		}
	}
	return growth
}

// quota returns what the role may be given as things stand.
func (s *Search) quota() place.Budget {
	budget := place.Budget{Bounded: true, Amount: s.budget()}
	if s.Task.Borrower != "" {
		budget.Limits = s.Role.Account.AllowanceFor(s.Reach)
	}
	return budget
}
