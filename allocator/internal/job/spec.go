package job

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
)

// Spec says what a request is for, as allocator.Request does.
type Spec struct {
	ID string
	Template
}

// TakeIn checks a new request of a seat, and turns it into the form that is kept. It may change the elements of Parts.
func (s *Spec) TakeIn(st *books.Seat) error {
	if err := cmp.Or(checkOnRequest(st), s.Check("request", st.Role.Name)); err != nil {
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
func (s *Spec) Validate(role string) error {
	return cmp.Or(s.Check("request", role), s.checkMinimums())
}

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
