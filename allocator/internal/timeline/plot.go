package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Plot is a plan's room on one agent.
type Plot struct {
	Plan    *Plan
	Agent   *books.Agent
	tasks   int
	parts   []string // of each task, if the request has any
	room    place.Kept
	movedIn uint64 // the last of Timeline.moves that has kept it
}

// Tasks returns how many it has room for.
func (pt *Plot) Tasks() int { return pt.tasks }

// TasksOf returns how many of those are of a named part.
func (pt *Plot) TasksOf(part string) (tasks int) {
	for name := range pt.EachTask {
		if name == part {
			tasks++
		}
	}
	return tasks
}

// EachTask yields the part of each task, which is empty if the request has none.
func (pt *Plot) EachTask(yield func(string) bool) {
	for i := range pt.tasks {
		var part string
		if i < len(pt.parts) {
			part = pt.parts[i]
		}
		if !yield(part) {
			return
		}
	}
}

// IsAllowed reports whether the constraints of the plan's request let its tasks onto its agent.
func (pt *Plot) IsAllowed() bool {
	for part := range pt.EachTask {
		if !pt.Plan.Request.TasksOf(part).Allows(pt.Agent) {
			return false
		}
	}
	return true
}

// Room returns what it keeps. The caller must not change that.
func (pt *Plot) Room() *place.Kept { return &pt.room }

// IsFree reports whether all its room is.
func (pt *Plot) IsFree() bool { return pt.room.IsIn(pt.Agent.Free().Resources) }

func (pt *Plot) charge() resources.Quantities {
	if pt.room.Exact.IsEmpty() {
		return pt.room.Plain
	}
	borrower := place.Task{Borrower: pt.Plan.Role.Name}
	return pt.room.Charge().Add(amounts.WithModels(borrower.Loan(pt.room.Exact)))
}

// Keep adds room for some tasks on an agent.
func (pl *Plan) Keep(room place.Choice[*books.Agent]) *Plot {
	pt := pl.PlotOn(room.Agent)
	if pt == nil {
		pt = pl.openPlot(room.Agent)
	}
	pt.tasks += room.Tasks
	pt.parts = slices.Concat(pt.parts, room.Parts)
	pt.setRoom(pt.room.Plus(room.Room))
	return pt
}

func (pl *Plan) openPlot(ag *books.Agent) *Plot {
	tl := pl.timeline
	if !tl.hasPlotsOn(ag) {
		*tl.onAgent.At(ag.Number) = &keptRoom{}
		tl.agents++
	}
	kept, pt := *tl.onAgent.At(ag.Number), &Plot{Plan: pl, Agent: ag}
	pl.plots = append(pl.plots, pt)
	pl.watchClosing(pt)
	byAge := func(other *Plot, serial uint64) int { return cmp.Compare(other.Plan.Serial, serial) }
	at, _ := slices.BinarySearchFunc(kept.plots, pl.Serial, byAge)
	kept.plots = slices.Insert(kept.plots, at, pt)
	if !pl.Evicts {
		tl.holdPlots++
	}
	tl.watcher.PlanGainedRoom(pl)
	return pt
}

// setRoom is the one place where kept room, and the quota that is kept with it, change.
func (pt *Plot) setRoom(room place.Kept) {
	pl, tl := pt.Plan, pt.Plan.timeline
	before := pt.charge()
	pt.room = room
	tl.changes++
	tl.firm.changed(pl)
	after := pt.charge()
	pl.Role.Account.Refund(ledger.Kept, before)
	pl.Role.Account.Charge(ledger.Kept, after)
	if !pl.Evicts {
		for s := &pl.Request.Seat.Standing; s != nil; s = s.Above() {
			below := tl.ofStanding.At(s.Number)
			below.held = below.held.Sub(before).Add(after)
		}
	}
	tl.watcher.AgentChanged(pt.Agent)
}

// letGo gives its room back to everybody. The caller takes it out of its plan.
func (pt *Plot) letGo() {
	pl, tl, ag := pt.Plan, pt.Plan.timeline, pt.Agent
	pt.setRoom(place.Kept{})
	kept := *tl.onAgent.At(ag.Number)
	kept.plots = slices.DeleteFunc(kept.plots, func(other *Plot) bool { return other == pt })
	if len(kept.plots) == 0 {
		tl.idle = tl.idle.Sub(kept.idle)
		*tl.onAgent.At(ag.Number) = nil
		tl.agents--
	}
	if !pl.Evicts && !pl.hasEnded {
		tl.holdPlots--
	}
	tl.watcher.RoomOpened(ag)
}

// DropTask takes one task out of the plot of a hold for like tasks. The plot goes with its last.
func (pt *Plot) DropTask() {
	pl := pt.Plan
	pt.tasks--
	if pt.tasks == 0 {
		pl.plots = slices.DeleteFunc(pl.plots, func(other *Plot) bool { return other == pt })
		pt.letGo()
		return
	}
	pt.setRoom(pt.room.WithoutTask(pl.Request.Only.Shape))
	pl.timeline.watcher.RoomOpened(pt.Agent)
}

// Use notes that a request's task, or anything for a role, has been given out of the plot.
// A role's plan ends when it is used up.
func (pt *Plot) Use(given resources.Resources) {
	pt.setRoom(pt.room.After(given))
	if pl := pt.Plan; pl.Request == nil {
		pl.timeline.watcher.QuotaOpened()
		if pl.IsUsedUp() {
			pl.End()
		}
	}
}

