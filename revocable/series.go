package revocable

import (
	"cmp"
	"slices"
	"time"
)

// series keeps the highest use in each of the latest slots of time, so that its
// size does not depend on how often samples come.
type series struct {
	width  time.Duration
	length int64
	points []point // oldest first; slots without a sample have none
}

type point struct {
	Slot int64
	Peak float64
}

func windowSeries(window time.Duration) series {
	const slots = 1024
	return series{width: window / slots, length: slots}
}

// add records a reading. It returns the points that it replaced or that expired, valid until the next call.
func (s *series) add(r reading) (replaced, expired []point) {
	next := point{slotOf(r.time, s.width), r.used}
	old := 0
	for old < len(s.points) && s.points[old].Slot <= next.Slot-s.length {
		old++
	}
	expired, s.points = s.points[:old], s.points[old:]
	if last := len(s.points) - 1; last >= 0 && s.points[last].Slot == next.Slot {
		replaced = []point{s.points[last]}
		s.points[last].Peak = max(s.points[last].Peak, next.Peak)
	} else {
		s.points = append(s.points, next)
	}
	return replaced, expired
}

func (s *series) newest() point { return s.points[len(s.points)-1] }

// slots is how many whole slots fit in d.
func (s *series) slots(d time.Duration) int64 { return int64(d / s.width) }

// peak returns the highest use from slot first to slot last, and whether there was any sample.
func (s *series) peak(first, last int64) (peak float64, found bool) {
	start, _ := slices.BinarySearchFunc(s.points, first, func(p point, slot int64) int { return cmp.Compare(p.Slot, slot) })
	for _, p := range s.points[start:] {
		if p.Slot > last {
			break
		}
		peak, found = max(peak, p.Peak), true
	}
	return peak, found
}

// latestPeak returns the highest use in the d up to the newest point, which must exist.
func (s *series) latestPeak(d time.Duration) float64 {
	now := s.newest().Slot
	peak, _ := s.peak(now-s.slots(d)+1, now)
	return peak
}

func (s *series) code(c *coder, newest time.Duration) {
	codeList(c, &s.points)
	c.require(int64(len(s.points)) <= s.length, "the history is too long")
	previous := slotOf(earliest, s.width) - 1
	for _, p := range s.points {
		c.require(p.Slot > previous && p.Slot <= slotOf(newest, s.width), "the history is out of order")
		c.require(within(p.Peak, 0, maxAmount), "a use is not an amount")
		previous = p.Slot
	}
}
