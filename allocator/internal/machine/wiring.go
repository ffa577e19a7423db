package machine

import (
	"github.com/allot/allot/allocator/internal/books"
)

// wiring passes each change of the books on to the parts that keep something up to date by it.
// It implements books.Watcher, which says when each method is called, and planner.Waker.
type wiring Machine

// Agents.

func (w *wiring) AgentAdded(ag *books.Agent) {
	w.Cycle.AgentAdded(ag)
	w.Reclaimer.Census.AgentAdded(ag)
}

func (w *wiring) AgentRemoved(ag *books.Agent) {
	w.Cycle.AgentRemoved(ag)
	w.Reclaimer.Census.AgentRemoved(ag)
}

func (w *wiring) ActivityChanged(ag *books.Agent) {
	w.Cycle.WakeAgent(ag)
	w.Planner.AgentRedescribed(ag)
	w.Bookings.AgentChanged(ag)
}

func (w *wiring) Redescribed(ag *books.Agent, hasOtherSite bool) {
	if hasOtherSite {
		w.Requests.Sets.SiteChanged(ag)
	}
	w.Planner.AgentRedescribed(ag)
	w.Bookings.AgentChanged(ag)
}

func (w *wiring) WindowChanged(ag *books.Agent) {
	w.Planner.WindowChanged(ag)
	w.Bookings.AgentChanged(ag)
}

func (w *wiring) TotalChanged(change books.TotalChange) {
	w.Cycle.TotalChanged(&change)
	w.Planner.TotalChanged(&change)
	w.Bookings.AgentChanged(change.Agent)
}

func (w *wiring) FreeChanged(ag *books.Agent) {
	w.Planner.AgentChanged(ag)
	w.Cycle.WakeAgent(ag)
	w.Bookings.AgentUsed(ag)
}

func (w *wiring) Freed(held *books.Holding) {
	w.Cycle.Refunded(held.Seat.Role)
	w.Planner.AgentFreed(held.Agent)
	w.Bookings.RoleUsed(held.Seat.Role)
}

func (w *wiring) RefusalEnded(ag *books.Agent, wasFilter bool) {
	if wasFilter {
		w.Planner.AgentFreed(ag)
	}
	w.Cycle.WakeAgent(ag)
}

// Roles.

func (w *wiring) RoleAdded(r *books.Role) { w.Planner.RoleAdded(r) }

func (w *wiring) RoleDropped(r *books.Role) {
	w.Cycle.RoleDropped(r)
	w.Restraint.RoleDropped(r)
}

func (w *wiring) QuotaChanged(r *books.Role, isFirstOrLast bool) {
	w.Cycle.QuotaChanged(r, isFirstOrLast)
	w.Planner.QuotaChanged(r, isFirstOrLast)
	w.Bookings.QuotaChanged()
}

func (w *wiring) WeightChanged() { w.Restraint.ForgetChurn() }

func (w *wiring) PastAged() { w.Planner.Lines.Reorder() }

// Frameworks and seats.

func (w *wiring) FrameworkRemoved(fw *books.Framework) { w.Requests.Sets.FrameworkRemoved(fw) }

func (w *wiring) Subscribed(st *books.Seat, earlier *books.Subscription) {
	w.Cycle.Subscribed(st.Subscription(), earlier)
	if !st.Subscription().OnRequest {
		w.Planner.CancelAllOf(st)
	}
	w.Planner.SeatChanged(st)
}

func (w *wiring) Unsubscribing(st *books.Seat) {
	w.Cycle.Unsubscribed(st.Subscription())
	w.Planner.CancelAllOf(st)
}

func (w *wiring) AttentionChanged(st *books.Seat) { w.Planner.SeatChanged(st) }

func (w *wiring) ListeningChanged(st *books.Seat) {
	w.Cycle.ListeningChanged(st)
	w.Planner.ListeningChanged(st)
}

func (w *wiring) Revived(st *books.Seat) { w.Restraint.Prove(st.Role) }

func (w *wiring) Used(st *books.Seat) { w.Restraint.ProveByLaunch(st.Role) }

// Offers and allocations.

func (w *wiring) OfferEnded(o *books.Offer, cause books.Cause) { w.Planner.OfferEnded(o, cause) }

func (w *wiring) Launched(al *books.Allocation) {
	w.Requests.TaskLaunched(al)
	w.Reclaimer.Census.TaskChanged(al)
	w.Bookings.TaskChanged(al)
	w.Bookings.ReplicaChanged(al)
	w.Bookings.RoleUsed(al.Seat.Role)
}

func (w *wiring) Timed(al *books.Allocation) {
	w.Planner.TaskTimed(al)
	w.Reclaimer.Census.TaskChanged(al)
}

func (w *wiring) Updated(al *books.Allocation) {
	w.Requests.TaskUpdated(al)
	w.Plans.TaskUpdated(al)
	w.Planner.TaskUpdated(al)
	w.Bookings.TaskChanged(al)
	w.Bookings.AgentChanged(al.Agent)
}

func (w *wiring) Saved(al *books.Allocation) { w.Requests.TaskSaved(al) }

func (w *wiring) Readying(al *books.Allocation) {
	w.Requests.TaskReadying(al)
	w.Bookings.ReplicaChanged(al)
}

func (w *wiring) RecallChanged(al *books.Allocation, was books.Cause) {
	w.Requests.RecallChanged(al, was)
}

func (w *wiring) LeavingChanged(al *books.Allocation) {
	w.Requests.Sets.LeavingChanged(al)
	w.Planner.AgentChanged(al.Agent)
	w.Bookings.AgentUsed(al.Agent)
	if len(w.Plans.Calendar.On(al.Agent)) > 0 {
		w.Planner.RoomOpened(al.Agent) // as a booking may now keep another device
	}
}

func (w *wiring) LastOfGangLeaving(al *books.Allocation) { w.Planner.LastOfGangLeaving(al) }

func (w *wiring) DrainWaitsFor(al *books.Allocation) { w.Requests.Sets.Of(al).Touch() }

func (w *wiring) Ending(al *books.Allocation, cause books.Cause) {
	w.Requests.TaskEnding(al, cause)
	w.Planner.TaskEnding(al)
	w.Reclaimer.Census.TaskEnding(al)
	w.Bookings.TaskChanged(al)
}

// From the planner to plain offers.

func (w *wiring) WakeAgent(ag *books.Agent) { w.Cycle.WakeAgent(ag) }

func (w *wiring) BudgetsLoosened() { w.Cycle.BudgetsLoosened() }
