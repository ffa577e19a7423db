package allocator

import (
	"math"
	"strings"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// role exists while anything refers to it.
type role struct {
	name        string
	parent, top *role
	account     *ledger.Account
	// branch ranks the role with its descendants, and own its own frameworks among its children.
	own, branch standing

	children     list.List[*role]
	inParent     list.Link[*role]
	seats        int // frameworks present in the role itself
	seatsBelow   int // the same, with its descendants
	reservations int // items in agents' totals
	proof        proof
	loans        resources.Quantities // the sum of loan.apart, with its descendants'
	debtors      *debtors             // nil until a report needs it
	present      list.List[*seat]
	exhaustion   roleExhaustion

	// The rest is the planner's.
	outlook *ledger.Account // nil until it starts
	plan    *plan           // of a Reclaim that no request stands for
	// These are for a top-level role's tree: whether it has reservations, in how many items, and those that are free or lent.
	hasReserved     bool
	reservedItems   int
	reservedInReach resources.Quantities
}

// standing is a holder's place in the fair order, and in that of revocable resources if there is one.
type standing struct {
	node
	revocable *node
	inLines   *inLines // nil until it has had requests
}

// standingOf returns the standing that a node of either order belongs to.
func standingOf(n *node) *standing {
	switch n.Kind() {
	case fair.Leaf:
		return &n.Value.seat.standing
	case fair.Own:
		return &n.Value.role.own
	}
	return &n.Value.role.branch
}

// parent returns nil at the top level.
func (st *standing) parent() *standing {
	switch r := st.Value.role; {
	case st.Kind() == fair.Leaf:
		return &r.own
	case st.Kind() == fair.Own:
		return &r.branch
	case r.parent != nil:
		return &r.parent.branch
	}
	return nil
}

func (st *standing) isTopLevel() bool { return st.parent() == nil }

func (s *state) initStanding(st, parent *standing, kind fair.Kind, name string, value holder) {
	var above, revocableAbove *node
	if parent != nil {
		above, revocableAbove = &parent.node, parent.revocable
	}
	s.order.Init(&st.node, above, kind, name, value)
	if s.revocableOrder != nil {
		st.revocable = &node{}
		s.revocableOrder.Init(st.revocable, revocableAbove, kind, name, value)
	}
}

func (s *state) setGrants(st *standing, counts grantCounts) {
	s.order.SetGrants(&st.node, counts.firm)
	if st.revocable != nil {
		s.revocableOrder.SetGrants(st.revocable, counts.revocable)
	}
}

// roleNamed returns the role with a valid name, making it and its ancestors if need be.
func (s *state) roleNamed(name string) *role {
	if r := s.roles.Get(name); r != nil {
		return r
	}
	r := &role{name: name}
	var above *standing
	var parentAccount *ledger.Account
	r.top = r
	if parent, nested := resources.ParentRole(name); nested {
		r.parent = s.roleNamed(parent)
		r.parent.children.Push(&r.inParent, r)
		r.top, above, parentAccount = r.parent.top, &r.parent.branch, r.parent.account
	} else {
		s.topRoles.Push(&r.inParent, r)
	}
	r.account = s.ledger.Open(name, parentAccount)
	s.initStanding(&r.branch, above, fair.Branch, name[strings.LastIndexByte(name, '/')+1:], holder{role: r})
	s.initStanding(&r.own, &r.branch, fair.Own, ".", holder{role: r})
	s.roles.Put(name, r)
	s.planner.roleAdded(r)
	return r
}

// hasQuota reports whether the role itself has a guarantee or a limit.
func (r *role) hasQuota() bool {
	q := r.account.Quota()
	return !q.Guarantees.IsEmpty() || !q.Limits.IsEmpty()
}

func (r *role) offered() resources.Quantities { return r.account.Charged(ledger.Offered) }

// charged returns all that counts against the role's quota.
func (r *role) charged() resources.Quantities { return r.account.Consumed().Add(r.offered()) }

// quotaBudget returns the most that quota alone lets the role be given.
func (r *role) quotaBudget(reach ledger.Reach) resources.Quantities {
	var b ledger.Budget
	r.account.FillBudget(&b, reach)
	return b.Amount
}

// limiterOf returns the lowest role whose limit does not let r have that much more. There must be one.
func (r *role) limiterOf(amount resources.Quantities, reach ledger.Reach) *role {
	limiter := r
	for r.account.AllowanceUnder(limiter.account, reach).Excess(amount).IsEmpty() {
		limiter = limiter.parent
	}
	return limiter
}

// isListening reports whether one of the role's own frameworks listens for plain offers, or has a request waiting.
func (r *role) isListening() bool {
	for st := range r.present.All() {
		if st.IsListening() || st.firstRequest() != nil {
			return true
		}
	}
	return false
}

// hasSeatsBelow reports whether any of the role's descendants has frameworks.
func (r *role) hasSeatsBelow() bool { return r.seatsBelow > r.seats }

// depth is 0 for a top-level role.
func (r *role) depth() int { return strings.Count(r.name, "/") }

// isWithin reports whether r is ancestor or one of its descendants.
func (r *role) isWithin(ancestor *role) bool { return resources.RoleWithin(r.name, ancestor.name) }

func (r *role) isUsed() bool {
	isInhabited := r.seats+r.reservations > 0 || !r.children.IsEmpty()
	return isInhabited || r.plan != nil || r.hasSettings()
}

func (r *role) hasSettings() bool {
	return r.hasQuota() || !r.account.Quota().Lends.IsEmpty() || r.branch.Weight() != 1
}

func (s *state) dropRoleIfUnused(r *role) {
	for ; r != nil && !r.isUsed(); r = r.parent {
		hasPast, isDropped := s.order.PastShareOf(&r.branch.node) != 0, s.roles.Get(r.name) != r
		if hasPast || isDropped {
			return
		}
		s.exhaustion.forget(r)
		s.alarms.Stop(&r.proof.retry)
		delete(s.planner.churn, r)
		r.inParent.Remove()
		s.roles.Delete(r.name)
	}
}

// countSeat notes that a framework has become present in r, or has stopped being so.
func (s *state) countSeat(r *role, change int) {
	if r.parent != nil {
		s.nestedSeats += change
	}
	r.seats += change
	if r.seats == 0 {
		s.setGrants(&r.own, grantCounts{})
		s.unused.roles = append(s.unused.roles, r)
	}
	for ; r != nil; r = r.parent {
		r.seatsBelow += change
		if r.seatsBelow == 0 {
			s.setGrants(&r.branch, grantCounts{})
		}
		// How a role is ranked depends on whether it has descendants.
		s.order.Touch(&r.branch.node)
		if r.branch.revocable != nil {
			s.revocableOrder.Touch(r.branch.revocable)
		}
	}
}

// SetWeight is the event of [Allocator.SetWeight].
type SetWeight struct {
	Role   string
	Weight float64
}

// SetWeight sets a role's weight among its siblings, which is 1 by default.
func (a *Allocator) SetWeight(role string, weight float64) error {
	return commit(a, SetWeight{role, weight})
}

func (e SetWeight) apply(s *state) error {
	if err := checkRole(e.Role); err != nil {
		return err
	}
	if !(e.Weight > 0) || math.IsInf(e.Weight, 1) {
		return invalidf("weight", "%v for role %q is not a finite number above zero", e.Weight, e.Role)
	}
	r := s.roleNamed(e.Role)
	s.order.SetWeight(&r.branch.node, e.Weight)
	if r.branch.revocable != nil {
		s.revocableOrder.SetWeight(r.branch.revocable, e.Weight)
	}
	s.unused.roles = append(s.unused.roles, r)
	s.planner.forgetChurn()
	s.work.changed = true
	return nil
}

// treeOf returns the highest role over r, or r itself, that stands against others or has a limit. One that is over all roles is as the cluster.
func (s *state) treeOf(r *role) *role {
	tree, siblings := r.top, &s.topRoles
	for tree != r && siblings.HasOne() && tree.seats == 0 && tree.account.Quota().Limits.IsEmpty() {
		siblings = &tree.children
		for child := range siblings.All() {
			if r.isWithin(child) {
				tree = child
			}
		}
	}
	return tree
}

func (r *role) guaranteesOfChildren() (sum resources.Quantities) {
	for child := range r.children.All() {
		sum = sum.Add(child.account.Quota().Guarantees)
	}
	return sum
}

// ownsReservations reports whether anything is reserved to the role or to an ancestor.
func (r *role) ownsReservations() bool {
	return r != nil && (r.reservations > 0 || r.parent.ownsReservations())
}

// guarantor returns the nearest role with a guarantee, from r up, or else the one at the top.
func (r *role) guarantor() *role {
	for r.parent != nil && r.account.Quota().Guarantees.IsEmpty() {
		r = r.parent
	}
	return r
}

// commonWith returns the lowest role that has both within it, or nil.
func (r *role) commonWith(other *role) *role {
	for r != nil && !other.isWithin(r) {
		r = r.parent
	}
	return r
}

// coversAgainst reports whether a charge stays within a guarantee that the role draws on, and another does not.
func (r *role) coversAgainst(charge resources.Quantities, other *role) bool {
	if common := r.commonWith(other); common != nil {
		return r.account.Covers(charge, common.account)
	}
	return r.account.Covers(charge, nil)
}
