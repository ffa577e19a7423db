package job

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// Requests is all that are kept, with their sets. Make one with [NewRequests].
type Requests struct {
	Numbers index.Numbers
	// Classes sorts them by their constraints.
	Classes queue.Classes[*Request]
	Sets    Sets
	Gangs   Gangs
	// HasBooking reports whether the booking that a request names is there. Whoever keeps the bookings sets it.
	HasBooking func(*Request) bool

	books      *books.Books
	byID       index.Map[*books.Framework, ofFramework]
	ofSeat     index.Beside[list.List[*Request]]
	expecting  index.Beside[list.List[*Request]] // for each seat
	histories  histories
	booked     booked
	lastSerial uint64
	runTimes   queue.RunTimes
	lastPick   place.LastPick
	// broken has the gangs that have lost an offer in this event.
	broken []*Request
	// hasPriorities says that some request or task has had a priority other than zero, or was of an elastic gang.
	// hasMovers says that some could be moved, and hasSavers that some saves its work.
	hasPriorities, hasMovers, hasSavers bool
}

// ofFramework is never empty.
type ofFramework = index.Table[string, Request, *Request]

// owned is a name among those of one framework.
type owned struct {
	framework *books.Framework
	name      string
}

// NewRequests returns none.
func NewRequests(b *books.Books) *Requests {
	all := &Requests{books: b, histories: newHistories(b)}
	all.Sets = Sets{books: b, sized: map[*Set]bool{}, hung: map[*books.Allocation]bool{}}
	all.Gangs = Gangs{all: all, lacking: map[*Gang]bool{}}
	all.booked.requests = map[string]map[*Request]bool{}
	all.ofSeat.Follow(&b.Roles.Standings)
	all.expecting.Follow(&b.Roles.Standings)
	return all
}

// Get returns a framework's request, or nil.
func (all *Requests) Get(fw *books.Framework, id string) *Request {
	if requests := all.byID.Get(fw); requests != nil {
		return requests.Get(id)
	}
	return nil
}

// Find is Get by the framework's id, with an error for what is not there.
func (all *Requests) Find(framework, id string) (*Request, error) {
	fw, err := all.books.Frameworks.Find(framework)
	if err != nil {
		return nil, err
	}
	if r := all.Get(fw, id); r != nil && r.Unlaunched() > 0 {
		return r, nil
	}
	return nil, fmt.Errorf("%w %.80q of framework %q", check.ErrUnknownRequest, id, fw.ID)
}

