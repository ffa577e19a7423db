package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/job"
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

// key orders a seat's requests.
func (r *request) key() tree.Key { return r.Key(r.Priority) }

func (r *request) isAheadOf(other *request) bool {
	mine, theirs := r.key(), other.key()
	return mine.Before(&theirs)
}

// mayPass reports whether a request may take the room of a hold, having come later but gone ahead by being shorter.
// The hold stays where it is. Were it handed to each such newcomer, room would idle for many and come together for none.
func (r *request) mayPass(pl *plan) bool {
	other := pl.request
	if other == nil || pl.evicts || pl.hasEnded {
		return false
	}
	isPeer := other.seat == r.seat && other.Priority == r.Priority
	return isPeer && pl.began < r.Arrived && r.isAheadOf(other)
}

func (r *request) mayPassAny() bool { return slices.ContainsFunc(r.seat.holds, r.mayPass) }

// setAge gives a new request its place in line.
func (p *planner) setAge(r *request) {
	p.lastSerial++
	r.Age = job.Age{Serial: p.lastSerial, Arrived: p.state.now, Delay: p.delayByLength(&r.Request)}
	if order := p.state.config.Policy.RequestOrder; order != nil {
		r.CountFrom(order(NewRequest{Request: r.public(), Arrived: r.Arrived, Default: r.CountsFrom()}))
	}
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
