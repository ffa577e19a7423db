package allocator

import (
	"time"
)

// Refusal says for how long what a framework leaves of an offer is not offered to it again.
// Use the constants or [RefuseFor].
type Refusal int64

const (
	// DefaultRefusal is the zero value, and lasts five seconds.
	DefaultRefusal Refusal = 0
	// NoFilter lets the resources be offered again in the next cycle.
	NoFilter Refusal = -1

	longestRefusal = 365 * 24 * time.Hour
)

// RefuseFor returns a refusal that lasts for d, and at most 365 days. It is NoFilter unless d is above zero.
func RefuseFor(d time.Duration) Refusal {
	if d <= 0 {
		return NoFilter
	}
	return Refusal(min(d, longestRefusal))
}

// Duration returns how long the refusal lasts: zero for NoFilter.
func (r Refusal) Duration() time.Duration {
	if r == DefaultRefusal {
		return 5 * time.Second
	}
	return min(max(time.Duration(r), 0), longestRefusal)
}
