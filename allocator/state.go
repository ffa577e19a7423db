package allocator

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/claim"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/machine"
)

// state is the machine inside an Allocator, with what the host is yet to be told of it. The allocator's lock guards it.
type state struct {
	*machine.Machine
	config    Config // with the user's functions guarded
	isRunning bool   // Run keeps the time

	record  *Record // of the event in progress; nil unless there is an observer
	outbox  outbox
	cycles  Stats // the counters of busy cycles, which no snapshot keeps
	byCause []CauseStats

	// These are kept for their memory, from one event to the next.
	draft   draft
	claimed []claim.Task
	reports []books.Report
	// takesVolumesAsGiven is set while a trace is replayed.
	takesVolumesAsGiven bool
}

func newState(config Config) *state {
	s := &state{config: config, byCause: newCauseStats()}
	s.Machine = machine.New(config.settings(), s.policy(), s)
	return s
}

// step applies one event, tidies up after it and tells the observer.
func (s *state) step(event func() Event, change func(*state) error) error {
	if s.config.Observer != nil {
		s.record = &Record{Event: detach(event())}
	}
	err := change(s)
	s.EndEvent(err != nil)
	if record := s.record; record != nil {
		record.Time, record.Err, s.record = s.Books.Now(), err, nil
		s.outbox.push(notice{call: func(c *Config) { c.Observer(*record) }})
	}
	return err
}

// CheckInvariants works the books out from scratch, and returns an error for each
// figure that the allocator has wrong. An error is a fault in this package, or [ErrHalted]. It takes
// time in proportion to the whole state, so it is meant for tests.
func (a *Allocator) CheckInvariants() error {
	s := a.read()
	defer a.mu.Unlock()
	if err := a.halt.err(); err != nil {
		return err
	}
	return s.Audit()
}

// retyped returns ids as those of another type of string.
func retyped[To, From ~string](ids []From) []To {
	return list.Mapped(ids, func(id From) To { return To(id) })
}
