package fair

import "time"

// Past use is the mean of a node's dominant share over all time, in which each moment counts half as much as
// one a half-life later. A node that has always held a quarter has a past share of a quarter.
//
// Time is cut into ticks, 64 to a half-life, from when anything is first held.
// At the end of each, past shares shrink by the factor fade. In between,
// holding a share s for a part x of a tick adds s * x * (1 - fade) / fade, so that a steady s stays at s.
//
// A node is brought up to date only when what it holds changes. It is ranked by its past share as of then, or as of
// the start of the present tick if that is later. So the order moves with the clock only when a tick begins.
const (
	ticksPerHalfLife = 64
	// fade is 2^(-1/64). It is spelled out, as math.Pow may differ between processors.
	fade = 0.9892280131939755
	// negligible is the past share below which none is left.
	negligible = 1e-6
)

// Past is what a node has used. It is part of the allocator's state.
type Past struct {
	Share float64
	AsOf  time.Duration
}

// SetHalfLife has the tree count past use. It must come before anything is held.
func (t *Tree[T]) SetHalfLife(halfLife time.Duration) {
	if halfLife > 0 {
		t.tick = max(halfLife/ticksPerHalfLife, 1)
	}
}

// SetNow moves the tree's clock, and reports whether that may have changed any past share.
func (t *Tree[T]) SetNow(now time.Duration) bool {
	before := t.now
	t.now = now
	if t.tick == 0 || t.tickAt(before) == t.tickAt(now) {
		return false
	}
	t.Invalidate()
	return true
}

// NextTick returns how long past shares stay as they are, or zero if there are none.
func (t *Tree[T]) NextTick() time.Duration {
	if t.tick == 0 {
		return 0
	}
	return t.tick - t.intoTick(t.now)
}

// Beat says when ticks begin. It is part of the allocator's state.
type Beat struct {
	IsSet bool
	// Lead is how far into a tick the clock's zero is.
	Lead time.Duration
}

// Beat returns the tree's.
func (t *Tree[T]) Beat() Beat { return t.beat }

// SetBeat restores it, before anything is held.
func (t *Tree[T]) SetBeat(beat Beat) {
	if t.tick != 0 {
		t.beat = Beat{beat.IsSet, max(beat.Lead, 0) % t.tick}
	}
}

func (t *Tree[T]) tickAt(at time.Duration) int64 {
	return int64(at/t.tick + (at%t.tick+t.beat.Lead)/t.tick)
}

func (t *Tree[T]) intoTick(at time.Duration) time.Duration { return (at%t.tick + t.beat.Lead) % t.tick }

// Past returns the node's past use as it is stored.
func (n *Node[T]) Past() Past { return n.past }

// SetPast restores a node's past use.
func (t *Tree[T]) SetPast(n *Node[T], past Past) {
	n.past = past
	t.Touch(n)
}

// PastShareOf returns the past share that a node is ranked by.
func (t *Tree[T]) PastShareOf(n *Node[T]) float64 {
	if t.tick == 0 {
		return 0
	}
	return t.pastAtTick(n).Share
}

// pastAtTick brings a node's past use up to the start of the present tick, unless it is beyond that.
func (t *Tree[T]) pastAtTick(n *Node[T]) Past {
	ticks := t.tickAt(t.now) - t.tickAt(n.past.AsOf)
	if ticks <= 0 {
		return n.past
	}
	held := n.held.LargestFraction(&t.total)
	share := float64((n.past.Share + t.gain(held, t.tick-t.intoTick(n.past.AsOf))) * fade)
	share = held + float64((share-held)*power(fade, ticks-1))
	if share < negligible {
		share = 0
	}
	return Past{share, t.now - t.intoTick(t.now)}
}

func (t *Tree[T]) gain(held float64, length time.Duration) float64 {
	return float64(held * float64(length) / float64(t.tick) * ((1 - fade) / fade))
}

// accrue must precede any change to what a node holds.
func (t *Tree[T]) accrue(n *Node[T]) {
	if t.tick != 0 {
		t.bringUpToNow(n)
	}
}

// Accrue must be called for every node before the total changes, or its past would be taken as a share of the new one.
func (t *Tree[T]) Accrue(n *Node[T]) {
	if !n.held.IsEmpty() {
		t.accrue(n)
	}
}

func (t *Tree[T]) bringUpToNow(n *Node[T]) {
	if !t.beat.IsSet {
		t.beat = Beat{true, (t.tick - t.now%t.tick) % t.tick}
	}
	if n.past.AsOf != t.now {
		past := t.pastAtTick(n)
		n.past = Past{past.Share + t.gain(n.held.LargestFraction(&t.total), t.now-past.AsOf), t.now}
	}
}

func power(base float64, exponent int64) float64 {
	result := 1.0
	for ; exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}
