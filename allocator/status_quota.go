package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// RoleStatus is a role as it stands. Its figures include its descendants.
type RoleStatus struct {
	// Quota has the role's name, guarantees and limits.
	quota.Quota
	Weight float64
	// Share is what it is ranked by: its dominant share plus PastShare, divided by its weight.
	Share float64
	// PastShare is the mean of its dominant share over time, under [Config.HalfLife]. It is not divided by Weight.
	PastShare float64
	// FairShare is its part of the cluster if each level were split by weight among roles with frameworks.
	FairShare float64
	// Held is all scalars on offer and in allocations, and idle reservations if those count.
	Held resources.Quantities
	// Offered and Allocated are unreserved, firm scalars. Reserved is held or not.
	Offered, Allocated, Reserved resources.Quantities
	// Consumed is Allocated plus Reserved.
	Consumed resources.Quantities
	// Borrowed, under [Config.LendIdle], is what it consumes beyond what its offers leave of its guarantee, in the names that any role is
	// guaranteed, and what else it has on loan. Where no child of a role has a guarantee, the children borrow only as far as that role does.
	Borrowed resources.Quantities
	// Protected is the part of its use that cannot be evicted. A [Request.Protected] starts only while that stays within a guarantee.
	Protected resources.Quantities
	// Owed is the headroom that its guarantees still need.
	Owed resources.Quantities
	// Room is how much more it may be given under its own and its ancestors' limits.
	Room resources.Limits
}

// Role returns the status of one role. Roles need no declaring, so any valid name has one.
func (a *Allocator) Role(name string) (RoleStatus, error) {
	if err := check.Role(name); err != nil {
		return RoleStatus{}, err
	}
	s := a.read()
	defer a.mu.Unlock()
	if r := s.Books.Roles.Get(name); r != nil {
		return s.roleStatus(r, fairShares{}), nil
	}
	status := RoleStatus{Quota: quota.Quota{Role: name}, Weight: 1}
	for above, found := resources.ParentRole(name); found; above, found = resources.ParentRole(above) {
		if r := s.Books.Roles.Get(above); r != nil {
			status.Room = r.Account.Allowance()
			break
		}
	}
	return status, nil
}

// Roles returns the status of every role that anything refers to, by name.
func (a *Allocator) Roles() []RoleStatus {
	s := a.read()
	defer a.mu.Unlock()
	shares := fairShares{}
	return list.Mapped(s.Books.Roles.Sorted(), func(r *books.Role) RoleStatus { return s.roleStatus(r, shares) })
}

// fairShares works out fair shares, remembering the weights under each parent, or under nil for the top level.
type fairShares map[*books.Role]float64

// Headroom compares what guarantees need with what there is, in unreserved, firm scalars.
type Headroom struct {
	// Required is what unmet guarantees need.
	Required resources.Quantities
	// Available is what is free or lent on active agents.
	Available resources.Quantities
}

// Headroom returns the required and the available headroom.
func (a *Allocator) Headroom() Headroom {
	s := a.read()
	defer a.mu.Unlock()
	required, available := s.Books.Ledger.Required(), s.Books.Ledger.Available()
	lentToRequests := s.Books.Ledger.Returnable().Min(required.Sub(available))
	return Headroom{required, available.Add(lentToRequests)}
}

// Total returns the scalars of all agents, active or not, reserved and revocable ones too.
func (a *Allocator) Total() resources.Quantities {
	s := a.read()
	defer a.mu.Unlock()
	return *s.Books.Totals.All()
}

func (s *state) roleStatus(r *books.Role, shares fairShares) RoleStatus {
	b, a := s.Books, r.Account
	return RoleStatus{
		Quota: a.Quota(), Weight: r.Branch.Weight(), Held: r.Branch.AllHeld(),
		Share: b.ShareOf(&r.Branch.Node), PastShare: b.Order.PastShareOf(&r.Branch.Node), FairShare: shares.of(b, r),
		Offered: a.Charged(ledger.Offered), Allocated: a.Charged(ledger.Allocated), Reserved: a.Charged(ledger.Reserved),
		Consumed: a.Consumed(), Owed: a.Owed(), Room: a.Allowance(), Borrowed: r.AboveGuarantee().Add(r.Loans()),
		Protected: a.Charged(ledger.Protected),
	}
}

func hasFrameworks(r *books.Role) bool { return r.HasSeats() || r.HasSeatsBelow() }

func (f fairShares) of(b *books.Books, r *books.Role) float64 {
	if r == nil {
		return 1
	}
	if !hasFrameworks(r) {
		return 0
	}
	return f.of(b, r.Parent) * (r.Branch.Weight() / f.weightsUnder(b, r.Parent))
}

func (f fairShares) weightsUnder(b *books.Books, parent *books.Role) float64 {
	if sum, known := f[parent]; known {
		return sum
	}
	var weights []float64
	children := b.Roles.Top()
	if parent != nil {
		children = parent.Children()
		if parent.HasSeats() {
			weights = append(weights, 1)
		}
	}
	for child := range children {
		if hasFrameworks(child) {
			weights = append(weights, child.Branch.Weight())
		}
	}
	slices.Sort(weights) // so that rounding does not depend on the order in which roles came
	for _, weight := range weights {
		f[parent] += weight
	}
	return f[parent]
}

// Dues returns each role's due, by name: what guarantees, limits and weighted dominant resource fairness would
// give it and its descendants, given what everybody holds, wants and, under [Config.HalfLife], has used. What one does not want goes to the others.
func (a *Allocator) Dues() map[string]resources.Quantities {
	s := a.read()
	defer a.mu.Unlock()
	dues := s.Reclaimer.Dues()
	byName := make(map[string]resources.Quantities, s.Books.Roles.Len())
	for r := range s.Books.Roles.Values() {
		byName[r.Name] = dues.Of(r)
	}
	return byName
}
