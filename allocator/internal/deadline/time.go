package deadline

import (
	"math"
	"time"
)

// Never is the end of the allocator's clock.
const Never time.Duration = math.MaxInt64

// After returns the time that comes a wait after another, or Never if the clock ends first.
// The wait is not negative. The time may be, as an agent can report a start from before the clock began.
func After(t, wait time.Duration) time.Duration {
	if t < 0 {
		return t + wait
	}
	return t + min(wait, Never-t)
}

// OrNever turns a time limit of zero, which means none, into Never.
func OrNever(limit time.Duration) time.Duration {
	if limit == 0 {
		return Never
	}
	return limit
}

// AtOrZero returns when the timer ends, or zero if it is not set.
func (t *Timer[T]) AtOrZero() time.Duration {
	if t.IsSet() {
		return t.at
	}
	return 0
}
