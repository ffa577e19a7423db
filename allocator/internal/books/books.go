// Package books owns who has what: agents, frameworks, roles, offers and allocations, with the
// clock, the fair order and the quota ledger. It decides nothing about who gets what next.
//
// It calls no package above it. It tells a [Watcher] what has changed, and a [Notifier] what the host must hear.
// Others keep their own facts about an agent or a role beside the books, in an [index.Beside] under its Number.
// Exported fields of an entity say what it is, and never change. All that changes is behind methods.
//
// A seat is one framework in one role. A holding is what an offer or an allocation has of one agent.
//
// Invariants:
//   - Every move between free, offered and allocated goes through door.go, which updates agent, shares and quota together.
//   - A method that returns an error has changed nothing.
//   - Seats, roles and numbers that lose their last use live until [Books.Sweep], which ends each event.
package books

import (
	"iter"

	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
)

// Books is the cluster as it stands. Make one with [New].
type Books struct {
	Settings Settings

	Agents      Agents
	Frameworks  Frameworks
	Roles       Roles
	Offers      Offers
	Allocations Allocations

	Totals Totals
	// Ledger has the quota figures. Other packages read it, try changes on it, and charge only ledger.Kept.
	Ledger ledger.Ledger
	// Order is the fair order. RevocableOrder is nil unless Settings.SeparateRevocable.
	Order, RevocableOrder *Ranking

	Admission Admission
	Lending   Lending
	Alarms    deadline.Queue[Alarm]
	Work      Work
	Counts    Counts

	watcher  Watcher
	notifier Notifier
	clock
	toReview list.List[*Agent] // those on which an inverse offer may have become due
	emptied  []*Agent          // those whose drain the event in progress may have completed
	unused   unused
}

// Work says whether a cycle could do anything. Any package may set a flag, and a cycle clears them.
//
// Invariant: unless one is set, a cycle would change nothing.
type Work struct {
	Changed  bool // by an event since the last cycle
	Leftover bool // the last cycle's own grants may have made more possible
}

// Counts are the counters of allocator.Stats that snapshots keep.
type Counts struct {
	Offers, Accepts, Declines, Rescinds, InverseOffers, Claims uint64
	Launches, Releases, Ended, Recalls, Preemptions            uint64
	Replacements, GangsNotReplaced                             uint64
}

// New returns books with nothing in them.
func New(settings Settings, watcher Watcher, notifier Notifier) *Books {
	b := &Books{Settings: settings, watcher: watcher, notifier: notifier}
	b.cycle = 1
	b.Admission.books, b.Lending.books = b, b
	b.Allocations.leaving = map[*Allocation]*Timer{}
	b.Totals.members = map[string]int{}
	b.Order = newRanking(&b.Settings)
	if settings.SeparateRevocable {
		b.RevocableOrder = newRanking(&b.Settings)
	}
	if settings.LendIdle {
		b.Ledger.StartLending()
	}
	return b
}

// registry has the things of one kind by name.
type registry[T any] struct{ byName index.Map[string, T] }

// Get returns the one with that name, or nil.
func (r *registry[T]) Get(name string) *T { return r.byName.Get(name) }

// Len returns how many there are.
func (r *registry[T]) Len() int { return r.byName.Len() }

// Values yields them in no fixed order.
func (r *registry[T]) Values() iter.Seq[*T] { return r.byName.Values() }

// unused lists what may have lost its last use during an event.
type unused struct {
	agents []*Agent
	seats  []*Seat
	roles  []*Role
}

// Sweep lets go of what the event has left unused. That waits until now, as fair-order counters live to the event's end.
func (b *Books) Sweep() {
	if len(b.unused.agents)+len(b.unused.seats)+len(b.unused.roles) == 0 {
		return
	}
	for _, ag := range b.unused.agents {
		b.Agents.Numbers.GiveBack(&ag.Number)
	}
	for _, st := range b.unused.seats {
		st.dropIfUnused()
	}
	for _, r := range b.unused.roles {
		r.dropIfUnused()
	}
	b.unused = unused{}
	b.Order.Release()
	if b.RevocableOrder != nil {
		b.RevocableOrder.Release()
	}
}
