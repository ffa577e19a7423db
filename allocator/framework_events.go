package allocator

import (
	"fmt"
	"slices"
)

// AddFramework is the event of [Allocator.AddFramework].
type AddFramework struct{ Framework Framework }

// AddFramework registers a framework, active. Allocations that agents have reported for it become its own.
func (a *Allocator) AddFramework(f Framework) error { return commit(a, AddFramework{f}) }

func (e AddFramework) clone() Event { return AddFramework{e.Framework.clone()} }

func (e AddFramework) apply(s *state) error { return s.Books.AddFramework(e.Framework.spec()) }

// UpdateFramework is the event of [Allocator.UpdateFramework].
type UpdateFramework struct{ Framework Framework }

// UpdateFramework replaces a framework's description. In a role that it leaves, its offers,
// filters and requests end and its allocations stay. A role that is no longer suppressed is revived.
func (a *Allocator) UpdateFramework(f Framework) error { return commit(a, UpdateFramework{f}) }

func (e UpdateFramework) clone() Event { return UpdateFramework{e.Framework.clone()} }

func (e UpdateFramework) apply(s *state) error {
	fw, err := s.findFramework(e.Framework.ID)
	if err != nil {
		return err
	}
	return fw.Update(e.Framework.spec())
}

// RemoveFramework is the event of [Allocator.RemoveFramework].
type RemoveFramework struct{ Framework FrameworkID }

// RemoveFramework rescinds a framework's offers, ends its allocations and forgets it.
// It also takes one that never registered, but that agents have reported allocations of.
func (a *Allocator) RemoveFramework(id FrameworkID) error { return commit(a, RemoveFramework{id}) }

func (e RemoveFramework) apply(s *state) error {
	fw := s.Books.Frameworks.Get(string(e.Framework))
	if fw == nil {
		return fmt.Errorf("%w %.80q", ErrUnknownFramework, e.Framework)
	}
	fw.Remove()
	return nil
}

// ActivateFramework is the event of [Allocator.ActivateFramework].
type ActivateFramework struct{ Framework FrameworkID }

// ActivateFramework lets a framework get offers again.
func (a *Allocator) ActivateFramework(id FrameworkID) error { return commit(a, ActivateFramework{id}) }

func (e ActivateFramework) apply(s *state) error { return s.setActive(e.Framework, true) }

// DeactivateFramework is the event of [Allocator.DeactivateFramework].
type DeactivateFramework struct{ Framework FrameworkID }

// DeactivateFramework stops offers to a framework, such as one that has lost its connection. Its offers
// are rescinded and its filters dropped. Its allocations, requests and suppressed roles stay.
func (a *Allocator) DeactivateFramework(id FrameworkID) error {
	return commit(a, DeactivateFramework{id})
}

func (e DeactivateFramework) apply(s *state) error { return s.setActive(e.Framework, false) }

// Suppress is the event of [Allocator.Suppress].
type Suppress struct {
	Framework FrameworkID
	Roles     []string
}

// Suppress stops offers to a framework in roles, or in all of its roles if none is named.
// Outstanding offers and filters stay.
func (a *Allocator) Suppress(id FrameworkID, roles ...string) error {
	return commit(a, Suppress{id, roles})
}

func (e Suppress) clone() Event { return Suppress{e.Framework, slices.Clone(e.Roles)} }

func (e Suppress) apply(s *state) error { return s.setSuppressed(e.Framework, e.Roles, true) }

// Unsuppress is the event of [Allocator.Unsuppress].
type Unsuppress struct {
	Framework FrameworkID
	Roles     []string
}

// Unsuppress undoes Suppress. Filters stay.
func (a *Allocator) Unsuppress(id FrameworkID, roles ...string) error {
	return commit(a, Unsuppress{id, roles})
}

func (e Unsuppress) clone() Event { return Unsuppress{e.Framework, slices.Clone(e.Roles)} }

func (e Unsuppress) apply(s *state) error { return s.setSuppressed(e.Framework, e.Roles, false) }

// Revive is the event of [Allocator.Revive].
type Revive struct {
	Framework FrameworkID
	Roles     []string
}

// Revive undoes Suppress, and drops the framework's filters in those roles and its refusals of inverse offers.
func (a *Allocator) Revive(id FrameworkID, roles ...string) error {
	return commit(a, Revive{id, roles})
}

func (e Revive) clone() Event { return Revive{e.Framework, slices.Clone(e.Roles)} }

func (e Revive) apply(s *state) error {
	seats, err := s.findSeats(e.Framework, e.Roles...)
	if err == nil {
		s.Books.Frameworks.Get(string(e.Framework)).Revive(seats)
	}
	return err
}

func (s *state) setActive(id FrameworkID, isActive bool) error {
	fw, err := s.findFramework(id)
	if err == nil {
		fw.SetActive(isActive)
	}
	return err
}

func (s *state) setSuppressed(id FrameworkID, roles []string, isSuppressed bool) error {
	seats, err := s.findSeats(id, roles...)
	for _, st := range seats {
		st.SetSuppressed(isSuppressed)
	}
	return err
}
