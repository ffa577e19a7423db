package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// Agents has the active agents in three indexes. In now they are by what is free, in later by what
// may come free, and in returning by what a recall of loans could free.
type Agents struct {
	books            *books.Books
	plans            *timeline.Timeline
	outlook          *outlook
	now              choose.Chooser[*books.Agent]
	inNow            index.Beside[choose.Member[*books.Agent]]
	later, returning onDemand
	prospects        index.Beside[prospect]
}

// prospect is what a choice of a hold's agents keeps of one.
type prospect struct {
	// bounds has what will be free as Near, and the whole agent as Far, if hasBounds is set.
	bounds    place.Bounds
	hasBounds bool
	// firstEnd is when the first time limit there ends, as later has last measured it. It is zero if nothing runs.
	firstEnd time.Duration
	// consideredIn is the last choice that has looked at it.
	consideredIn uint64
}

func (as *Agents) init(p *Planner) {
	as.books, as.plans, as.outlook = p.books, p.Plans, &p.outlook
	as.now.Free.Measure = as.measureNow
	as.now.Packing.Measure = as.measureRoom
	as.now.Packs = p.books.Settings.Packs()
	as.now.MemberOf = as.memberOf
	as.later.init(p.books, as.measureLater)
	as.returning.init(p.books, as.measureReturning)
}

func (as *Agents) start() {
	as.inNow.Follow(&as.books.Agents.Numbers)
	as.prospects.Follow(&as.books.Agents.Numbers)
}

func (as *Agents) memberOf(ag *books.Agent) *choose.Member[*books.Agent] {
	return as.inNow.At(ag.Number)
}

func (as *Agents) prospectOf(ag *books.Agent) *prospect { return as.prospects.At(ag.Number) }

// rejoin takes an agent out of the indexes, and puts it in again if it is active.
func (as *Agents) rejoin(ag *books.Agent) {
	as.now.Leave(as.memberOf(ag))
	if ag.IsActive() {
		as.now.Join(as.memberOf(ag), ag, ag.ID, ag.Site())
	}
	as.later.rejoin(ag)
	as.returning.rejoin(ag)
}

func (as *Agents) changed(ag *books.Agent) {
	as.now.Changed(as.memberOf(ag))
	as.later.changed(ag)
	as.returning.changed(ag)
}

// planEnded is for an agent of such a plan. It may serve another hold, though its room is still kept.
func (as *Agents) planEnded(ag *books.Agent) { as.later.changed(ag) }

// prospectChanged must follow any change to an agent's total, or to its lasting holdings.
func (as *Agents) prospectChanged(ag *books.Agent) {
	if as.prospects.Get(ag.Number).hasBounds {
		as.prospectOf(ag).hasBounds = false
		as.later.changed(ag)
	}
}

// boundsLater returns the most that could come to fit on an agent.
func (as *Agents) boundsLater(ag *books.Agent) *place.Bounds {
	p := as.prospectOf(ag)
	if !p.hasBounds {
		p.bounds = place.Bounds{Near: place.SizeOfRoom(as.outlook.prospectOf(ag)), Far: place.SizeOfRoom(ag.Total())}
		p.hasBounds = true
	}
	return &p.bounds
}

// boundsOf returns the most that could fit on an agent now.
func (as *Agents) boundsOf(ag *books.Agent) *place.Bounds { return as.now.BoundsOf(as.memberOf(ag)) }

// mayFit reports false if the tasks of need cannot all start now.
func (as *Agents) mayFit(need *place.Need) bool {
	return as.now.Free.All().MayFit(need, as.books.Now())
}

// mayFitOn reports false if none can on that agent.
func (as *Agents) mayFitOn(ag *books.Agent, need *place.Need) bool {
	return as.boundsOf(ag).MayFit(need, as.books.Now())
}

// allowedFor returns those that a request's constraints allow, of any size.
func (as *Agents) allowedFor(r *job.Request) (allowed []*books.Agent) {
	r.AgentsIn(as.later.read()).Each(&place.Need{Far: true}, as.books.Now(), 0, func(ag *books.Agent) bool {
		if r.Allows(ag) {
			allowed = append(allowed, ag)
		}
		return true
	})
	return allowed
}

// roomFor returns what counts as room on an agent for some tasks, before constraints and reservations.
type roomFor func(job.Tasks, *books.Agent) resources.Resources

// gangIn returns a request's next start, to be fitted on the agents of an index.
func gangIn(index *place.Index[*books.Agent], r *job.Request, roomOn roomFor) (gang place.Gang[*books.Agent]) {
	for tasks := range r.Next {
		task := tasks.BorrowingTask(r.TakesRevocable())
		usableOn := func(ag *books.Agent) (room resources.Resources) {
			if !tasks.Allows(ag) {
				return room
			}
			return r.Seat.UsableFor(&task, ag, roomOn(tasks, ag))
		}
		agents := tasks.EachAllowed(r.AgentsIn(index), &place.Need{Size: *tasks.Size, Far: true})
		gang.Parts = append(gang.Parts, place.Part[*books.Agent]{Task: &task, Tasks: tasks.AtOnce, Agents: agents, RoomOn: usableOn})
	}
	return gang
}

