package job

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// An elastic gang's group, which has the request's id as its name, says whether it still runs.

// runsGang reports whether tasks of the elastic gang with that id run, and are to stay.
func runsGang(fw *books.Framework, id string) bool {
	g := fw.Group(id)
	return g.IsStaying() && g.Minimums() != nil
}

// setOfGang returns the set that its tasks are in, which those that join it belong to as well.
func setOfGang(g *books.Group) string {
	for al := range g.Members() {
		return al.Terms().Set
	}
	return ""
}

// GrowingFrom returns the request that would add to the group of a task, or nil.
func (all *Requests) GrowingFrom(al *books.Allocation) *Request {
	if r := all.Get(al.Seat.Framework, al.Group().Name()); r != nil && r.IsElastic() && r.HasLaunched() {
		return r
	}
	return nil
}

// AwaitsFirstLaunch reports whether an elastic gang has offers of an earlier cycle, and has launched nothing.
// It must not grow meanwhile: were those offers lost and a later one launched, it would run below its minimum.
func (r *Request) AwaitsFirstLaunch() bool {
	if !r.IsGrowing() || r.HasLaunched() {
		return false
	}
	for _, id := range r.offers { // those of earlier cycles come first
		if o := r.all.books.Offers.Get(id); o != nil {
			return !o.IsNew()
		}
	}
	return false
}

// joinsGroup reports whether its tasks must be in the group that has its id as the name, as others may join them later.
func (r *Request) joinsGroup() bool { return r.IsElastic() || r.ReplaceWithin > 0 || r.isReplacement }

// TimeLeft is timeLeft, with deadline.Never for no limit.
func (r *Request) TimeLeft() time.Duration { return deadline.OrNever(r.timeLeft()) }

// timeLeft returns the time limit of a task that starts now. That of a gang is the whole job's, so a task that joins it does not prolong it.
func (r *Request) timeLeft() time.Duration {
	if r.TimeLimit == 0 || !r.joinsGroup() {
		return r.TimeLimit
	}
	left := r.TimeLimit
	if g := r.Seat.Framework.Group(r.ID); g != nil {
		for al := range g.Members() {
			if al.Recalled() == 0 {
				left = min(left, al.End()-r.all.books.Now())
			}
		}
	}
	return max(left, 1) // as zero would be none
}

// LentToGang returns the reservations that a growing gang has borrowed so far.
func (r *Request) LentToGang() (lent resources.Resources) {
	if g := r.Seat.Framework.Group(r.ID); g != nil && r.AddsToGang() {
		for al := range g.Members() {
			lent = lent.Add(al.Borrowed().Filter(items.IsReserved))
		}
	}
	return lent
}

// setPredecessorAside is for a gang that is about to form a group with its request's id as the name. An earlier
// gang with that id may still run, or be on its way out. That one's group is renamed, so that neither ends with the other.
func (r *Request) setPredecessorAside() {
	g := r.Seat.Framework.Group(r.ID)
	if g == nil {
		return
	}
	for al := range g.Members() {
		if al.Start() <= r.Queued {
			r.Seat.Framework.SetGroupAside(g)
			return
		}
	}
}

func (all *Requests) noteIfBroken(r *Request) {
	if r.IsBroken() && !r.isToBeWithdrawn {
		r.isToBeWithdrawn = true
		all.broken = append(all.broken, r)
	}
}

// WithdrawBrokenGangs rescinds the other offers of the gangs that have lost one.
func (all *Requests) WithdrawBrokenGangs() {
	for len(all.broken) > 0 {
		var rest []*books.Offer
		for _, r := range all.broken {
			r.isToBeWithdrawn = false
			if !r.isCancelled && !r.HasLaunched() {
				rest = append(rest, r.outstandingOffers()...)
			}
		}
		all.broken = nil
		withdraw(rest)
	}
}

// outstandingOffers is for a gang.
func (r *Request) outstandingOffers() (offers []*books.Offer) {
	for _, id := range r.offers {
		if o := r.all.books.Offers.Get(id); o != nil {
			offers = append(offers, o)
		}
	}
	return offers
}

func withdraw(offers []*books.Offer) {
	books.RescindAll(slices.Compact(books.SortOffers(offers)), books.GangWithdrawn)
}
