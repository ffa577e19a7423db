package books

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// Roles is all that anything refers to.
type Roles struct {
	registry[Role]
	// Standings numbers those of roles and seats.
	Standings   index.Numbers
	top         list.List[*Role]
	seatBits    index.Numbers
	nestedSeats int // those in roles below the top level
}

// Top yields the top-level roles.
func (all *Roles) Top() iter.Seq[*Role] { return all.top.All() }

// Sorted returns them by name.
func (all *Roles) Sorted() []*Role { return SortRoles(all.Values()) }

// SortRoles returns some roles by name.
func SortRoles(roles iter.Seq[*Role]) []*Role {
	return slices.SortedFunc(roles, func(a, b *Role) int { return cmp.Compare(a.Name, b.Name) })
}

// Role exists while anything refers to it.
type Role struct {
	Name string
	// Parent is nil at the top level, where Top is the role itself.
	Parent, Top *Role
	Account     *ledger.Account
	// Branch ranks the role with its descendants, and Own its own frameworks among its children.
	Own, Branch Standing
	Scope       Scope

	books        *Books
	children     list.List[*Role]
	inParent     list.Link[*Role]
	present      list.List[*Seat]
	seats        int // frameworks present in the role itself
	seatsBelow   int // the same, with its descendants
	reservations int // items in agents' totals
	quotasInTree int // for a top-level role: the roles in its tree that have a quota
	isPinned     bool
	loans        resources.Quantities // the sum of Loan.Apart, with its descendants'
	debtors      *debtors             // nil until a report needs it
}

// checkRole is check.Role, which one that exists has passed already.
func (b *Books) checkRole(name string) error {
	if b.Roles.Get(name) != nil {
		return nil
	}
	return check.Role(name)
}

// roleNamed returns the role with a valid name, making it and its ancestors if need be.
func (b *Books) roleNamed(name string) *Role {
	if r := b.Roles.Get(name); r != nil {
		return r
	}
	r := &Role{books: b, Name: name}
	var above *Standing
	var parentAccount *ledger.Account
	r.Top = r
	if parent, isNested := resources.ParentRole(name); isNested {
		r.Parent = b.roleNamed(parent)
		r.Parent.children.Push(&r.inParent, r)
		r.Top, above, parentAccount = r.Parent.Top, &r.Parent.Branch, r.Parent.Account
	} else {
		b.Roles.top.Push(&r.inParent, r)
	}
	r.Account = b.Ledger.Open(name, parentAccount)
	b.initStanding(&r.Branch, above, fair.Branch, name[strings.LastIndexByte(name, '/')+1:], Holder{Role: r})
	b.initStanding(&r.Own, &r.Branch, fair.Own, ".", Holder{Role: r})
	r.Scope = b.scopeOf(r)
	b.Roles.byName.Put(name, r)
	b.watcher.RoleAdded(r)
	return r
}

// Number returns that of its branch, under which other packages keep their facts about the role.
func (r *Role) Number() index.Number { return r.Branch.Number }

// Children yields the roles right below it.
func (r *Role) Children() iter.Seq[*Role] { return r.children.All() }

// Seats yields those of its own frameworks.
func (r *Role) Seats() iter.Seq[*Seat] { return r.present.All() }

// HasSeats reports whether it has frameworks of its own.
func (r *Role) HasSeats() bool { return r.seats > 0 }

// HasSeatsBelow reports whether any of its descendants has frameworks.
func (r *Role) HasSeatsBelow() bool { return r.seatsBelow > r.seats }

// Depth is 0 for a top-level role.
func (r *Role) Depth() int { return strings.Count(r.Name, "/") }

// IsWithin reports whether r is ancestor or one of its descendants.
func (r *Role) IsWithin(ancestor *Role) bool { return resources.RoleWithin(r.Name, ancestor.Name) }