// Grant is Seat.Grant for a seat that may be given what a Reclaim has freed for its role.
func (tl *Timeline) Grant(
	st *books.Seat, ag *books.Agent, given *books.Portion, borrowed resources.Resources,
) *books.Offer {
	reclaimed := tl.OpenPlot(st.Role, ag)
	o := st.Grant(ag, given, borrowed)
	if reclaimed != nil {
		reclaimed.Use(items.Behind(given.Resources, borrowed))
	}
	return o
}

// MoveTo gives a hold other room, which is ready at a time. It reports whether the hold has left any agent.
func (pl *Plan) MoveTo(rooms []place.Choice[*books.Agent], readyAt time.Duration) (hasLeft bool) {
	tl := pl.timeline
	tl.moves++
	hasNewTime := readyAt != pl.ReadyAt
	pl.ReadyAt = readyAt
	for i := range rooms {
		room, ag := &rooms[i], rooms[i].Agent
		pt := pl.PlotOn(ag)
		switch {
		case pt == nil:
			pt = pl.Keep(*room)
		case !pt.room.Equal(room.Room):
			pt.setRoom(room.Room)
			tl.watcher.RoomOpened(ag)
		case hasNewTime && HasRoom(ag):
			tl.watcher.RoomOpened(ag)
		}
		pt.tasks, pt.parts, pt.movedIn = room.Tasks, room.Parts, tl.moves
	}
	pl.plots = slices.DeleteFunc(pl.plots, func(pt *Plot) bool {
		isLeft := pt.movedIn != tl.moves
		if isLeft {
			pt.letGo()
			hasLeft = true
		}
		return isLeft
	})
	pl.WatchWindows()
	return hasLeft
}

// HasRoom reports whether anything on an agent is available: free or lent.
func HasRoom(ag *books.Agent) bool { return !ag.Free().IsEmpty() || ag.HasLoans() }

// CountIdle must follow any change to what is free, lent or kept on an agent.
func (tl *Timeline) CountIdle(ag *books.Agent) {
	if !tl.hasPlotsOn(ag) {
		return
	}
	kept := *tl.onAgent.At(ag.Number)
	if !HasRoom(ag) && kept.idle.IsEmpty() {
		return // as for most agents of a hold
	}
	idle := tl.idleOn(ag)
	tl.idle = tl.idle.Sub(kept.idle).Add(idle)
	kept.idle = idle
}

func (tl *Timeline) idleOn(ag *books.Agent) resources.Quantities {
	var kept resources.Quantities
	var exact resources.Resources
	for i, pt := range tl.On(ag) {
		if pt.awaitsLargeTask(i) {
			continue
		}
		room := pt.room
		// A borrower can have the quota that comes with the room, whoever frees it.
		if pl := pt.Plan; i == 0 && pl.HasTime() && pl.mayBorrow() {
			room = pt.roomBeyondComing()
		}
		kept = kept.Add(room.Charge())
		exact = exact.Add(room.Exact)
	}
	if ag.HasDevices() {
		// What is free on other devices is not part of it.
		available := ag.Free().Add(ag.Lent())
		awaited := devices.Of(place.Kept{Exact: exact}.MovedInto(available).Exact).Sub(available)
		kept = kept.Sub(awaited.PlainQuantities())
	}
	return kept.Min(ag.Free().Plain.Add(ag.Lent().PlainQuantities()))
}

func (pl *Plan) mayBorrow() bool { return pl.Request.Revocable && pl.timeline.books.Settings.LendIdle }

// awaitsLargeTask reports whether a hold, with that many plans before it on its agent, need keep nothing yet. That is
// so if it cannot start before one of the tasks ends that would each free enough alone. Say an agent of 8 cpus runs
// a task of 6, and another of 6 waits: the 2 that are left can go to others, as they would not bring its start nearer.
func (pt *Plot) awaitsLargeTask(plansBefore int) bool {
	ag := pt.Agent
	if pt.Plan.Evicts || !pt.room.IsByAmount() || ag.NeedsRecount() {
		return false
	}
	if !ag.HasAllocations() && !ag.HasOffers() {
		return false
	}
	need, rest, large := pt.room.Charge(), ag.Total().PlainQuantities(), 0
	count := func(task resources.Resources) {
		if frees := task.PlainQuantities(); frees.Contains(need) {
			rest = rest.Sub(frees)
			large++
		}
	}
	for al := range ag.Allocations() {
		count(al.Booked())
	}
	for o := range ag.Offers() {
		for _, placed := range o.Placements() {
			if !placed.IsUnannounced {
				count(placed.Resources)
			}
		}
	}
	return large > plansBefore && !rest.Contains(need)
}

// comingFromVictims returns what the plan's victims on the agent will free.
func (pt *Plot) comingFromVictims() (coming place.Kept) {
	for al := range pt.Agent.Allocations() {
		if pt.Plan.timeline.planAwaiting(al) == pt.Plan {
			coming = coming.Plus(place.Keep(al.Booked()))
		}
	}
	return coming
}

// roomBeyondComing returns the part of a hold's room that the tasks which end in time will not free.
func (pt *Plot) roomBeyondComing() place.Kept {
	room := pt.room
	for al := range pt.Agent.Allocations() {
		if al.End() <= pt.Plan.ReadyAt {
			room = room.Minus(place.Keep(al.Booked()))
		}
	}
	return room
}
