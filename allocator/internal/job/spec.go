package job

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Spec says what a request is for, as allocator.Request does.
type Spec struct {
	ID string
	// Only has the shape, models and exact resources of a request without Parts.
	Only  Part
	Parts []Part
	// Count and MinCount become the sums over the parts, once it is taken in. MinCount stays zero if no part has one.
	Count           int
	Constraints     domain.Constraints
	Gang, Revocable bool
	Protected       bool
	Kind            string
	Rules           []domain.Rule
	books.Terms
}

// TakeIn checks a new request of a seat, and turns it into the form that is kept. It may change the elements of Parts.
func (s *Spec) TakeIn(st *books.Seat) error {
	if err := cmp.Or(checkOnRequest(st), s.validate(st.Role.Name)); err != nil {
		return err
	}
	if err := s.checkMinimums(); err != nil && !runsGang(st.Framework, s.ID) {
		return err
	}
	s.TakeInAlone()
	return nil
}

// TakeInAlone is TakeIn for a valid spec that no seat has asked for.
func (s *Spec) TakeInAlone() {
	s.Count = max(s.Count, 1)
	for i := range s.Parts {
		s.Parts[i].Count = max(s.Parts[i].Count, 1)
	}
	s.normalize()
}

// Validate is the checks of TakeIn, for a request that adds to no gang.
func (s *Spec) Validate(role string) error { return cmp.Or(s.validate(role), s.checkMinimums()) }

func (s *Spec) checkMinimums() error {
	for i := range s.Parts {
		if part := &s.Parts[i]; part.MinCount > max(part.Count, 1) {
			return check.Invalidf("request", "%q has a part %q with a MinCount of %d, which is above its Count of %d",
				s.ID, part.Name, part.MinCount, max(part.Count, 1))
		}
	}
	if s.MinCount > max(s.Count, 1) {
		return check.Invalidf("request", "%q has a MinCount of %d, which is above its Count of %d", s.ID, s.MinCount, max(s.Count, 1))
	}
	return nil
}

func (s *Spec) normalize() {
	if s.HasRules() || s.MaxAway > 0 {
		s.Set = cmp.Or(s.Set, s.ID)
	}
	s.Rules = withSubjects(s.Rules)
	for part := range s.EachPart {
		part.normalize()
	}
	if s.HasParts() {
		s.sumParts()
	}
}

func (s *Spec) sumParts() {
	s.Gang, s.Count, s.MinCount = true, 0, 0
	isElastic := slices.ContainsFunc(s.Parts, func(part Part) bool { return part.MinCount > 0 })
	for part := range s.EachPart {
		s.Count += part.Count
		if isElastic {
			s.MinCount += part.LeastCount()
		}
	}
}

// AsGiven returns a copy in the form that it had before it was taken in.
func (s *Spec) AsGiven() Spec {
	given := *s
	given.Only, given.Parts = s.Only.AsGiven(), list.Mapped(s.Parts, Part.AsGiven)
	given.Rules = slices.Clone(s.Rules)
	if s.HasParts() {
		given.Count, given.MinCount = 0, 0
	}
	return given
}

// LeastCount returns how many tasks a new request must have at once.
func (s *Spec) LeastCount() int {
	switch {
	case s.MinCount > 0:
		return s.MinCount
	case s.Gang:
		return s.Count
	}
	return 1
}

// leastNeeds returns what those need.
func (s *Spec) leastNeeds() (needs resources.Quantities) {
	if !s.HasParts() {
		return s.Only.Shape.Times(s.LeastCount())
	}
	for part := range s.EachPart {
		needs = needs.Add(part.Shape.Times(part.LeastCount()))
	}
	return needs
}

// HasSameNeeds reports whether the tasks of two requests need the same resources. Their parts must be the same in all.
func (s *Spec) HasSameNeeds(other *Spec) bool {
	return s.Only.needsSameAs(&other.Only) && slices.EqualFunc(s.Parts, other.Parts, Part.equal)
}

// hasNoLargerTasks compares each part with the other's of the same name.
func (s *Spec) hasNoLargerTasks(other *Spec) bool {
	for part := range s.EachPart {
		before := &other.Only
		if i := other.indexOf(part.Name); i >= 0 {
			before = &other.Parts[i]
		}
		if !before.Shape.Contains(part.Shape) {
			return false
		}
	}
	return true
}

// termsOf returns those that a task of a part takes from it.
func (s *Spec) termsOf(part string) books.Terms {
	terms := s.Terms
	terms.Part = part
	if i := s.indexOf(part); i >= 0 && s.MinCount > 0 {
		terms.MinCount = s.Parts[i].LeastCount()
	}
	return terms
}
