package allocator

import (
	"fmt"
	"math"
	"runtime/debug"
)

// caughtPanic is a panic in the host's code, kept until it can be raised where it does no harm.
type caughtPanic struct {
	source string
	value  any
	stack  []byte
}

// catch takes what recover has returned. It is nil if there was no panic.
func catch(source string, value any) *caughtPanic {
	if value == nil {
		return nil
	}
	return &caughtPanic{source, value, debug.Stack()}
}

// raise panics twice, so that recover gets the host's own value and a crash also prints where it came from.
func (p *caughtPanic) raise() {
	defer panic(p.value)
	panic(fmt.Sprintf("%s panicked in %s", p.source, p.stack))
}

// halt stops an allocator whose decisions can no longer be trusted. The allocator's lock guards it.
type halt struct {
	// caught is the first panic of a policy function.
	caught *caughtPanic
	// inEvent is true while an event is applied. Whoever takes the lock and finds it so, finds half an event.
	inEvent bool
}

// err returns why events are refused, or nil.
func (h *halt) err() error {
	switch {
	case h.inEvent:
		return fmt.Errorf("%w: an event was cut short by a panic or by runtime.Goexit", ErrHalted)
	case h.caught != nil:
		return fmt.Errorf("%w: %s panicked: %v", ErrHalted, h.caught.source, h.caught.value)
	}
	return nil
}

// guard returns config with policy functions that cannot panic. They are called in the midst of a change, which
// has to be finished for the books to stay whole. The false rank is kept in orders and indexes, hence the halt.
func (h *halt) guard(config Config) Config {
	config.Share = guarded(h, "Config.Share", config.Share, math.Inf(1))
	config.RankAgent = guarded(h, "Config.RankAgent", config.RankAgent, math.Inf(1))
	for _, f := range config.Policy.functions() {
		f.guard(h)
	}
	return config
}

func guarded[Ranked, Rank any](h *halt, name string, rank func(Ranked) Rank, afterPanic Rank) func(Ranked) Rank {
	if rank == nil {
		return nil
	}
	return func(ranked Ranked) (result Rank) {
		result = afterPanic
		if h.caught != nil {
			return result
		}
		defer func() { h.caught = catch(name, recover()) }()
		return rank(ranked)
	}
}

// Err returns nil, or an [ErrHalted] that says why the allocator refuses every event.
func (a *Allocator) Err() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.halt.err()
}
