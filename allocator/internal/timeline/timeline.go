// Package timeline owns who has which room from when. It keeps plans, and says what they leave to everybody else.
// It does not decide which plans there are, or on which agents: the planner and package reclaim do.
//
// A plan keeps room on some agents, and the quota for it, for tasks that do not fit yet. A hold is a plan that waits
// for tasks to end. A reclaim and a recalled loan are plans that evict. A plot is a plan's room on one agent.
// A taker is whoever wants room, and [Timeline.KeptFrom] is the one rule for what it may not have.
//
// It reads the books and the requests. Of the books it changes ledger.Kept, and which victims are awaited.
//
// Invariants:
//   - Plans that evict outrank holds, and older plans younger ones, so two never wait for each other.
//   - A plan that has ended keeps its room until [Timeline.LetGoOfEnded], so that no room opens in
//     the midst of a cycle.
//   - Every plan that has not ended has a time at which it is reviewed.
package timeline

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/resources"
)

// Timeline is all plans. Make one with [New].
type Timeline struct {
	Calendar Calendar

	books   *books.Books
	watcher Watcher

	holds, evicting *btree.BTreeG[*Plan] // by age
	cleared         *btree.BTreeG[*Plan] // likewise; see Cleared
	protected       []*Plan              // those of protected requests
	lastSerial      uint64
	changes         uint64
	onAgent         index.Beside[*keptRoom]
	ofRequest       index.Beside[[]*Plan] // oldest first
	ofStanding      index.Beside[standingPlans]
	victimOf        index.Map[*books.Allocation, Plan]
	firm            firmPlans

	// These count agents with kept room, the plots of holds, seats with holds, and plans for roles.
	agents, holdPlots, holdingSeats, forRoles int
	idle                                      resources.Quantities // over all agents

	// These wait for the end of the event, or the start of the next cycle.
	ended, inDoubt, stale, toReview []*Plan
	areAllInDoubt                   bool
	moves                           uint64 // so far; each marks the plots that it keeps
}

// standingPlans is what is kept for a seat or a role.
type standingPlans struct {
	holds []*Plan              // of a seat
	plan  *Plan                // of a role, for a Reclaim that no request stands for
	held  resources.Quantities // the room of its holds and those below it
}

// keptRoom is the plots on one agent.
type keptRoom struct {
	plots []*Plot // oldest plan first
	// idle is the plain scalars of their room that are available: free or lent.
	idle resources.Quantities
}

// Watcher is told how plans have changed.
type Watcher interface {
	PlanOpened(*Plan)
	PlanEnded(*Plan)
	// PlanGainedRoom is for a plan with one more agent, or one victim fewer to wait for.
	PlanGainedRoom(*Plan)
	// AgentChanged is for any change to the room that is kept on an agent. It must call Timeline.CountIdle.
	AgentChanged(*books.Agent)
	// RoomOpened is for an agent on which less is kept from somebody than before.
	RoomOpened(*books.Agent)
	// CalendarChanged is for an agent on which bookings keep other room than before.
	CalendarChanged(*books.Agent)
	// QuotaOpened is for when a role has used quota that was kept for it.
	QuotaOpened()
}

// New returns a timeline with no plans.
func New(b *books.Books, requests *job.Requests, watcher Watcher) *Timeline {
	isOlder := func(a, b *Plan) bool { return a.Serial < b.Serial }
	tl := &Timeline{books: b, watcher: watcher, holds: btree.NewG(16, isOlder), evicting: btree.NewG(16, isOlder)}
	tl.cleared = btree.NewG(16, isOlder)
	tl.Calendar, tl.firm = newCalendar(b, watcher), newFirmPlans()
	tl.onAgent.Follow(&b.Agents.Numbers)
	tl.ofRequest.Follow(&requests.Numbers)
	tl.ofStanding.Follow(&b.Roles.Standings)
	return tl
}

// IsEmpty reports whether no room is kept anywhere.
func (tl *Timeline) IsEmpty() bool { return tl.agents == 0 && tl.Calendar.IsEmpty() }

// Counts says how much there is of each thing.
type Counts struct {
	Holds, Evicting, ForRoles int
	// Agents is those with kept room, HoldPlots the plots of holds, and HoldingSeats the seats with any.
	Agents, HoldPlots, HoldingSeats int
}

// Counts returns them as they stand.
func (tl *Timeline) Counts() Counts {
	return Counts{tl.holds.Len(), tl.evicting.Len(), tl.forRoles, tl.agents, tl.holdPlots, tl.holdingSeats}
}

// LastSerial returns that of the newest plan there has been.
func (tl *Timeline) LastSerial() uint64 { return tl.lastSerial }

