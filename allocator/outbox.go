package allocator

import (
	"reflect"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
)

// Record is what [Config.Observer] is told of one event.
type Record struct {
	// Time is the allocator's clock after the event.
	Time  time.Duration
	Event Event
	// Err is why the event was refused, or nil.
	Err error

	// The rest is what the event brought about, as the callbacks are told it.
	Offers        []Offer
	InverseOffers []InverseOffer
	Rescinded     []Rescinded
	Ended         []Ended
	Recalled      []Ended
	Drained       []AgentID
}

// Rescinded is an offer that the allocator withdrew.
type Rescinded struct {
	Offer Offer
	Cause Cause
}

// Ended is an allocation that the allocator ended, or recalled.
type Ended struct {
	Allocation Allocation
	Cause      Cause
}

// detach returns an event that shares no memory with the caller, who may reuse it before the observer runs.
func detach(event Event) Event {
	event = direct(event)
	if e, ok := event.(interface{ clone() Event }); ok {
		return e.clone()
	}
	return event
}

// direct returns the struct that value points to, if it is a pointer. Go gives
// pointers the methods of their structs, so they pass for events and operations.
func direct[T any](value T) T {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Pointer && !v.IsNil() {
		return v.Elem().Interface().(T)
	}
	return value
}

func isNil[T any](value T) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// notice is a queued callback: either call, or OnOffers with one framework's offers.
type notice struct {
	offers []Offer
	call   func(*Config)
}

// outbox is the queue of callbacks.
type outbox struct {
	notices []notice
	next    int
}

func (o *outbox) len() int { return len(o.notices) - o.next }

func (o *outbox) push(n notice) { o.notices = append(o.notices, n) }

// pushOffers queues a callback for each framework's run of offers.
// It makes room for them at once, from the number of frameworks that there are.
func (o *outbox) pushOffers(offers []Offer, frameworks int) {
	o.notices = slices.Grow(o.notices, min(len(offers), frameworks))
	for len(offers) > 0 {
		run := 1
		for run < len(offers) && offers[run].Framework == offers[0].Framework {
			run++
		}
		o.push(notice{offers: offers[:run:run]})
		offers = offers[run:]
	}
}

// pop takes the first of a queue that is not empty.
func (o *outbox) pop() notice {
	first := o.notices[o.next]
	o.notices[o.next] = notice{}
	o.next++
	// Callbacks that call in may keep the queue from ever emptying, so it is also cut back half way.
	if 2*o.next >= len(o.notices) {
		o.notices = index.Trim(slices.Delete(o.notices, 0, o.next), 0)
		o.next = 0
	}
	return first
}

// tellRefused tells the observer of an event that was not even tried.
func (s *state) tellRefused(event func() Event, err error) {
	if s.config.Observer != nil {
		record := Record{Time: s.Books.Now(), Event: detach(event()), Err: err}
		s.outbox.push(notice{call: func(c *Config) { c.Observer(record) }})
	}
}

func (s *state) tellOffers(made []Offer) {
	if s.record != nil {
		for _, o := range made {
			o.Placements = slices.Clone(o.Placements)
			s.record.Offers = append(s.record.Offers, o)
		}
	}
	if s.config.OnOffers != nil {
		s.outbox.pushOffers(made, s.Books.Frameworks.Len())
	}
}

// Rescinded implements books.Notifier.
func (s *state) Rescinded(o *books.Offer, cause books.Cause) {
	s.byCause[cause].Rescinds++
	if s.record != nil {
		s.record.Rescinded = append(s.record.Rescinded, Rescinded{showOffer(o), Cause(cause)})
	}
	if s.config.OnRescind != nil {
		shown := showOffer(o)
		s.outbox.push(notice{call: func(c *Config) { c.OnRescind(shown, Cause(cause)) }})
	}
}

// Ended implements books.Notifier.
func (s *state) Ended(al *books.Allocation, cause books.Cause) {
	s.byCause[cause].Ended++
	shown := showLeaving(al)
	if s.record != nil {
		s.record.Ended = append(s.record.Ended, Ended{shown, Cause(cause)})
	}
	if s.config.OnEnded != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnEnded(shown, Cause(cause)) }})
	}
}

// Recalled implements books.Notifier.
func (s *state) Recalled(al *books.Allocation, cause books.Cause) {
	s.byCause[cause].Recalls++
	shown := showLeaving(al)
	if s.record != nil {
		s.record.Recalled = append(s.record.Recalled, Ended{shown, Cause(cause)})
	}
	if s.config.OnRecall != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnRecall(shown, Cause(cause)) }})
	}
}

// Drained implements books.Notifier.
func (s *state) Drained(ag *books.Agent) {
	id := AgentID(ag.ID)
	if s.record != nil {
		s.record.Drained = append(s.record.Drained, id)
	}
	if s.config.OnDrained != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnDrained(id) }})
	}
}

// InverseOffered implements books.Notifier.
func (s *state) InverseOffered(inverses []*books.Inverse) {
	shown := list.Mapped(inverses, showInverse)
	if s.record != nil {
		s.record.InverseOffers = append(s.record.InverseOffers, shown...)
	}
	if s.config.OnInverseOffers != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnInverseOffers(shown[0].Framework, shown) }})
	}
}

// InverseRescinded implements books.Notifier.
func (s *state) InverseRescinded(inv *books.Inverse, cause books.Cause) {
	if s.config.OnInverseRescind != nil {
		shown := showInverse(inv)
		s.outbox.push(notice{call: func(c *Config) { c.OnInverseRescind(shown, Cause(cause)) }})
	}
}
