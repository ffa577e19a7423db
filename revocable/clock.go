package revocable

import (
	"math"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	earliest time.Duration = math.MinInt64

	// maxGap is the longest silence after which an agent still counts as watched.
	maxGap = 2 * time.Hour
	// restartAfter samples in a row from more than maxGap ago mean that the clock was set back.
	restartAfter = 3
)

// clock puts a sample's time in relation to the newest one seen.
type clock struct {
	Started bool
	Newest  time.Duration
	FarBack uint8
}

type timing int

const (
	inOrder timing = iota
	repeated
	late
	restarted // the first sample, or the clock was set back: all history is void
)

func (c *clock) advance(now time.Duration) timing {
	if elapsed(now, c.Newest) > maxGap {
		c.FarBack++
	} else {
		c.FarBack = 0
	}
	switch {
	case !c.Started || c.FarBack >= restartAfter:
		*c = clock{Started: true, Newest: now}
		return restarted
	case now < c.Newest:
		return late
	case now == c.Newest:
		return repeated
	}
	c.Newest = now
	return inOrder
}

// elapsed is to - from, but never negative and without overflow.
func elapsed(from, to time.Duration) time.Duration {
	if to <= from {
		return 0
	}
	return time.Duration(min(uint64(to-from), math.MaxInt64))
}

// slotOf numbers the stretches of a given width, rounding down before time zero too.
func slotOf(t, width time.Duration) int64 {
	if t%width < 0 {
		return int64(t/width) - 1
	}
	return int64(t / width)
}
