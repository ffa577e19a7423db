package books

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
)

// Frameworks is all of them, registered or not.
type Frameworks struct{ registry[Framework] }

// Find returns a registered framework.
func (all *Frameworks) Find(id string) (*Framework, error) {
	if fw := all.Get(id); fw != nil && fw.isRegistered {
		return fw, nil
	}
	return nil, fmt.Errorf("%w %.80q", check.ErrUnknownFramework, id)
}

// Sorted returns them by id.
func (all *Frameworks) Sorted() []*Framework {
	return slices.SortedFunc(all.Values(), func(a, b *Framework) int { return cmp.Compare(a.ID, b.ID) })
}

// FindSeats returns a framework's seats in some roles, or in all of its roles if none is named.
func (all *Frameworks) FindSeats(id string, roles ...string) ([]*Seat, error) {
	fw, err := all.Find(id)
	if err != nil {
		return nil, err
	}
	if len(roles) == 0 {
		roles = fw.spec.Roles
	}
	seats := make([]*Seat, len(roles))
	for i, role := range roles {
		if seats[i], err = fw.FindSeat(role); err != nil {
			return nil, err
		}
	}
	return seats, nil
}

// FindSeat takes an empty role to mean the framework's only one.
func (all *Frameworks) FindSeat(id, role string) (*Seat, error) {
	fw, err := all.Find(id)
	if err != nil {
		return nil, err
	}
	if role != "" {
		return fw.FindSeat(role)
	}
	if roles := len(fw.spec.Roles); roles != 1 {
		return nil, fmt.Errorf("framework %q is %w to just one role, but to %d, so one must be named",
			id, check.ErrNotSubscribed, roles)
	}
	return fw.FindSeat(fw.spec.Roles[0])
}

// Framework also stands for one that agents have reported allocations of, but that has not registered.
type Framework struct {
	ID                     string
	isRegistered, isActive bool
	// These are for dealing a cycle's offers out: how many it has, and where the next goes.
	offerCount, offerAt int
	books               *Books
	spec                FrameworkSpec // without Suppressed, which the seats know
	seats               map[string]*Seat
	groups              index.Map[string, Group]
	inverses            list.List[*Inverse]
}

// frameworkNamed returns the framework with a valid id, making an unregistered one if need be.
func (b *Books) frameworkNamed(id string) *Framework {
	fw := b.Frameworks.Get(id)
	if fw == nil {
		fw = &Framework{books: b, ID: id, seats: map[string]*Seat{}}
		b.Frameworks.byName.Put(id, fw)
	}
	return fw
}

// IsRegistered is false for one that is known only from what agents have reported.
func (fw *Framework) IsRegistered() bool { return fw.isRegistered }

// IsActive reports whether it may get offers.
func (fw *Framework) IsActive() bool { return fw.isActive }

// Seats yields its seats, subscribed or not, in no fixed order.
func (fw *Framework) Seats() iter.Seq[*Seat] { return maps.Values(fw.seats) }

// FindSeat returns its seat in a role that it subscribes to.
func (fw *Framework) FindSeat(role string) (*Seat, error) {
	if st := fw.seats[role]; st != nil && st.isSubscribed {
		return st, nil
	}
	return nil, fmt.Errorf("framework %q is %w to role %.80q", fw.ID, check.ErrNotSubscribed, role)
}

// Spec returns a copy of its description as it stands.
func (fw *Framework) Spec() FrameworkSpec {
	spec := fw.spec.Clone()
	spec.ID = fw.ID
	for _, role := range spec.Roles {
		if fw.seats[role].isSuppressed {
			spec.Suppressed = append(spec.Suppressed, role)
		}
	}
	return spec
}

// AddFramework registers a framework, active.
func (b *Books) AddFramework(spec FrameworkSpec) error {
	if err := spec.validate(); err != nil {
		return err
	}
	fw := b.frameworkNamed(spec.ID)
	if fw.isRegistered {
		return fmt.Errorf("framework %q %w", fw.ID, check.ErrExists)
	}
	fw.isRegistered = true
	fw.describe(spec)
	fw.SetActive(true)
	return nil
}

// Update replaces its description.
func (fw *Framework) Update(spec FrameworkSpec) error {
	if err := spec.validate(); err != nil {
		return err
	}
	fw.describe(spec)
	return nil
}

func (fw *Framework) describe(spec FrameworkSpec) {
	isSuppressed := make(map[string]bool, len(spec.Roles)) // has every role of spec
	for _, role := range spec.Roles {
		isSuppressed[role] = false
	}
	for _, role := range spec.Suppressed {
		isSuppressed[role] = true
	}
	for _, role := range fw.spec.Roles {
		if _, stays := isSuppressed[role]; !stays {
			fw.seats[role].unsubscribe(RoleLeft)
		}
	}
	for _, role := range spec.Roles {
		st := fw.seatIn(role)
		st.subscribe(spec.subscriptionTo(role, &fw.books.Settings))
		if st.isSuppressed && !isSuppressed[role] {
			st.revive()
		}
		st.SetSuppressed(isSuppressed[role])
	}
	spec.Suppressed = nil
	fw.spec = spec.Clone()
}

// Remove rescinds its offers, ends its allocations and forgets it.
func (fw *Framework) Remove() {
	for _, role := range fw.spec.Roles {
		fw.seats[role].unsubscribe(FrameworkRemoved)
	}
	var running []*Allocation
	for st := range fw.Seats() {
		running = slices.AppendSeq(running, st.Allocations())
	}
	endAll(running, FrameworkRemoved)
	dropInverses(&fw.inverses, FrameworkRemoved)
	fw.isRegistered, fw.isActive, fw.spec = false, false, FrameworkSpec{}
	fw.books.Frameworks.byName.Delete(fw.ID)
	fw.books.watcher.FrameworkRemoved(fw)
}

// SetActive lets it get offers, or else rescinds them and drops its filters.
func (fw *Framework) SetActive(isActive bool) {
	if fw.isActive == isActive {
		return
	}
	fw.isActive = isActive
	for _, role := range fw.spec.Roles {
		st := fw.seats[role]
		if !isActive {
			RescindAll(st.offers.Members(), FrameworkDeactivated)
			st.dropRefusals()
		}
		st.updateListening()
	}
	if isActive {
		fw.reviewInverses()
	} else {
		dropInverses(&fw.inverses, FrameworkDeactivated)
	}
}

// Revive unsuppresses some of its seats and drops their filters. It also ends its refusals
// of inverse offers, which a framework with no roles may have too.
func (fw *Framework) Revive(seats []*Seat) {
	for _, st := range seats {
		st.revive()
	}
	endInverseRefusals(&fw.inverses)
}