// Values yields them in no fixed order.
func (all *Requests) Values() iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for requests := range all.byID.Values() {
			for r := range requests.Values() {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// OfSeat yields those of a seat, newest first.
func (all *Requests) OfSeat(st *books.Seat) iter.Seq[*Request] { return all.ofSeat.At(st.Number).All() }

// OfFramework returns those of a framework, in no fixed order.
func (all *Requests) OfFramework(fw *books.Framework) (found []*Request) {
	for st := range fw.Seats() {
		found = slices.AppendSeq(found, all.OfSeat(st))
	}
	return found
}

// SortByArrival sorts in place. It reads nothing that changes.
func SortByArrival(requests []*Request) []*Request {
	slices.SortFunc(requests, func(a, b *Request) int { return cmp.Compare(a.Serial, b.Serial) })
	return requests
}

// New returns a request with no age and no tasks, from a spec that has been taken in. Keep must follow.
func (all *Requests) New(spec *Spec, st *books.Seat) *Request {
	growsGang := spec.MinCount > 0 && runsGang(st.Framework, spec.ID)
	if growsGang {
		spec.Set = cmp.Or(spec.Set, setOfGang(st.Framework.Group(spec.ID)))
		all.Gangs.addOtherParts(spec, st.Framework)
	}
	r := all.unkept(spec, st, growsGang)
	r.Number = all.Numbers.Take()
	return r
}

func (all *Requests) unkept(spec *Spec, st *books.Seat, hasLaunched bool) *Request {
	r := &Request{ID: spec.ID, Job: New(spec.Gang, spec.MinCount, hasLaunched), Seat: st, all: all}
	if last := all.ofSeat.At(st.Number).First(); last != nil && last.equal(&spec.Template) {
		r.Template = last.Template
	} else {
		r.Template = spec.measured()
	}
	for i := range r.Parts {
		r.progress = append(r.progress, partProgress{size: r.Parts[i].size()})
	}
	return r
}

// Imagine returns a request for one task of a shape, to ask where that would fit. It is not kept.
func (all *Requests) Imagine(shape resources.Quantities, st *books.Seat) *Request {
	return all.unkept(&Spec{Template: Template{Only: Part{Shape: shape}}}, st, false)
}

// newAge is for the first request of a job.
func (all *Requests) newAge(r *Request) Age {
	all.lastSerial++
	age := Age{Serial: all.lastSerial, Arrived: all.books.Now()}
	if all.books.Settings.ShortestFirst {
		age.Delay = queue.Delay(all.runTimes.Expect(r.likeness(), r.TimeLimit), r.leastShare())
	}
	return age
}

// leastShare returns the part of the cluster that a new request must have at once.
func (r *Request) leastShare() float64 {
	return r.leastNeeds().DominantShare(r.all.books.Order.Total())
}

// likeness returns zero if no run times are learnt.
func (r *Request) likeness() queue.Likeness {
	if !r.all.books.Settings.ShortestFirst {
		return 0
	}
	owner := mix.Pair(mix.Text(r.Seat.Framework.ID), mix.Text(r.Role().Name))
	work := mix.Pair(mix.Text(r.Kind), uint64(r.TimeLimit))
	return queue.Likeness(max(mix.Pair(owner, work), 1))
}

// Keep adds a new request, whose id must not be in use.
func (all *Requests) Keep(r *Request) {
	all.Gangs.touch(r.Seat.Framework, r.ID)
	all.notePriority(&r.Terms)
	all.hasMovers = all.hasMovers || r.mayBeMoved() || r.Revocable && r.IsBooked() // once that is over
	all.hasSavers = all.hasSavers || r.SaveEvery > 0
	if all.byID.Get(r.Seat.Framework) == nil {
		all.byID.Put(r.Seat.Framework, new(ofFramework))
	}
	all.byID.Get(r.Seat.Framework).Add(r)
	all.ofSeat.At(r.Seat.Number).Push(&r.onSeat, r)
	all.Sets.join(r)
	all.booked.add(r)
	if !r.Constraints.IsEmpty() {
		r.Class = all.Classes.Join(&r.inClass, r, r.Constraints)
	}
}

// Cancel is for a request that has no more tasks waiting. Those on offer stay there.
func (all *Requests) Cancel(r *Request) {
	r.isCancelled = true
	all.Gangs.touch(r.Seat.Framework, r.ID)
	all.forget(r)
	if r.OnOffer() == 0 {
		r.letGoOfHistory()
	}
}

func (all *Requests) forget(r *Request) {
	requests := all.byID.Get(r.Seat.Framework)
	if requests.Delete(r.ID); requests.Len() == 0 {
		all.byID.Delete(r.Seat.Framework)
	}
	r.onSeat.Remove()
	all.Sets.leave(r)
	all.booked.remove(r)
	if r.Class != nil {
		all.Classes.Leave(&r.inClass, r.Class)
	}
	all.Numbers.GiveBack(&r.Number)
}

// HasPriorities reports false if no task could ever outrank another of its role.
func (all *Requests) HasPriorities() bool { return all.hasPriorities }

// HasMovers reports false if no task could ever be moved.
func (all *Requests) HasMovers() bool { return all.hasMovers }

// HasSavers reports false if no task could ever be displaced, or be a guest in held room.
func (all *Requests) HasSavers() bool { return all.hasSavers }

func (all *Requests) notePriority(terms *books.Terms) {
	all.hasPriorities = all.hasPriorities || terms.Priority != 0 || terms.MinCount > 0
}

// TaskLaunched must be told of each new allocation.
func (all *Requests) TaskLaunched(al *books.Allocation) {
	all.notePriority(al.Terms())
	all.hasSavers = all.hasSavers || al.Saves()
	if h := all.HistoryOf(al); h != nil {
		all.histories.countRunning(h, +1)
	}
	all.Gangs.taskLaunched(al)
	if name := al.Terms().Set; name != "" {
		set := all.Sets.named(al.Seat.Framework, name)
		set.count(spotOf(al), countOf(0), +1)
		set.countAway(-1)
		set.countUnready(al, +1)
	}
}

// TaskUpdated must be told of each that the host has changed.
func (all *Requests) TaskUpdated(al *books.Allocation) {
	all.notePriority(al.Terms())
	all.Sets.Of(al).Touch() // a drain may now take it
}

// TaskSaved must be told of each that reports a save.
func (all *Requests) TaskSaved(al *books.Allocation) {
	all.hasSavers = true
	if h := all.HistoryOf(al); h != nil {
		h.HasSaved = true
	}
}

// RecallChanged must be told of each change to why one is recalled.
func (all *Requests) RecallChanged(al *books.Allocation, was books.Cause) {
	isFirstRecall := was == 0 && al.Recalled() != 0 && !al.IsHung()
	isToRunAgain := al.Recalled() != books.OutOfTime && al.Recalled() != books.HostRequest
	if isFirstRecall && isToRunAgain {
		all.noteInterruption(al)
	}
	if was == 0 && al.Recalled() != 0 {
		all.Gangs.taskLeaving(al, al.Recalled())
	}
	set := all.Sets.Of(al)
	if !al.IsHung() { // one that has hung stays away, as its host may have replaced it
		set.countAway(al.Recalled().Leaving() - was.Leaving())
	}
	set.countUnready(al, was.Leaving()-al.Recalled().Leaving())
	set.count(spotOf(al), countOf(was), -1)
	set.count(spotOf(al), countOf(al.Recalled()), +1)
}

// TaskEnding must be told of each that ends: for a cause, or with none if the host has ended it.
func (all *Requests) TaskEnding(al *books.Allocation, cause books.Cause) {
	ranItsCourse := cause == 0 && (al.Recalled() == 0 || al.Recalled() == books.OutOfTime)
	h := all.HistoryOf(al)
	if ranItsCourse && al.Likeness() != 0 {
		run := all.books.Since(al.Start())
		if h != nil && al.Saves() && al.Run().IsResumed {
			run = h.RunTime(all.books.Now()) // its last run was only the rest of its work
		}
		all.runTimes.Learn(al.Likeness(), run)
	}
	isLost := cause != 0 && cause != books.FrameworkRemoved && al.Recalled() == 0
	if isLost && !al.IsHung() {
		all.noteInterruption(al)
	}
	if al.Recalled() == 0 {
		all.Gangs.taskLeaving(al, cause)
	}
	if h != nil {
		all.histories.countRunning(h, -1)
	}
	set := all.Sets.Of(al)
	if set == nil {
		return
	}
	if al.Recalled() == 0 {
		set.countUnready(al, -1)
		if (cause != 0 || al.Terms().AwaitsReady) && !al.IsHung() {
			set.countAway(+1)
		}
	}
	all.Sets.setHung(al, false)
	set.count(spotOf(al), countOf(al.Recalled()), -1)
}

func (all *Requests) noteInterruption(al *books.Allocation) {
	if h := all.HistoryOf(al); h != nil {
		all.histories.interrupt(h)
	}
}
