package queue

import (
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
	// HasPlan says that some of them has one, and so may have quota that is kept.
	HasPlan bool
	// AreProtected says that all of them are, and so need that much of what their role may protect.
	AreProtected bool
	// Priority is the highest of them. It is zero outside a scope.
	Priority int
}

// lower makes n the least of itself and other, which may be nil.
func (n *Need) lower(other *Need) {
	if other == nil {
		return
	}
	n.Lower(&other.Need)
	n.Classes |= other.Classes
	n.HasPlan = n.HasPlan || other.HasPlan
	n.AreProtected = n.AreProtected && other.AreProtected
	n.Priority = max(n.Priority, other.Priority)
	n.HasOtherTasks = n.HasOtherTasks || other.HasOtherTasks
	amounts.InPlace(&n.Quota).Lower(amounts.InPlace(&other.Quota))
}

// equal is false if either is nil.
func (n *Need) equal(other *Need) bool {
	if n == nil || other == nil || n.Need != other.Need {
		return false
	}
	isSameRoom := n.Classes == other.Classes && n.HasOtherTasks == other.HasOtherTasks
	isSameClaim := n.Priority == other.Priority && n.AreProtected == other.AreProtected && n.HasPlan == other.HasPlan
	return isSameRoom && isSameClaim && amounts.InPlace(&n.Quota).Equal(amounts.InPlace(&other.Quota))
}

// Wait is what one request waits for.
type Wait struct {
	Need
	State State
	// WantsHold says that room could be held for a task that has none yet.
	WantsHold bool
}