// CommonWith returns the lowest role that has both within it, or nil.
func (r *Role) CommonWith(other *Role) *Role {
	for r != nil && !other.IsWithin(r) {
		r = r.Parent
	}
	return r
}

// Tree returns the highest role over r, or r itself, that has rivals or a limit. One that is over all roles is as the cluster.
func (r *Role) Tree() *Role {
	root, siblings := r.Top, &r.books.Roles.top
	isAsTheCluster := func() bool { return siblings.HasOne() && root.seats == 0 && root.Account.Quota().Limits.IsEmpty() }
	for root != r && isAsTheCluster() {
		siblings = &root.children
		for child := range siblings.All() {
			if r.IsWithin(child) {
				root = child
			}
		}
	}
	return root
}

// OwnsReservations reports whether anything is reserved to the role or to an ancestor.
func (r *Role) OwnsReservations() bool {
	return r != nil && (r.reservations > 0 || r.Parent.OwnsReservations())
}

// SetPinned keeps a role from being dropped while another package has a use for it.
func (r *Role) SetPinned(isPinned bool) {
	r.isPinned = isPinned
	if !isPinned {
		r.mayBeUnused()
	}
}

func (r *Role) isUsed() bool {
	isInhabited := r.seats+r.reservations > 0 || !r.children.IsEmpty()
	hasSettings := r.hasQuota() || !r.Account.Quota().Lends.IsEmpty() || r.Branch.Weight() != 1
	return isInhabited || r.isPinned || hasSettings
}

func (r *Role) mayBeUnused() { r.books.unused.roles = append(r.books.unused.roles, r) }

func (r *Role) dropIfUnused() {
	for b := r.books; r != nil && !r.isUsed(); r = r.Parent {
		hasPast, isDropped := b.Order.PastShareOf(&r.Branch.Node) != 0, b.Roles.Get(r.Name) != r
		if hasPast || isDropped {
			return
		}
		b.watcher.RoleDropped(r)
		r.inParent.Remove()
		b.Roles.byName.Delete(r.Name)
		b.Roles.Standings.GiveBack(&r.Own.Number)
		b.Roles.Standings.GiveBack(&r.Branch.Number)
	}
}

// countSeat notes that a framework has become present in r (+1), or has stopped being so (-1).
func (r *Role) countSeat(change int) {
	b := r.books
	if r.Parent != nil {
		b.Roles.nestedSeats += change
	}
	r.seats += change
	if r.seats == 0 {
		b.setGrants(&r.Own, Grants{})
		r.mayBeUnused()
	}
	for ; r != nil; r = r.Parent {
		r.seatsBelow += change
		if r.seatsBelow == 0 {
			b.setGrants(&r.Branch, Grants{})
		}
		// How a role is ranked depends on whether it has descendants.
		b.Order.Touch(&r.Branch.Node)
		if r.Branch.Revocable != nil {
			b.RevocableOrder.Touch(r.Branch.Revocable)
		}
	}
}

// SetWeight sets a role's weight among its siblings.
func (b *Books) SetWeight(role string, weight float64) error {
	if err := check.Role(role); err != nil {
		return err
	}
	if !(weight > 0) || math.IsInf(weight, 1) {
		return check.Invalidf("weight", "%v for role %q is not a finite number above zero", weight, role)
	}
	r := b.roleNamed(role)
	b.Order.SetWeight(&r.Branch.Node, weight)
	if r.Branch.Revocable != nil {
		b.RevocableOrder.SetWeight(r.Branch.Revocable, weight)
	}
	r.mayBeUnused()
	b.Work.Changed = true
	b.watcher.WeightChanged()
	return nil
}

// Nearest returns a role, or else its nearest ancestor that anything refers to, or else nil.
func (all *Roles) Nearest(name string) *Role {
	for {
		slash := strings.LastIndexByte(name, '/')
		if r := all.Get(name); r != nil || slash < 0 {
			return r
		}
		name = name[:slash]
	}
}
