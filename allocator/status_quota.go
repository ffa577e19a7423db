package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/ledger"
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
	// Owed is the headroom that its guarantees still need.
	Owed resources.Quantities
	// Room is how much more it may be given under its own and its ancestors' limits.
	Room resources.Limits
}

// Role returns the status of one role. Roles need no declaring, so any valid name has one.
func (a *Allocator) Role(name string) (RoleStatus, error) {
	if err := checkRole(name); err != nil {
		return RoleStatus{}, err
	}
	s := a.read()
	defer a.mu.Unlock()
	if r := s.roles.Get(name); r != nil {
		return s.roleStatus(r, fairShares{}), nil
	}
	status := RoleStatus{Quota: quota.Quota{Role: name}, Weight: 1}
	for above, found := resources.ParentRole(name); found; above, found = resources.ParentRole(above) {
		if r := s.roles.Get(above); r != nil {
			status.Room = r.account.Allowance()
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
	return mapped(s.sortedRoles(), func(r *role) RoleStatus { return s.roleStatus(r, shares) })
}

func (s *state) sortedRoles() []*role {
	return slices.SortedFunc(s.roles.Values(), func(a, b *role) int { return cmp.Compare(a.name, b.name) })
}

func (s *state) roleStatus(r *role, shares fairShares) RoleStatus {
	a := r.account
	return RoleStatus{
		Quota: a.Quota(), Weight: r.branch.Weight(), Share: s.shareOf(&r.branch.node), FairShare: shares.of(s, r), Held: r.branch.allHeld(),
		Offered: a.Charged(ledger.Offered), Allocated: a.Charged(ledger.Allocated), Reserved: a.Charged(ledger.Reserved),
		Consumed: a.Consumed(), Owed: a.Owed(), Room: a.Allowance(), PastShare: s.order.PastShareOf(&r.branch.node),
		Borrowed: s.borrowedBy(r).Add(r.loans),
	}
}

// fairShares works out fair shares, remembering the weights under each parent, or under nil for the top level.
type fairShares map[*role]float64

func (f fairShares) of(s *state, r *role) float64 {
	if r == nil {
		return 1
	}
	if r.seatsBelow == 0 {
		return 0
	}
	return f.of(s, r.parent) * (r.branch.Weight() / f.weightsUnder(s, r.parent))
}

func (f fairShares) weightsUnder(s *state, parent *role) float64 {
	if sum, known := f[parent]; known {
		return sum
	}
	var weights []float64
	children := &s.topRoles
	if parent != nil {
		children = &parent.children
		if parent.seats > 0 {
			weights = append(weights, 1)
		}
	}
	for child := range children.All() {
		if child.seatsBelow > 0 {
			weights = append(weights, child.branch.Weight())
		}
	}
	slices.Sort(weights) // so that rounding does not depend on the order in which roles came
	for _, weight := range weights {
		f[parent] += weight
	}
	return f[parent]
}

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
	required, available := s.ledger.Required(), s.ledger.Available()
	lentToRequests := s.ledger.Returnable().Min(required.Sub(available))
	return Headroom{required, available.Add(lentToRequests)}
}

// Total returns the scalars of all agents, active or not, reserved and revocable ones too.
func (a *Allocator) Total() resources.Quantities {
	s := a.read()
	defer a.mu.Unlock()
	return s.total
}
