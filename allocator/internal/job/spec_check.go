package job

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/place"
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

func checkOnRequest(st *books.Seat) error {
	if !st.Subscription().OnRequest {
		return check.Invalidf("request", "framework %q does not have OnRequest set", st.Framework.ID)
	}
	return nil
}

// Check returns an error for a spec, as it was given, that nothing could make valid. What is "request" or "booking".
func (s *Spec) Check(what, role string) error {
	if err := check.ID(what, s.ID); err != nil {
		return err
	}
	if s.Protected && s.Revocable {
		return check.Invalidf("request", "%q is Revocable, so it cannot be Protected", s.ID)
	}
	if problem := cmp.Or(s.checkTasks(role), s.checkTerms(), s.checkRules(s.Rules)); problem != nil {
		return check.Invalid(what, fmt.Errorf("%q %w", s.ID, problem))
	}
	if err := cmp.Or(check.Text(s.Kind), check.Text(s.Set), check.Text(s.Booking)); err != nil {
		return check.Invalid(what, err)
	}
	return nil
}

// The checks below return an error that goes on from the request's id.

func (s *Spec) checkTasks(role string) error {
	switch {
	case !s.HasParts():
		return cmp.Or(s.Only.checkTask(role), checkCounts(s.Count, s.MinCount))
	case len(s.Parts) > place.MaxParts:
		return fmt.Errorf("has %d parts, which is more than %d", len(s.Parts), place.MaxParts)
	case !s.Only.needsSameAs(&Part{}) || s.Count != 0 || s.MinCount != 0:
		return errors.New("has Parts, so its own Shape, Models, Exact, Count and MinCount must be empty")
	}
	var tasks int
	for i := range s.Parts {
		part := &s.Parts[i]
		if part.Name == "" {
			return fmt.Errorf("has no name for its part %d", i+1)
		}
		if s.indexOf(part.Name) != i {
			return fmt.Errorf("has two parts named %.80q", part.Name)
		}
		problem := cmp.Or(part.checkTask(role), checkCounts(part.Count, part.MinCount), s.checkRules(part.Rules))
		if problem = cmp.Or(problem, flaw(check.Text(part.Name))); problem != nil {
			return fmt.Errorf("has a part %.80q that %w", part.Name, problem)
		}
		tasks += max(part.Count, part.MinCount, 1)
	}
	return checkCounts(tasks, 0)
}

// flaw has another package's error, which may be nil, go on from a name.
func flaw(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("is not valid: %w", err)
}

func checkCounts(count, minCount int) error {
	switch {
	case count < 0 || count > MaxCount:
		return fmt.Errorf("has a count of %d, which is not from 0 to %d", count, MaxCount)
	case minCount < 0 || minCount > MaxCount:
		return fmt.Errorf("has a MinCount of %d, which is not from 0 to %d", minCount, MaxCount)
	}
	return nil
}

func (p *Part) checkTask(role string) error {
	if p.Shape.IsEmpty() && p.Exact.IsEmpty() {
		return errors.New("has an empty shape")
	}
	if len(p.Models) > maxModels {
		return fmt.Errorf("lists %d models, which is more than %d", len(p.Models), maxModels)
	}
	for _, model := range p.Models {
		if err := resources.ValidateModel(model); err != nil {
			return flaw(err)
		}
	}
	for name := range amounts.InPlace(&p.Shape).Custom() {
		if vector.IsModel(name) {
			return fmt.Errorf("has %.80q in its shape; list the model in Models", name)
		}
	}
	if p.Exact.IsEmpty() {
		return flaw(check.Quantities(p.Shape))
	}
	for item := range p.Exact.All() {
		if !items.HasMembers(item) && !items.IsVolume(item) {
			return fmt.Errorf("has %q in Exact, which is for ranges, sets and volumes; put amounts in Shape", item)
		}
		if !item.AllocatableTo(role) {
			return fmt.Errorf("names %q, which is reserved to %q and so not for role %q", item, item.Role(), role)
		}
	}
	return flaw(cmp.Or(check.Copies(p.Exact), check.Quantities(p.Shape.Add(p.Exact.Counts()))))
}

func (t *Template) isGang() bool { return t.Gang || t.HasParts() }

func (t *Template) checkTerms() error {
	switch {
	case t.TimeLimit < 0:
		return fmt.Errorf("has a negative time limit, %v", t.TimeLimit)
	case t.MaxAway < 0:
		return fmt.Errorf("has a negative MaxAway, %d", t.MaxAway)
	case t.ReplaceWithin < 0:
		return fmt.Errorf("has a negative ReplaceWithin, %v", t.ReplaceWithin)
	case t.MinCount > 0 && !t.isGang():
		return errors.New("has a MinCount, but is no gang")
	case t.ReplaceWithin > 0 && !t.isGang():
		return errors.New("has a ReplaceWithin, but is no gang")
	case t.CheckSaving() != nil:
		return fmt.Errorf("has %w", t.CheckSaving())
	}
	return nil
}

// checkRules is for its own, or those of a part.
func (s *Spec) checkRules(rules []domain.Rule) error {
	if len(rules) > maxRules {
		return fmt.Errorf("has %d rules, which is more than %d", len(rules), maxRules)
	}
	for _, rule := range rules {
		if err := cmp.Or(rule.Validate(), check.Text(rule.Set)); err != nil {
			return flaw(err)
		}
		gathers := rule.Kind == domain.Together || rule.Kind == domain.PreferTogether
		switch {
		case rule.Set == cmp.Or(s.Set, s.ID):
			return fmt.Errorf("names its own set in the rule %q; use together or at_most", rule)
		case s.indexOf(rule.Set) >= 0:
			return fmt.Errorf("names a part in the rule %q, and a part is no set; give the request a rule such as together or at_most", rule)
		case gathers && !s.isGang() && s.Count > 1:
			return fmt.Errorf("has the rule %q, but its tasks are no gang, so the first could start where the rest have no room", rule)
		}
	}
	return nil
}