// Changes returns a count that grows whenever a plan ends, or keeps other room.
func (tl *Timeline) Changes() uint64 { return tl.changes }

// Idle returns the plain scalars of all kept room that are available: free or lent.
func (tl *Timeline) Idle() resources.Quantities { return tl.idle }

// All returns the plans, oldest first.
func (tl *Timeline) All() []*Plan { return sortByAge(append(tl.Holds(), tl.Evicting()...)) }

// Holds returns the plans that do not evict, oldest first.
func (tl *Timeline) Holds() []*Plan { return listOf(tl.holds) }

// Evicting returns the others, oldest first.
func (tl *Timeline) Evicting() []*Plan { return listOf(tl.evicting) }

// Cleared returns the plans of requests that evict and have no victims left, oldest first.
func (tl *Timeline) Cleared() []*Plan { return listOf(tl.cleared) }

// AnyEvicting reports whether any plan that evicts passes a test.
func (tl *Timeline) AnyEvicting(test func(*Plan) bool) (isFound bool) {
	tl.evicting.Ascend(func(pl *Plan) bool {
		isFound = test(pl)
		return !isFound
	})
	return isFound
}

func listOf(byAge *btree.BTreeG[*Plan]) (plans []*Plan) {
	byAge.Ascend(func(pl *Plan) bool {
		plans = append(plans, pl)
		return true
	})
	return plans
}

func sortByAge(plans []*Plan) []*Plan {
	slices.SortFunc(plans, func(a, b *Plan) int { return cmp.Compare(a.Serial, b.Serial) })
	return plans
}

// oldestHold returns nil if there is none.
func (tl *Timeline) oldestHold() *Plan {
	oldest, _ := tl.holds.Min()
	return oldest
}

// PatientHold returns the oldest hold, once it has outlived those that wait in vain, and otherwise nil.
// A task in its room would put off its start, perhaps again and again, so victims are named elsewhere if they can be.
func (tl *Timeline) PatientHold() *Plan {
	oldest := tl.oldestHold()
	if oldest == nil || (tl.books.Now()-oldest.Began)/2 < tl.books.Settings.HoldTimeout {
		return nil
	}
	return oldest
}

// Of returns the plans of a request, oldest first.
func (tl *Timeline) Of(r *job.Request) []*Plan { return tl.ofRequest.Get(r.Number) }

// Has reports whether a request has any.
func (tl *Timeline) Has(r *job.Request) bool { return len(tl.Of(r)) > 0 }

// EvictingFor counts the starts of a request that victims have been named for.
func (tl *Timeline) EvictingFor(r *job.Request) (count int) {
	for _, pl := range tl.Of(r) {
		if pl.IsPaidFor() {
			count++
		}
	}
	return count
}

// LeastNeeded returns the youngest hold of a request that has plans, or else its youngest plan.
func (tl *Timeline) LeastNeeded(r *job.Request) *Plan {
	plans := tl.Of(r)
	for _, pl := range slices.Backward(plans) {
		if !pl.Evicts {
			return pl
		}
	}
	return plans[len(plans)-1]
}

// EndedByStart returns the plan that a request would no longer need if it started outside its plans, or nil.
func (tl *Timeline) EndedByStart(r *job.Request) *Plan {
	if plans := len(tl.Of(r)); plans > 0 && plans == r.MostPlans() {
		return tl.LeastNeeded(r)
	}
	return nil
}

// HoldsOf returns those of a seat, oldest first.
func (tl *Timeline) HoldsOf(st *books.Seat) []*Plan { return tl.ofStanding.At(st.Number).holds }

// HeldFor returns the room of the holds of a seat, or of all below a role.
func (tl *Timeline) HeldFor(s *books.Standing) resources.Quantities {
	return tl.ofStanding.At(s.Number).held
}

// OfRole returns the plan of a Reclaim that no request stands for, or nil.
func (tl *Timeline) OfRole(r *books.Role) *Plan {
	if tl.forRoles == 0 {
		return nil
	}
	return tl.ofStanding.At(r.Number()).plan
}

// On returns the plots on an agent, oldest plan first. Some may be of plans that have ended in this event.
func (tl *Timeline) On(ag *books.Agent) []*Plot {
	if tl.agents > 0 {
		if kept := *tl.onAgent.At(ag.Number); kept != nil {
			return kept.plots
		}
	}
	return nil
}

// KeepsRoomOn reports whether there is any, or a booking has room there.
func (tl *Timeline) KeepsRoomOn(ag *books.Agent) bool {
	return tl.hasPlotsOn(ag) || len(tl.Calendar.On(ag)) > 0
}

func (tl *Timeline) hasPlotsOn(ag *books.Agent) bool {
	return tl.agents > 0 && *tl.onAgent.At(ag.Number) != nil
}
