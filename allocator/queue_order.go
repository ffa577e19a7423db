package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/tree"
)

// QueueOrder is the order of a framework's requests that have the same role and priority.
type QueueOrder uint8

// The queue orders.
const (
	// OldestFirst goes by arrival.
	OldestFirst QueueOrder = iota
	// ShortestFirst lets short and small requests pass long and large ones, for a time that grows with the
	// difference and is under 60 hours. It goes by how long like tasks have run, or else by the time limit.
	ShortestFirst
)

var queueOrders = enum[QueueOrder]{"oldest", "shortest"}

// String returns "oldest" or "shortest".
func (o QueueOrder) String() string { return queueOrders.name(o) }

// MarshalText returns what String does.
func (o QueueOrder) MarshalText() ([]byte, error) { return []byte(o.String()), queueOrders.check(o) }

// UnmarshalText reads what String returns.
func (o *QueueOrder) UnmarshalText(text []byte) error {
	return queueOrders.parse("queue order", text, o)
}

// key orders a seat's requests: by priority, then as the queue order says. An elastic gang grows only after the rest have started.
func (r *request) key() tree.Key {
	highestFirst := 1<<63 - 1 - uint64(r.Priority) // which wraps, so that negative ones come last
	key := tree.Key{Major: highestFirst, Minor: uint64(r.countsAsComing() + farthest), Serial: r.serial}
	if r.isGrowing() {
		key.Minor |= 1 << 63 // beyond any time
	}
	return key
}

// farthest bounds the times that requests are ordered by, on both sides of zero, so that a key has a bit to spare. It is 146 years.
const farthest time.Duration = 1 << 62

func withinFarthest(t time.Duration) time.Duration { return min(max(t, -farthest), farthest-1) }

// countsAsComing returns the time that it is ordered by.
func (r *request) countsAsComing() time.Duration { return withinFarthest(later(r.arrived, r.delay)) }

func (r *request) isAheadOf(other *request) bool {
	mine, theirs := r.key(), other.key()
	return mine.Before(&theirs)
}

// mayPass reports whether a request may take the room of a hold, having come later but gone ahead by being shorter.
// The hold stays where it is. Were it handed to each such newcomer, room would idle for many and come together for none.
func (r *request) mayPass(pl *plan) bool {
	other := pl.request
	return other != nil && other.seat == r.seat && !pl.evicts && !pl.hasEnded && pl.began < r.arrived &&
		r.Priority == other.Priority && r.isAheadOf(other)
}

func (r *request) mayPassAny() bool { return slices.ContainsFunc(r.seat.holds, r.mayPass) }

// delayOf returns how much later than its arrival a new request counts as having come. The user's policy may make that negative.
func (p *planner) delayOf(r *request) time.Duration {
	delay := p.delayByLength(&r.Request)
	order := p.state.config.Policy.RequestOrder
	if order == nil {
		return delay
	}
	comes := order(NewRequest{Request: r.public(), Arrived: r.arrived, Default: later(r.arrived, delay)})
	return withinFarthest(comes) - withinFarthest(r.arrived)
}

func (p *planner) delayByLength(r *Request) time.Duration {
	if p.state.config.QueueOrder == OldestFirst {
		return 0
	}
	size := r.Shape.Times(r.leastCount()).DominantShare(p.state.order.Total())
	return queue.Delay(p.runTimes.Expect(p.likenessOf(r), r.TimeLimit), size)
}

// likenessOf returns zero if no run times are learnt.
func (p *planner) likenessOf(r *Request) queue.Likeness {
	if p.state.config.QueueOrder == OldestFirst {
		return 0
	}
	owner := mix.Pair(mix.Text(string(r.Framework)), mix.Text(r.Role))
	work := mix.Pair(mix.Text(r.Kind), uint64(r.TimeLimit))
	return queue.Likeness(max(mix.Pair(owner, work), 1))
}
