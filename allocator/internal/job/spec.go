package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// The bounds on one request.
const (
	MaxCount  = 1_000_000
	maxModels = 64
	maxRules  = 16
)

// Spec says what a request is for, as allocator.Request does.
//
// Once it is taken in, its Shape includes the counts of its Exact, so that all that
// goes by amounts, such as the indexes, need not know of the difference.
type Spec struct {
	ID              string
	Shape           resources.Quantities
	Models          []string
	Exact           resources.Resources
	Count           int
	Constraints     domain.Constraints
	Gang, Revocable bool
	Kind            string
	Rules           []domain.Rule
	books.Terms
}

// TakeIn checks a new request of a seat, and turns it into the form that is kept.
func (s *Spec) TakeIn(st *books.Seat) error {
	if err := s.validateFor(st); err != nil {
		return err
	}
	s.Count = max(s.Count, 1)
	s.normalize()
	if s.MinCount > s.Count && !runsGang(st.Framework, s.ID) {
		return check.Invalidf("request", "%q has a MinCount of %d, which is above its Count of %d", s.ID, s.MinCount, s.Count)
	}
	return nil
}

func (s *Spec) normalize() {
	if len(s.Rules) > 0 || s.MaxAway > 0 {
		s.Set = cmp.Or(s.Set, s.ID)
	}
	s.Rules = list.Mapped(s.Rules, func(rule domain.Rule) domain.Rule {
		rule.Over = cmp.Or(rule.Over, domain.Hostname)
		return rule
	})
	if !s.Exact.IsEmpty() {
		s.Shape = s.Shape.Add(s.Exact.Counts())
	}
	if len(s.Models) > 0 {
		s.Models = slices.Compact(slices.Sorted(slices.Values(s.Models)))
	}
}

// AsGiven returns a copy whose Shape is again without the counts of Exact.
func (s *Spec) AsGiven() Spec {
	given := *s
	given.Shape = s.Shape.Sub(s.Exact.Counts())
	given.Models, given.Rules = slices.Clone(s.Models), slices.Clone(s.Rules)
	return given
}

func (s *Spec) validateFor(st *books.Seat) error {
	if !st.Subscription().OnRequest {
		return check.Invalidf("request", "framework %q does not have OnRequest set", st.Framework.ID)
	}
	return s.validate(st.Role.Name)
}

func (s *Spec) validate(role string) error {
	if err := check.ID("request", s.ID); err != nil {
		return err
	}
	var problem error
	switch {
	case s.Shape.IsEmpty() && s.Exact.IsEmpty():
		problem = fmt.Errorf("%q has an empty shape", s.ID)
	case s.Count < 0 || s.Count > MaxCount:
		problem = fmt.Errorf("%q has a count of %d, which is not from 0 to %d", s.ID, s.Count, MaxCount)
	case s.TimeLimit < 0:
		problem = fmt.Errorf("%q has a negative time limit, %v", s.ID, s.TimeLimit)
	case s.MinCount < 0 || s.MinCount > MaxCount:
		problem = fmt.Errorf("%q has a MinCount of %d, which is not from 0 to %d", s.ID, s.MinCount, MaxCount)
	case s.MinCount > 0 && !s.Gang:
		problem = fmt.Errorf("%q has a MinCount, but is no gang", s.ID)
	case s.CheckSaving() != nil:
		problem = fmt.Errorf("%q has %w", s.ID, s.CheckSaving())
	default:
		problem = cmp.Or(s.checkTask(role), check.Text(s.Kind), s.checkRules())
	}
	if problem != nil {
		return check.Invalid("request", problem)
	}
	return nil
}

func (s *Spec) checkTask(role string) error {
	if len(s.Models) > maxModels {
		return fmt.Errorf("%q lists %d models, which is more than %d", s.ID, len(s.Models), maxModels)
	}
	for _, model := range s.Models {
		if err := resources.ValidateModel(model); err != nil {
			return err
		}
	}
	for name := range amounts.InPlace(&s.Shape).Custom() {
		if vector.IsModel(name) {
			return fmt.Errorf("%q has %.80q in its shape; list the model in Models", s.ID, name)
		}
	}
	if s.Exact.IsEmpty() {
		return check.Quantities(s.Shape)
	}
	for item := range s.Exact.All() {
		if !items.HasMembers(item) && !items.IsVolume(item) {
			return fmt.Errorf("%q has %q in Exact, which is for ranges, sets and volumes; put amounts in Shape", s.ID, item)
		}
		if !item.AllocatableTo(role) {
			return fmt.Errorf("%q names %q, which is reserved to %q and so not for role %q", s.ID, item, item.Role(), role)
		}
	}
	return cmp.Or(check.Copies(s.Exact), check.Quantities(s.Shape.Add(s.Exact.Counts())))
}

func (s *Spec) checkRules() error {
	switch {
	case s.MaxAway < 0:
		return fmt.Errorf("%q has a negative MaxAway, %d", s.ID, s.MaxAway)
	case len(s.Rules) > maxRules:
		return fmt.Errorf("%q has %d rules, which is more than %d", s.ID, len(s.Rules), maxRules)
	}
	for _, rule := range s.Rules {
		if err := cmp.Or(rule.Validate(), check.Text(rule.Set)); err != nil {
			return fmt.Errorf("%q: %w", s.ID, err)
		}
		if rule.Set == cmp.Or(s.Set, s.ID) {
			return fmt.Errorf("%q names its own set in the rule %q; use together or at_most", s.ID, rule)
		}
		gathers := rule.Kind == domain.Together || rule.Kind == domain.PreferTogether
		if gathers && !s.Gang && s.Count > 1 {
			return fmt.Errorf(
				"%q has the rule %q, but its tasks are no gang, so the first could start where the rest have no room", s.ID, rule)
		}
	}
	return check.Text(s.Set)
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

// HasSameNeeds reports whether the tasks of two requests need the same resources.
func (s *Spec) HasSameNeeds(other *Spec) bool {
	return s.Shape.Equal(other.Shape) && s.Exact.Equal(other.Exact) && slices.Equal(s.Models, other.Models)
}
