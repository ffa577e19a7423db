package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Search makes room for the tasks of one start of a role, or of several like starts.
type Search struct {
	Claimant
	// Reach is that of the tasks' budget.
	Reach ledger.Reach
	// MayNotBorrow holds the budget of tasks that could borrow to the surplus and their role's guarantee.
	MayNotBorrow bool
	// WithinGuarantee is set if the tasks are protected. It cuts their budget to the models that they may have.
	WithinGuarantee func(resources.Quantities) resources.Quantities
	// Usable returns what the tasks may have of an agent's resources.
	Usable func(*Agent, resources.Resources) resources.Resources
	// Rules are those of the tasks, and Replicas the victims that they count.
	// A search with any rules, or several parts, makes one plan only.
	Rules    place.Rules[*Agent]
	Replicas []Replica
	// Held, if set, returns free room that the tasks must leave on an agent.
	Held func(*Agent) place.Kept

	// sorts is that of the cluster when it last looked at the agents.
	sorts int
	// agents are those to search, in the cluster's order: all, or those of one area.
	agents []*Agent
	area   map[*Agent]bool // the same, or nil for all
	// options are the ways that the next task is chosen among. The agents from next on are still
	// to be looked at, and before them those in revisit, on which something has been freed.
	options []option
	next    int
	revisit []*Agent

	// plans are those that it has made, for Trim.
	plans []Plan

	// The rest of the plan in hand.
	ranking ranking
	spots   []place.Spot[*Agent]
	// yieldedBefore is how many roles the role had taken from before it.
	yieldedBefore int
	// hasTriedOthers says that it has tried a victim whose going may have barred a better one.
	hasTriedOthers bool
	// hasBoughtGround says that one of the role's own victims goes only so that others may.
	hasBoughtGround bool
}

// Plan is where some tasks go, and who goes for them.
type Plan struct {
	Victims []*Victim
	Spots   []place.Spot[*Agent]
}

// Failure says why there is no plan.
type Failure uint8

// The failures.
const (
	Succeeded Failure = iota
	NoRoom            // those who may go do not free enough on any agent
	NoQuota           // those who may go do not free enough quota
)

// begin starts a plan for that much. What is known of agents holds under the same terms only.
func (s *Search) begin(terms Terms, amount resources.Quantities) {
	s.Cluster.sort()
	s.Parts.startOver()
	if s.yields == nil || terms != s.terms {
		s.terms = terms
		s.yields = map[*Role]bool{}
		s.forgetOptions()
	}
	s.ranking = ranking{cluster: s.Cluster, claimant: s.Role, size: amount.DominantShare(s.Cluster.Total)}
	s.victims, s.spots = nil, nil
	s.yieldedBefore = len(s.Role.yielded)
	s.settled = resources.Quantities{}
	s.hasTriedOthers, s.hasBoughtGround = false, false
}

// Tasks makes room for the tasks of all parts or none, with no victim that it could spare.
func (s *Search) Tasks(terms Terms) (Plan, Failure) {
	s.Cluster.sort()
	s.Part, s.agents = &s.Parts[0], s.Cluster.Agents
	for part := range s.eachPart {
		part.rules = s.Rules.OfPart(part.Task.Part)
	}
	if s.Rules.Arrangement != nil {
		return s.tasksInOneArea(terms)
	}
	plan, failure := s.planUnlessWaitingPays(terms)
	if failure == Succeeded {
		s.plans = append(s.plans, plan)
	}
	return plan, failure
}

// tasks has a second try with the scope's own victims gone first, as that may bring it within its guarantee or its due.
func (s *Search) tasks(terms Terms) (Plan, Failure) {
	amount := s.Parts.Needs()
	s.begin(terms, amount)
	failure := s.complete()
	hasSeveralRoles := len(s.Cluster.byRole)+len(s.Cluster.Unlisted) > 1
	mayTakeOwnAndOthers := terms.Has(ForPriority) && terms.Has(forOwners|ForFairShare) && hasSeveralRoles
	if failure != Succeeded && mayTakeOwnAndOthers {
		s.begin(terms, amount)
		if s.takeOwn(); len(s.victims) > 0 {
			failure = s.complete()
		}
	}
	return Plan{s.victims, s.spots}, failure
}

