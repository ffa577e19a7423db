package queue

import (
	"math/bits"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// State is what is known of why a request does not start.
type State uint8

const (
	// Untried says that nothing is known: it may fit anywhere, if quota allows.
	Untried State = iota
	// NoRoom says that it fits only if an agent that has been freed since it was tried has room for a task.
	NoRoom
	// Unplanned is no request's state. A search for it finds those that room could be held for.
	Unplanned
	// Parked is NoRoom for a request that no search finds until its [Class] is woken.
	Parked

	searchable = Parked
)

// Need is the least that some requests need.
type Need struct {
	place.Need
	// Classes has the bit of each one's Class.
	Classes uint64
	// HasOtherTasks says that some gang among them also has tasks that Size says nothing of.
	HasOtherTasks bool
	// Quota is the least that starting any of them would be charged.
	Quota resources.Quantities
	// AreProtected says that all of them are, and so need that much of what their role may protect.
	AreProtected bool
	// Priority is the highest of them. It is zero outside a scope.
	Priority int
}

func (n *Need) lower(other *Need) {
	n.Lower(&other.Need)
	n.Classes |= other.Classes
	n.AreProtected = n.AreProtected && other.AreProtected
	n.Priority = max(n.Priority, other.Priority)
	n.HasOtherTasks = n.HasOtherTasks || other.HasOtherTasks
	amounts.InPlace(&n.Quota).Lower(amounts.InPlace(&other.Quota))
}

func (n *Need) equal(other *Need) bool {
	isSameRoom := n.Need == other.Need && n.Classes == other.Classes && n.HasOtherTasks == other.HasOtherTasks
	isSameClaim := n.Priority == other.Priority && n.AreProtected == other.AreProtected
	return isSameRoom && isSameClaim && amounts.InPlace(&n.Quota).Equal(amounts.InPlace(&other.Quota))
}

// Wait is what one request waits for.
type Wait struct {
	Need
	State State
	// WantsHold says that room could be held for a task that has none yet.
	WantsHold bool
}

// summary is the least needs of some requests, for each state. Gangs are kept apart from single
// tasks, as the least of a large task and a gang of small ones would be one small task.
type summary struct {
	present uint8 // a bit for each of needs that is in use
	needs   [2 * searchable]Need
}

func (s *summary) add(w *Wait) {
	gang := 0
	if w.Tasks > 1 {
		gang = 1
	}
	if w.State != Parked {
		s.lower(2*int(w.State)+gang, &w.Need)
	}
	if w.WantsHold {
		s.lower(2*int(Unplanned)+gang, &w.Need)
	}
}

func (s *summary) lower(i int, need *Need) {
	if s.present&(1<<i) == 0 {
		s.present |= 1 << i
		s.needs[i] = *need
	} else {
		s.needs[i].lower(need)
	}
}

func (s *summary) merge(other *summary) {
	for left := other.present; left != 0; left &= left - 1 {
		i := bits.TrailingZeros8(left)
		s.lower(i, &other.needs[i])
	}
}

// replace copies other, and reports whether that changed anything.
func (s *summary) replace(other *summary) bool {
	changed := s.present != other.present
	s.present = other.present
	for left := other.present; left != 0; left &= left - 1 {
		i := bits.TrailingZeros8(left)
		if changed || !s.needs[i].equal(&other.needs[i]) {
			s.needs[i] = other.needs[i]
			changed = true
		}
	}
	return changed
}
