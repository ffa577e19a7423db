package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Claim launches tasks without an offer. It is also the event of [Allocator.Claim].
type Claim struct {
	Framework FrameworkID
	// Role may be left empty if the framework has only one.
	Role  string
	Tasks []Task
	// TakeOffered lets the claim rescind offers to frameworks with a higher share, where it needs their resources.
	TakeOffered bool
}

// Task is one launch of a [Claim].
type Task struct {
	Agent AgentID
	Launch
}

// ConflictError says why a claim failed. It matches [ErrUnavailable].
type ConflictError struct {
	// Agent is the first on which the claim failed. It is empty if the obstacle is not on an agent.
	Agent    AgentID
	Obstacle Obstacle
	// Short is the claimed resources that could not be had there.
	Short resources.Resources
}

// Error names the agent, what was short and why.
func (e *ConflictError) Error() string {
	if e.Agent == "" {
		return fmt.Sprintf("claim: resources are %v: %v", ErrUnavailable, e.Obstacle)
	}
	return fmt.Sprintf("claim on agent %q: %.150q is %v: %v", e.Agent, e.Short, ErrUnavailable, e.Obstacle)
}

// Unwrap returns ErrUnavailable.
func (e *ConflictError) Unwrap() error { return ErrUnavailable }

// Claim makes allocations out of free resources, on one agent or many, all or nothing.
// The first claim wins, and a loser gets a [*ConflictError]. A claim obeys reservations,
// capabilities, constraints, limits, headroom and held room, and counts toward share.
// Filters and suppression do not hinder it, so suppress a framework that only claims.
// Tasks with time limits may use held room if they end in time.
// Under [Config.LendIdle] its guarantee is then lent, and comes back only if it unsuppresses.
func (a *Allocator) Claim(claim Claim) error { return commit(a, claim) }

func (e Claim) clone() Event {
	e.Tasks = slices.Clone(e.Tasks)
	return e
}

// agentClaim is a claim's part on one agent.
type agentClaim struct {
	agent     *agent
	want      resources.Resources
	displaced []*offer
}

func (e Claim) apply(s *state) error {
	st, err := s.findSeat(e.Framework, e.Role)
	if err != nil {
		return err
	}
	if obstacle := s.barsClaims(st); obstacle != noObstacle {
		return &ConflictError{Obstacle: obstacle}
	}
	tasks := e.Tasks
	if len(tasks) > 1 {
		tasks = slices.Clone(tasks)
		slices.SortStableFunc(tasks, func(a, b Task) int { return cmp.Compare(a.Agent, b.Agent) })
	}
	tasks, err = e.withDevices(s, st, tasks)
	if err != nil {
		return err
	}
	parts, err := s.splitClaim(tasks)
	if err != nil {
		return err
	}
	for i := range parts {
		if err := s.findRoom(st, &parts[i], e.TakeOffered); err != nil {
			return err
		}
	}
	if err := s.checkClaimBudget(&taker{role: st.role, limit: longestLimit(tasks)}, parts); err != nil {
		return err
	}

	for _, part := range parts {
		ag := part.agent
		s.rescindAll(part.displaced, Claimed)
		reclaimed := st.role.openPartOn(ag)
		ag.freeze()
		for grants := uint64(1); len(tasks) > 0 && tasks[0].Agent == ag.id; grants, tasks = 0, tasks[1:] {
			s.allocate(st, ag, &tasks[0].Launch, loan{}, grants)
		}
		s.thaw(ag, resources.Resources{}, part.want)
		s.startRound(ag)
		if reclaimed != nil {
			s.planner.useRoom(reclaimed, part.want)
		}
	}
	for _, part := range parts {
		s.planner.holding.holdAfterClaim(st, part.agent)
	}
	st.hasDeclined = false
	s.proveByLaunch(st.role)
	s.stats.Claims++
	s.stats.Launches += uint64(len(e.Tasks))
	return nil
}

func longestLimit(tasks []Task) (longest time.Duration) {
	for i := range tasks {
		longest = max(longest, orNever(tasks[i].TimeLimit))
	}
	return longest
}

func (s *state) barsClaims(st *seat) Obstacle {
	if !st.framework.active {
		return FrameworkInactive
	}
	return s.admission.obstacle()
}

