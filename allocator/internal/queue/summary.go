package queue

// summary is the least needs of some requests: one for each slot, or nil if no request is in that.
//
// Invariant: a Need that a summary points to never changes. So like requests share one, and summing them up compares pointers.
type summary [slots]*Need

// slot is a state, for either single tasks or gangs. Those are kept apart, as the
// least of a large task and a gang of small ones would be one small task.
type slot uint8

const slots = 2 * slot(searchable)

func slotOf(state State, need *Need) slot {
	if need.Tasks > 1 {
		return 2*slot(state) + 1
	}
	return 2 * slot(state)
}

func (s slot) state() State { return State(s / 2) }

// sharedWait is a Wait as an entry keeps it.
type sharedWait struct {
	need      *Need
	state     State
	wantsHold bool
}

func (w sharedWait) summary() (sum summary) {
	if w.state != Parked {
		sum[slotOf(w.state, w.need)] = w.need
	}
	if w.wantsHold {
		sum[slotOf(Unplanned, w.need)] = w.need
	}
	return sum
}

// noRequests must not be written.
var noRequests summary

// equal is ==, which for an array of this size would be a call and a loop.
func (s *summary) equal(other *summary) bool {
	a, b := (*[6]*Need)(s), (*[6]*Need)(other) // which does not compile with another number of slots
	return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3] && a[4] == b[4] && a[5] == b[5]
}

// sumUp makes s the summary of three others, and reports whether that changed it.
func (s *summary) sumUp(own, left, right *summary) (changed bool) {
	if s.equal(own) && (left == &noRequests || left.equal(own)) && (right == &noRequests || right.equal(own)) {
		return false // as for like requests
	}
	for i := range s {
		a, b, c, before := own[i], left[i], right[i], s[i]
		if a == before && (b == nil || b == a) && (c == nil || c == a) {
			continue // as for most slots
		}
		if after := leastOf(a, b, c, before); after != before {
			s[i], changed = after, true
		}
	}
	return changed
}

// leastOf returns the least of three needs, any of which may be nil. That is before, if it still holds.
func leastOf(a, b, c, before *Need) *Need {
	if a == nil || a == c {
		a, c = c, nil
	}
	if a == nil || a == b {
		a, b = b, nil
	}
	if b == nil && c == nil {
		if a != before && a.equal(before) {
			return before
		}
		return a
	}
	least := *a
	least.lower(b)
	least.lower(c)
	return least.shared(before, a, b, c)
}

// shared returns the first of some needs that equals n, or else a copy of it.
func (n *Need) shared(candidates ...*Need) *Need {
	for _, candidate := range candidates {
		if n.equal(candidate) {
			return candidate
		}
	}
	return new(*n)
}