// measureNow orders agents as the settings say. Near is what any request may take, and Far is with the room that is kept.
func (as *Agents) measureNow(ag *books.Agent, facts *place.Facts) {
	facts.Bounds = place.Bounds{}
	if ag.Free().IsEmpty() {
		return // no search finds it, so it may as well stay where it is
	}
	facts.Far = place.SizeOfRoom(ag.Free().Resources)
	facts.Near, facts.ClosesAt = facts.Far, timeline.ClosesAt(ag)
	facts.BookedAt = as.plans.Calendar.BookedAt(ag)
	if as.plans.KeepsRoomOn(ag) {
		facts.Near = place.SizeOfRoom(as.plans.OpenToAll(ag))
	}
	for _, pt := range as.plans.On(ag) {
		facts.Until = max(facts.Until, place.HasKeptRoom)
		if pt.Plan.HasTime() {
			facts.Until = max(facts.Until, pt.Plan.ReadyAt)
		}
	}
	for _, room := range as.plans.Calendar.On(ag) {
		if room.IsLive {
			facts.Until = max(facts.Until, place.HasKeptRoom, room.Start)
		}
	}
	facts.Major = as.placeInOrder(ag)
}

func (as *Agents) placeInOrder(ag *books.Agent) uint64 {
	if settings := &as.books.Settings; settings.IsShuffled() {
		return mix.Pair(settings.Seed, mix.Text(ag.ID))
	}
	return ag.Rank()
}

// measureReturning has what is free, leaving or recallable, less what single tasks have had others evicted for.
// It does not take off the room of a gang, as a change on another agent may open that to the gang again.
func (as *Agents) measureReturning(ag *books.Agent, facts *place.Facts) {
	var paid place.Kept
	for _, pt := range as.plans.On(ag) {
		if r := pt.Plan.Request; pt.Plan.Evicts && r != nil && !r.Gang {
			paid = paid.Plus(*pt.Room())
		}
	}
	room := place.SizeOfRoom(paid.Leaves(freeWithout(ag, (*books.Allocation).MayBeRecalled)))
	facts.Bounds = place.Bounds{Near: room, Far: room, ClosesAt: timeline.ClosesAt(ag)}
	facts.Major = as.placeInOrder(ag)
}

// freeWithout returns what would be free without some allocations, those that are leaving, and the offers that may be recalled.
func freeWithout(ag *books.Agent, goes func(*books.Allocation) bool) resources.Resources {
	parts := []resources.Resources{ag.Free().Resources}
	for o := range ag.Offers() {
		if o.MayBeRecalled() {
			parts = append(parts, o.Booked())
		}
	}
	for al := range ag.Allocations() {
		if al.IsLeaving() || goes(al) {
			parts = append(parts, al.Booked())
		}
	}
	return resources.Sum(parts...)
}

// measureLater orders agents by how well they would serve a hold: those that no plan has, then by the
// first time limit that ends there, then the emptiest.
func (as *Agents) measureLater(ag *books.Agent, facts *place.Facts) {
	facts.Bounds = *as.boundsLater(ag)
	facts.ClosesAt = timeline.ClosesAt(ag)
	firstEnd := deadline.Never
	for al := range ag.Allocations() {
		firstEnd = min(firstEnd, al.End())
	}
	if !ag.HasAllocations() {
		firstEnd = 0
	}
	firstEnd = max(firstEnd, 0)
	as.prospectOf(ag).firstEnd, facts.Major = firstEnd, uint64(firstEnd)
	if slices.ContainsFunc(as.plans.On(ag), func(pt *timeline.Plot) bool { return !pt.Plan.HasEnded() }) {
		facts.Major |= 1 << 63 // beyond any time
	}
	total := ag.Total().Counts()
	facts.Minor = tree.Ordinal(total.Sub(ag.Unallocated().Counts()).DominantShare(total))
}

// measureRoom gives packing the firm room that is free and not kept.
func (as *Agents) measureRoom(ag *books.Agent, room *pack.Room) {
	free := ag.Free().Resources
	for _, pt := range as.plans.On(ag) {
		free = pt.Room().Leaves(free)
	}
	if booked, by := as.plans.Calendar.LiveRoom(ag, new(timeline.Anybody())); by != nil {
		free = booked.Leaves(free)
	}
	choose.MeasureRoom(free, room)
	room.Horizon = pack.Horizon{Up: timeline.ClosesAt(ag), Unbooked: as.plans.Calendar.BookedAt(ag)}
}

// learnShape tells packing of a request that is new, not of one that only changes its priority or count.
func (as *Agents) learnShape(r *job.Request) {
	if !as.now.Packs {
		return
	}
	packing := &as.now.Packing
	for part := range r.EachPart {
		shape := pack.Shape{Amounts: part.Shape, Models: part.Models}
		if tasks := r.CountOf(part); tasks > 0 {
			packing.Learn(shape, tasks, packing.Agents(), *as.books.Totals.All())
		}
	}
}

// repriceIfDue follows each event and each grant to a request. So it is never due
// between events, and a restored allocator prices at the same moments as the first.
func (as *Agents) repriceIfDue() {
	packing, all := &as.now.Packing, as.books.Totals.All()
	if !packing.IsDue(*all) {
		return
	}
	cluster := pack.Cluster{Agents: packing.Agents()}
	for ag := range as.books.Agents.ByArrival() {
		if ag.IsActive() {
			total := ag.Total().Firm().Counts()
			cluster.Total, cluster.Largest = cluster.Total.Add(total), cluster.Largest.Max(total)
		}
	}
	packing.Reprice(cluster, *all)
}