// splitClaim checks tasks that are sorted by agent, and sums them for each.
func (s *state) splitClaim(tasks []Task) ([]agentClaim, error) {
	if len(tasks) == 0 {
		return nil, invalidf("claim", "it has no tasks")
	}
	var parts []agentClaim
	wants := make([]resources.Resources, 0, 4)
	for i, task := range tasks {
		if err := s.checkNewLaunch(&task.Launch); err != nil {
			return nil, err
		}
		if task.Request != "" {
			return nil, invalidf("claim", "task %q names a request, whose placements only an offer has", task.ID)
		}
		wants = append(wants, task.Resources)
		if i+1 < len(tasks) && tasks[i+1].Agent == task.Agent {
			continue
		}
		ag, err := s.findAgent(task.Agent)
		if err != nil {
			return nil, err
		}
		want, disjoint := sumDisjoint(wants)
		if !disjoint {
			return nil, invalidf("claim", "two tasks on agent %q take the same member of %q", ag.id, want.Filter(hasMembers))
		}
		parts, wants = append(parts, agentClaim{agent: ag, want: oneCopyEach(want)}), wants[:0]
	}
	if id, found := repeatedBy(tasks, func(t *Task) AllocationID { return t.ID }); found {
		return nil, fmt.Errorf("allocation %q %w: it is claimed twice", id, ErrExists)
	}
	return parts, nil
}

// findRoom checks that a part's resources are there for the seat, and picks the offers to rescind for it.
func (s *state) findRoom(st *seat, part *agentClaim, takeOffered bool) error {
	ag, want := part.agent, part.want
	conflict := func(obstacle Obstacle, short resources.Resources) error {
		return &ConflictError{ag.id, obstacle, short}
	}
	if !ag.active {
		return conflict(AgentInactive, want)
	}
	if obstacle := st.admits(ag); obstacle != noObstacle {
		return conflict(obstacle, want)
	}
	if barred := want.Sub(s.usable(st, ag, want)); !barred.IsEmpty() {
		if barred.Has(func(item resources.Resource) bool { return !item.AllocatableTo(st.role.name) }) {
			return conflict(ReservedElsewhere, barred)
		}
		return conflict(LacksCapability, barred)
	}
	if ag.free.Contains(want) {
		return nil
	}
	short := want.Sub(ag.free.Resources)
	var offered resources.Resources
	for _, o := range newestFirst(collect(&ag.offers)) {
		if takeOffered && s.mayDisplace(st, o) && !o.booked().Intersect(short).IsEmpty() {
			part.displaced, short = append(part.displaced, o), short.Sub(o.booked())
		} else {
			offered = offered.Add(o.booked())
		}
	}
	switch {
	case short.IsEmpty():
		return nil
	case offered.Contains(short):
		return conflict(OnOffer, short)
	}
	return conflict(InUse, short)
}

// mayDisplace compares shares where the two seats' paths in the role tree part.
func (s *state) mayDisplace(st *seat, o *offer) bool {
	if o.seat == st {
		return false
	}
	mine, theirs := fair.Fork(&st.node, &o.seat.node)
	return s.shareOf(mine) < s.shareOf(theirs)
}

// checkClaimBudget checks quota and plans as they would be once the displaced offers are gone.
func (s *state) checkClaimBudget(t *taker, parts []agentClaim) error {
	if s.ledger.IsEmpty() && s.planner.plans.isEmpty() {
		return nil
	}
	trial := s.ledger.Try()
	defer trial.RollBack()
	for _, part := range parts {
		for _, o := range part.displaced {
			o.rescindIn(trial)
		}
	}
	var budget ledger.Budget
	s.planner.fillBudget(&budget, t, ledger.Guaranteed)
	allowance, withoutPlans := t.role.account.Allowance(), t.role.quotaBudget(ledger.Guaranteed)
	for _, part := range parts {
		ag, plain := part.agent, part.want.PlainQuantities()
		conflict := func(obstacle Obstacle, over resources.Quantities) error {
			return &ConflictError{ag.id, obstacle, part.want.Sub(part.want.CutPlain(plain.Sub(over)))}
		}
		if over := allowance.Excess(plain); !over.IsEmpty() {
			return conflict(AtLimit, over)
		}
		if over := plain.Sub(withoutPlans); !over.IsEmpty() {
			return conflict(HeldForGuarantee, over)
		}
		if short := part.takenFrom(s.planner.keptFromOffers(ag, t, budget.Entitled)); !short.IsEmpty() {
			return &ConflictError{ag.id, HeldForOther, short}
		}
		if over := plain.Sub(budget.Amount); !over.IsEmpty() && !s.ledger.IsEmpty() {
			return conflict(HeldForOther, over)
		}
		allowance = allowance.Sub(plain)
		withoutPlans = withoutPlans.Sub(plain)
		budget.Amount = budget.Amount.Sub(plain)
	}
	return nil
}

// takenFrom returns what the part would take of kept room. What is only on offer would have gone to the plan next, so it is no more open than the rest.
func (part *agentClaim) takenFrom(kept place.Kept) resources.Resources {
	if kept.IsEmpty() {
		return resources.Resources{}
	}
	room := part.agent.free.Resources
	for _, o := range part.displaced {
		room = room.Add(o.booked())
	}
	open := room.Sub(kept.MovedInto(room).Exact)
	return part.want.Sub(part.want.Intersect(open).CutPlain(open.PlainQuantities().Sub(kept.Plain)))
}
