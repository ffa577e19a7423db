package planner

import (
	"cmp"
	"slices"
	"sort"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
)

// This file says in which order waiting requests are expected to start.

// maxForecast is how many starts a forecast looks at, so that it does not grow with the backlog.
const maxForecast = 5000

// expectedStart is one start of a request. It has copies of what pools go by, as a listing outlasts the lock.
type expectedStart struct {
	queue.Job
	role  *books.Role
	class *queue.Class[*job.Request]
}

func startOf(r *job.Request) expectedStart {
	needs := r.Needs().Add(amounts.Models(r.Claim()))
	return expectedStart{queue.Job{Needs: needs, Limit: r.Limit()}, r.Role(), r.Class}
}

// contender is a role or a seat with requests waiting. The next start is that of the one with
// the lowest share on each level of the tree, and it raises the share of all that are above it.
type contender struct {
	share, weight float64
	// isWithinScope says that it is below a listed scope, where the priority of its next start goes before its share.
	isWithinScope bool
	// below is in order. A seat has none.
	below []*contender
	// request is a seat's next, of which some starts are left. It is nil once the seat has no more.
	request    *job.Request
	startsLeft int
	passedOver int // requests that are impossible
}

// expectStarts fills in the order, up to the first start of one request if that is not nil.
func (f *Forecast) expectStarts(last *job.Request) {
	top, total := f.gatherContenders(), f.books.Order.Total()
	for len(top.below) > 0 && len(f.starts) < maxForecast {
		seat := top.nextSeat()
		r := seat.request
		if seat.startsLeft == r.Starts() {
			f.firstStartOf[r] = len(f.starts)
		}
		start := startOf(r)
		f.starts = append(f.starts, start)
		if r == last {
			return
		}
		if seat.startsLeft--; seat.startsLeft == 0 {
			f.moveOn(seat, f.behind(r))
		}
		top.chargeFirst(start.Needs.DominantShare(total))
	}
}

// gatherContenders returns the top of their tree. Those with equal shares are in the order of the line.
func (f *Forecast) gatherContenders() *contender {
	top := &contender{}
	known := map[*books.Standing]*contender{nil: top}
	var join func(*books.Standing, *contender)
	join = func(s *books.Standing, c *contender) {
		c.share, c.weight = f.books.ShareOf(&s.Node), s.Weight()
		c.isWithinScope = s.Value.Role.Scope.IsListed && !s.IsListedScope()
		known[s] = c
		if known[s.Above()] == nil {
			join(s.Above(), &contender{})
		}
		above := known[s.Above()]
		above.below = append(above.below, c)
	}
	for _, st := range f.Lines.Seats() {
		seat := &contender{}
		if f.moveOn(seat, f.Lines.FirstOf(st)); seat.request != nil {
			join(&st.Standing, seat)
		}
	}
	top.sort()
	return top
}

func (c *contender) sort() {
	for _, below := range c.below {
		below.sort()
	}
	slices.SortStableFunc(c.below, (*contender).compare)
}

// compare is for two on one level.
func (c *contender) compare(other *contender) int {
	byShare := cmp.Compare(c.share, other.share)
	if !c.isWithinScope {
		return byShare
	}
	return cmp.Or(cmp.Compare(other.nextSeat().request.Priority, c.nextSeat().request.Priority), byShare)
}

func (c *contender) nextSeat() *contender {
	for len(c.below) > 0 {
		c = c.below[0]
	}
	return c
}

// Seats returns those that have requests in line, in fair order.
func (ls *Lines) Seats() (seats []*books.Seat) {
	ls.redraw()
	for s := range ls.queues[Firm].Seats {
		seats = append(seats, s.Value.Seat)
	}
	return seats
}

// behind returns the next request of the same seat, or nil.
func (f *Forecast) behind(r *job.Request) *job.Request {
	next, _ := f.Lines.entryOf(r, Firm).Behind()
	return next
}

// moveOn has a seat go on with the first request that is possible, from r on.
func (f *Forecast) moveOn(seat *contender, r *job.Request) {
	seat.request = nil
	for ; r != nil && seat.passedOver < maxForecast; r = f.behind(r) {
		if f.Possible.Has(r) {
			seat.request, seat.startsLeft = r, r.Starts()
			return
		}
		seat.passedOver++
	}
}

// chargeFirst adds a part of the cluster to the first contender on each level below c. Each then goes behind its
// equals.
func (c *contender) chargeFirst(size float64) {
	if len(c.below) == 0 {
		return
	}
	first, rest := c.below[0], c.below[1:]
	first.chargeFirst(size)
	if first.request == nil && len(first.below) == 0 {
		c.below = rest
		return
	}
	first.share += size / first.weight
	place := sort.Search(len(rest), func(i int) bool { return rest[i].compare(first) > 0 })
	copy(c.below, rest[:place])
	c.below[place] = first
}