// HasBoughtGround reports whether one of the role's own victims in the last plan goes only so that others may.
func (s *Search) HasBoughtGround() bool { return s.hasBoughtGround }

// takeOwn takes all that the tasks outrank, in their scope's order.
func (s *Search) takeOwn() {
	var own []*Victim
	for _, r := range s.Cluster.byRole {
		if r.Scope == s.Role.Scope {
			own = append(own, s.Cluster.inOrder(r)...)
		}
	}
	slices.SortStableFunc(own, s.Cluster.rough)
	for _, v := range own {
		var n need
		if v.role() != s.Role {
			n.short = s.names() // so that any guarantee of those shields it
		}
		if s.groundToTake(v, n) == ForPriority {
			s.take(v, n)
		}
	}
}

// complete adds the tasks to the plan in hand, or else undoes it.
func (s *Search) complete() Failure {
	takenBefore := len(s.victims)
	s.listVictims()
	failure := NoRoom
	if s.Parts.count() == 1 || s.couldClearForAll() {
		failure = s.addParts()
	}
	mayHaveChosenBadly := s.hasTriedOthers || len(s.Parts) > 1 && s.Parts[0].left == 0
	deservesSecondTry := mayHaveChosenBadly && !s.terms.IgnoresAge && !s.Cluster.IsHurried()
	if failure != Succeeded && deservesSecondTry {
		s.unsettle()
		s.spareFrom(takenBefore)
		s.yields = map[*Role]bool{}
		if s.tryEverySet() {
			failure = Succeeded
			s.forgetOptions()
		}
	}
	if failure == Succeeded {
		s.spareUnneeded(resources.Quantities{})
		// A role must not give up a task of its own just to fall below its due: that task would start again at once.
		isUnfair := s.noteYielded() && (s.hasBoughtGround || !s.Role.staysBelowAll(s.Cluster.Total))
		if isUnfair || !s.isWorthItsLosses() {
			failure = NoRoom
		}
	}
	if failure != Succeeded {
		s.Undo()
	}
	return failure
}

// listVictims makes sure that the cluster has all that the plan in hand could take.
func (s *Search) listVictims() {
	c := s.Cluster
	c.listIf(func(r *Role) bool {
		if r == s.Role {
			return s.terms.Has(withinRole)
		}
		return s.terms.Has(ForMove) || s.couldYield(r)
	})
	if s.sorts != c.sorts {
		s.sorts = c.sorts
		s.forgetOptions()
	}
}

// Undo takes back the last plan.
// Any that other searches have made since must be taken back first, and Trim must not follow.
func (s *Search) Undo() {
	s.unsettle()
	s.spareFrom(0)
	s.Role.yielded = s.Role.yielded[:s.yieldedBefore]
	s.yields = nil // what it knows of roles and agents rested on the plan
}

// noteYielded reports whether the plan in hand rests on fair share.
func (s *Search) noteYielded() (isForShare bool) {
	for _, v := range s.victims {
		if v.Ground != ForFairShare || v.Tier < Firm {
			continue
		}
		isForShare = true
		r := s.rivalFor(&v.Stakes[0], amounts.ByName(v.need.short))
		if !slices.ContainsFunc(s.Role.yielded, func(known rival) bool { return known.role == r.role }) {
			s.Role.yielded = append(s.Role.yielded, r)
		}
	}
	return isForShare
}

// addTasks is for the part in hand. It asks quota only once it has chosen a task's room.
// So where that fails for a model, it chooses again without that one.
func (s *Search) addTasks() Failure {
	given := s.Task.Barred
	defer func() { s.Task.Barred = given }()
	failure := NoRoom
	for s.left > 0 {
		best, found := s.cheapest()
		if !found {
			return failure
		}
		before := len(s.victims)
		lack := s.addTask(best)
		if lack.IsEmpty() {
			s.left--
			continue
		}
		failure = NoQuota
		barred := len(s.Task.Barred)
		for model := range amounts.Models(lack).All() {
			if !slices.Contains(s.Task.Barred, model) {
				s.Task.Barred = append(slices.Clip(s.Task.Barred), model)
			}
		}
		if len(s.Task.Barred) == barred {
			return failure
		}
		s.spareFrom(before)
		s.yields = map[*Role]bool{}
		s.forgetOptions()
	}
	return Succeeded
}

