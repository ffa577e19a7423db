package allocator

import (
	"reflect"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/index"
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

// step applies one event, tidies up after it and tells the observer.
func (s *state) step(event func() Event, change func(*state) error) error {
	if s.config.Observer != nil {
		s.record = &Record{Event: detach(event())}
	}
	err := change(s)
	s.planner.tidy()
	s.sweep()
	if record := s.record; record != nil {
		record.Time, record.Err, s.record = s.now, err, nil
		s.outbox.push(notice{call: func(c *Config) { c.Observer(*record) }})
	}
	return err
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
func (o *outbox) pushOffers(offers []Offer) {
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
		record := Record{Time: s.now, Event: detach(event()), Err: err}
		s.outbox.push(notice{call: func(c *Config) { c.Observer(record) }})
	}
}

func (s *state) tellOffers(offers []Offer) {
	if s.record != nil {
		for _, o := range offers {
			o.Placements = slices.Clone(o.Placements)
			s.record.Offers = append(s.record.Offers, o)
		}
	}
	if s.config.OnOffers != nil {
		s.outbox.pushOffers(offers)
	}
}

func (s *state) tellRescinded(o *offer, cause Cause) {
	s.byCause[cause].Rescinds++
	if s.record != nil {
		s.record.Rescinded = append(s.record.Rescinded, Rescinded{o.public(), cause})
	}
	if s.config.OnRescind != nil {
		public := o.public()
		s.outbox.push(notice{call: func(c *Config) { c.OnRescind(public, cause) }})
	}
}

func (s *state) tellEnded(al *allocation, cause Cause) {
	s.byCause[cause].Ended++
	public := s.showLeaving(al)
	if s.record != nil {
		s.record.Ended = append(s.record.Ended, Ended{public, cause})
	}
	if s.config.OnEnded != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnEnded(public, cause) }})
	}
}

func (s *state) tellRecalled(al *allocation, cause Cause) {
	s.byCause[cause].Recalls++
	public := s.showLeaving(al)
	if s.record != nil {
		s.record.Recalled = append(s.record.Recalled, Ended{public, cause})
	}
	if s.config.OnRecall != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnRecall(public, cause) }})
	}
}

func (s *state) tellInverseOffers(offers []InverseOffer) {
	if s.record != nil {
		s.record.InverseOffers = append(s.record.InverseOffers, offers...)
	}
	if s.config.OnInverseOffers != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnInverseOffers(offers[0].Framework, offers) }})
	}
}

func (s *state) tellInverseRescinded(offer InverseOffer, cause Cause) {
	if s.config.OnInverseRescind != nil {
		s.outbox.push(notice{call: func(c *Config) { c.OnInverseRescind(offer, cause) }})
	}
}
