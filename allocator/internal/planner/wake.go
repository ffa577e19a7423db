package planner

import (
	"iter"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// A cycle tries only the requests that something may have changed for. This file turns each
// change of the books and of the plans into that: into wake-ups, doubts, and work on the indexes.

// AgentChanged must follow any change to what is free, lent, leaving or kept on an agent.
func (p *Planner) AgentChanged(ag *books.Agent) {
	if p.isStarted {
		p.reindex(ag)
	}
}

func (p *Planner) reindex(ag *books.Agent) {
	p.Agents.changed(ag)
	p.Plans.CountIdle(ag)
	p.reserved.countInReach(ag)
}

// AgentFreed is for an agent on which some request may have more room than before.
func (p *Planner) AgentFreed(ag *books.Agent) {
	if p.isStarted && ag.IsActive() && p.IsWaiting() {
		p.freed.add(ag)
		p.books.Work.Changed = true
		for _, pt := range p.Plans.On(ag) {
			p.PlanGainedRoom(pt.Plan)
		}
	}
}

// AgentRedescribed must follow any change to whether an agent is active, or to its site.
func (p *Planner) AgentRedescribed(ag *books.Agent) {
	if !p.isStarted {
		return
	}
	p.Agents.rejoin(ag)
	if !ag.IsActive() {
		p.freed.remove(ag)
	}
	p.capacityChanged(ag)
}

// WindowChanged is for an agent that may be open to other tasks than before.
func (p *Planner) WindowChanged(ag *books.Agent) {
	if !p.isStarted {
		return
	}
	p.Reopenings.count(ag)
	for _, pt := range p.Plans.On(ag) {
		pt.Plan.Doubt()
		pt.Plan.WatchWindows()
	}
	p.Plans.MarkStaleOn(ag, deadline.Never)
	p.restraint.ForgetChurn()
	p.reindex(ag)
	p.AgentFreed(ag)
}

// Reopenings counts the times that a window or a booking may have opened idle room on an agent.
type Reopenings uint64

func (n *Reopenings) count(ag *books.Agent) {
	if timeline.HasRoom(ag) {
		*n++
	}
}

// TotalChanged must follow any change to an agent's total.
func (p *Planner) TotalChanged(change *books.TotalChange) {
	if !p.isStarted {
		return
	}
	if change.FirmShrank {
		p.Plans.DoubtAll() // the guarantees of others may now leave no quota to a plan on any agent
	}
	if change.MovesShares {
		p.Lines.Reorder()
	}
	p.reserved.countTotal(change.Previous, -1)
	p.reserved.countTotal(change.Agent.Total(), +1)
	p.capacityChanged(change.Agent)
	p.reserved.totalWent(change.Previous)
}

// capacityChanged is for an agent that could hold other tasks than before, were it empty.
func (p *Planner) capacityChanged(ag *books.Agent) {
	p.Possible.agentChanged(ag)
	p.restraint.ForgetChurn()
	p.namesMayHaveChanged()
	p.outlook.countProspect(ag)
	for _, pt := range p.Plans.On(ag) {
		pt.Plan.Doubt()
	}
	p.reindex(ag)
	p.AgentFreed(ag)
}

// namesMayHaveChanged must follow any change to a total. What a request is charged depends on which names are scalars.
func (p *Planner) namesMayHaveChanged() {
	const isScalar, hasMembers = 1, 2
	var kinds resources.Quantities
	for name := range amounts.InPlace(p.books.Totals.All()).Custom() {
		kinds = kinds.With(name, isScalar)
	}
	for name := range p.books.Totals.MemberNames() {
		kinds = kinds.With(name, hasMembers)
	}
	if !kinds.Equal(p.kindsOfNames) {
		p.kindsOfNames = kinds
		p.rolesChanged(p.books.Roles.Top())
	}
}

// RoleAdded must be told of each new role.
func (p *Planner) RoleAdded(r *books.Role) {
	if p.isStarted {
		p.outlook.open(r)
	}
}

// QuotaChanged must follow each change to a role's quota. Requests say what they are charged only if there is any quota.
func (p *Planner) QuotaChanged(r *books.Role, isFirstOrLast bool) {
	if !p.isStarted {
		return
	}
	p.outlook.copyQuota(r)
	p.restraint.ForgetChurn()
	p.Possible.forgetAll()
	p.Plans.DoubtAll()
	p.Lines.accountChanged(r)
	p.lenderChanged(r)
	if isFirstOrLast {
		p.rolesChanged(p.books.Roles.Top())
	} else {
		p.roleChanged(r)
	}
}

// ListeningChanged must follow each change to whether a seat takes plain offers.
func (p *Planner) ListeningChanged(st *books.Seat) {
	if !p.isStarted {
		return
	}
	if p.books.Settings.LendIdle {
		p.outlook.copyWanted(st.Role)
		p.lenderChanged(st.Role)
	}
	if !st.IsListening() {
		p.doubtPlanOf(st.Role)
	}
}

// lenderChanged is for a role that may lend other reservations than before.
func (p *Planner) lenderChanged(r *books.Role) {
	if p.books.Settings.LendIdle && p.reserved.isInTree(r) {
		p.Possible.forgetAll()
		p.Plans.DoubtAll()
		p.Lines.wakeAllIn(Firm)
	}
}

// SeatChanged is for a seat whose subscription has changed, or whether it would listen.
func (p *Planner) SeatChanged(st *books.Seat) {
	p.Possible.ofKinds = nil
	for r := range p.requests.OfSeat(st) {
		p.Possible.forget(r)
		p.doubtRequest(r)
	}
	p.doubtPlanOf(st.Role)
}

// roleChanged is SeatChanged for a role and its descendants.
func (p *Planner) roleChanged(r *books.Role) {
	for st := range r.Seats() {
		p.SeatChanged(st)
	}
	p.rolesChanged(r.Children())
}

func (p *Planner) rolesChanged(roles iter.Seq[*books.Role]) {
	for r := range roles {
		p.roleChanged(r)
	}
}

// rulesChanged is for requests whose placement rules may allow other agents than before.
func (p *Planner) rulesChanged(requests iter.Seq[*job.Request]) {
	for r := range requests {
		if r.HasRules() && r.Waiting() > 0 {
			p.doubtRequest(r)
		}
	}
}

// doubtRequest is for a request that may fit where it did not, and no longer where its plans are.
func (p *Planner) doubtRequest(r *job.Request) {
	for _, pl := range p.Plans.Of(r) {
		pl.Doubt()
	}
	p.requestChanged(r)
}

// requestChanged is for a request that may now fit on any agent, or belong in other lines.
func (p *Planner) requestChanged(r *job.Request) {
	p.Lines.requeue(r)
	p.requests.NoteChange(r)
	p.books.Work.Changed = true
	if r.Waiting() == 0 {
		p.doubtPlanOf(r.Role())
	}
}

func (p *Planner) doubtPlanOf(r *books.Role) {
	if pl := p.Plans.OfRole(r); pl != nil {
		pl.Doubt()
	}
}

// TaskTimed must follow any change to an allocation's start, time limit or resources.
func (p *Planner) TaskTimed(al *books.Allocation) {
	if p.isStarted {
		p.outlook.forget(&al.Holding)
		p.outlook.judge(al)
		p.reindex(al.Agent)
	}
}

// TaskUpdated is for an allocation that may end at another time, or be another's victim.
func (p *Planner) TaskUpdated(al *books.Allocation) {
	if p.isStarted {
		p.restraint.ForgetChurn()
		p.Plans.MarkStaleOn(al.Agent, deadline.Never)
		p.RoomOpened(al.Agent)
	}
}

// TaskEnding must be told of each allocation that ends.
func (p *Planner) TaskEnding(al *books.Allocation) {
	if !p.isStarted {
		return
	}
	if al.Recalled() == 0 || al.Recalled() == books.OutOfTime {
		p.restraint.ForgetChurn()
	}
	if h := p.requests.HistoryOf(al); h != nil && al.Recalled() == books.Moved {
		p.awaitRequest(p.requests.Get(al.Seat.Framework, h.ID))
	}
	p.Plans.TaskEnding(al)
	p.outlook.taskEnding(al)
}

// awaitRequest gives the host its full time to request a task again that has left to be moved. The request may be nil.
func (p *Planner) awaitRequest(r *job.Request) {
	if r == nil {
		return
	}
	for _, pl := range p.Plans.Of(r) {
		if pl.Evicts {
			pl.WaitAnew()
		}
	}
}

// taskStarted is for a placement or a claim. A hold on that agent may now await this task, and so keep
// nothing. No room may open in a cycle, so that counts only once announceStarts has ended the event.
func (p *Planner) taskStarted(ag *books.Agent) {
	if p.Plans.KeepsRoomOn(ag) {
		p.startedOn = append(p.startedOn, ag)
	}
}

func (p *Planner) announceStarts() {
	for _, ag := range p.startedOn {
		for o := range ag.Offers() {
			for i := range o.Placements() {
				o.Placements()[i].IsUnannounced = false
			}
		}
		p.RoomOpened(ag)
	}
	p.startedOn = nil
}

// PlanOpened implements timeline.Watcher.
func (p *Planner) PlanOpened(pl *timeline.Plan) { p.planChanged(pl) }

// PlanEnded implements timeline.Watcher.
func (p *Planner) PlanEnded(pl *timeline.Plan) {
	for _, pt := range pl.Plots() {
		p.Agents.planEnded(pt.Agent)
		p.wakeNeighbours(pt.Agent)
	}
	if r := pl.Request; r != nil && r.OwnSet() != nil && pl.Evicts && !pl.IsUsedUp() {
		p.rulesChanged(r.OwnSet().Requests()) // which counted its tasks where they have not gone
	}
	if r := pl.Request; r != nil && r.Expected() > 0 {
		p.lostPlans = append(p.lostPlans, r)
	}
	p.planChanged(pl)
}

// wakeNeighbours is for the agent of a plan that has ended. Its start may have taken less than it kept,
// so the requests of the other plans there may now fit.
func (p *Planner) wakeNeighbours(ag *books.Agent) {
	for _, pt := range p.Plans.On(ag) {
		if other := pt.Plan; !other.HasEnded() && other.Request != nil {
			p.requestChanged(other.Request)
		}
	}
}

// planChanged is for a plan that begins or ends, after which what did not fit may do so in the same cycle.
// Its own request may. Others may only if they now have more quota, if its rules kept them away,
// or if it is one by which a role's own room, or what others may protect, goes.
func (p *Planner) planChanged(pl *timeline.Plan) {
	switch r := pl.Request; {
	case r == nil || r.Protected || r.KeepsOthersAway():
		p.serving.retry()
	case p.Plans.MayLoosenBudgets(pl):
		p.serving.retryForQuota()
	}
	if pl.Request == nil {
		p.roleChanged(pl.Role)
	} else {
		p.requestChanged(pl.Request)
	}
}

// PlanGainedRoom implements timeline.Watcher.
func (p *Planner) PlanGainedRoom(pl *timeline.Plan) {
	if pl.Request != nil {
		p.Lines.wake(pl.Request)
	}
}

// RoomOpened implements timeline.Watcher.
func (p *Planner) RoomOpened(ag *books.Agent) {
	p.AgentChanged(ag)
	if timeline.HasRoom(ag) {
		p.AgentFreed(ag)
		p.waker.WakeAgent(ag)
	}
	p.waker.BudgetsLoosened()
}

// QuotaOpened implements timeline.Watcher.
func (p *Planner) QuotaOpened() { p.waker.BudgetsLoosened() }