// addTask returns the quota that the task lacks, if that keeps it from being added.
func (s *Search) addTask(way option) (lack resources.Quantities) {
	for _, v := range way.victims {
		s.take(v, way.need)
	}
	task, _ := s.Task.Pick(s.roomOn(way.agent, nil))
	if lack = s.freeQuota(s.stakeIn(task)); lack.IsEmpty() {
		s.settle(place.Spot[*Agent]{Agent: way.agent, Resources: task, Part: s.Task.Part})
	}
	return lack
}

// take adds a victim to the plan in hand.
func (s *Search) take(v *Victim, n need) {
	v.Ground, v.need = s.groundToTake(v, n), n
	s.Cluster.take(v)
	s.noteTried(v)
	s.victims = append(s.victims, v)
	s.revisit = append(s.revisit, v.agents...)
}

// noteTried is for a victim that is taken, if only to see. A role yields just so far,
// and an elastic gang or a set has few tasks to spare.
func (s *Search) noteTried(v *Victim) {
	if v.Tier != Leaving && (v.role() != s.Role || v.Gang != nil || len(v.absences) > 0) {
		s.hasTriedOthers = true
	}
}

// spareFrom spares the plan's victims from that one on.
func (s *Search) spareFrom(first int) {
	for _, v := range s.victims[first:] {
		s.Cluster.spare(v)
	}
	s.victims = s.victims[:first]
}

func (s *Search) roomOn(ag *Agent, also *Victim) resources.Resources {
	room := ag.room(also).Firm()
	if s.Held != nil {
		room = s.Held(ag).Leaves(room)
	}
	return s.Usable(ag, room)
}

// stakeIn returns what the role gains with a task.
func (s *Search) stakeIn(task resources.Resources) *Stake {
	plain := task.PlainQuantities()
	stake := &Stake{Role: s.Role, Use: ledger.Offered, Charge: plain, Headroom: plain, Counted: task.Quantities()}
	if s.WithinGuarantee != nil {
		stake.Protected = amounts.WithModels(task)
	}
	if s.Reach == ledger.Borrowing {
		stake.Recallable = ledger.RecallablePart(plain)
		stake.OnLoan = amounts.WithModels(s.Task.Loan(task))
	}
	return stake
}

// settle books a task, as if the role had been offered it.
func (s *Search) settle(spot place.Spot[*Agent]) {
	stake := s.stakeIn(spot.Resources)
	spot.Agent.taken = spot.Agent.taken.Add(place.UsedUp(spot.Resources))
	s.Cluster.Plan(stake)
	s.settled = s.settled.Add(stake.Counted)
	s.spots = append(s.spots, spot)
	s.Rules.OfPart(spot.Part).Take(spot.Agent)
}

// unsettle undoes settle for the plan in hand.
func (s *Search) unsettle() {
	s.unsettleFrom(0)
	s.Rules.Restart()
	s.Parts.startOver()
	s.spots, s.settled = nil, resources.Quantities{}
}

// unsettleFrom drops the spots from that one on. The caller sees to the rules.
func (s *Search) unsettleFrom(first int) {
	for _, spot := range s.spots[first:] {
		stake := s.stakeIn(spot.Resources)
		spot.Agent.taken = spot.Agent.taken.Sub(spot.Resources)
		s.Cluster.unplan(stake)
		s.settled = s.settled.Sub(stake.Counted)
	}
	s.spots = s.spots[:first]
}

// lackOn returns what the task lacks on an agent.
func (s *Search) lackOn(ag *Agent, also *Victim) resources.Quantities {
	return s.Task.Lack(s.roomOn(ag, also))
}

// helps reports whether a plot frees any of what is lacking, in a form that the task can use.
func (s *Search) helps(ag *Agent, p *plot, lack resources.Quantities) bool {
	if !amounts.Overlap(p.counts, lack) {
		return false
	}
	return amounts.Overlap(s.Usable(ag, p.frees).Filter(s.Task.Accepts).Counts(), lack)
}
