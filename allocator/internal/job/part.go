package job

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Part is the like tasks of a request, as allocator.Part says.
//
// Once it is taken in, its Shape includes the counts of its Exact, so that all that
// goes by amounts, such as the indexes, need not know of the difference.
type Part struct {
	Name            string
	Shape           resources.Quantities
	Models          []string
	Exact           resources.Resources
	Count, MinCount int
	Constraints     domain.Constraints
	Rules           []domain.Rule
}

// LeastCount returns how many tasks of a named part its gang cannot do without.
func (p *Part) LeastCount() int { return cmp.Or(p.MinCount, p.Count) }

func (p *Part) normalize() {
	p.Rules = withSubjects(p.Rules)
	if !p.Exact.IsEmpty() {
		p.Shape = p.Shape.Add(p.Exact.Counts())
	}
	if len(p.Models) > 0 {
		p.Models = slices.Compact(slices.Sorted(slices.Values(p.Models)))
	}
}

func withSubjects(rules []domain.Rule) []domain.Rule {
	return list.Mapped(rules, func(rule domain.Rule) domain.Rule {
		rule.Over = cmp.Or(rule.Over, domain.Hostname)
		return rule
	})
}

// AsGiven returns a copy whose Shape is again without the counts of Exact.
func (p Part) AsGiven() Part {
	p.Shape = p.Shape.Sub(p.Exact.Counts())
	p.Models, p.Rules = slices.Clone(p.Models), slices.Clone(p.Rules)
	return p
}

func (p *Part) needsSameAs(other *Part) bool {
	return p.Shape.Equal(other.Shape) && p.Exact.Equal(other.Exact) && slices.Equal(p.Models, other.Models)
}

func (p Part) equal(other Part) bool {
	hasSameCounts := p.Count == other.Count && p.MinCount == other.MinCount
	goesToSamePlaces := p.Constraints.Equal(other.Constraints) && slices.Equal(p.Rules, other.Rules)
	return p.Name == other.Name && p.needsSameAs(&other) && hasSameCounts && goesToSamePlaces
}

// byChoice puts first the part that has fewer ways to fit: one that names ports or volumes, then one that names
// models, then one with more gpus, more cpus or more memory. Another part could take what only that one can use.
func byChoice(a, b *Part) int {
	// A part that lists no models takes any.
	models := func(p *Part) int { return cmp.Or(len(p.Models), math.MaxInt) }
	order := cmp.Or(cmp.Compare(b.Exact.Len(), a.Exact.Len()), cmp.Compare(models(a), models(b)))
	for _, name := range [...]string{"gpus", "cpus", "mem"} {
		order = cmp.Or(order, cmp.Compare(b.Shape.Get(name), a.Shape.Get(name)))
	}
	return order
}

// HasParts reports whether it is a gang of named parts.
func (s *Spec) HasParts() bool { return len(s.Parts) > 0 }

// EachPart yields the named parts, or else the one without a name.
func (s *Spec) EachPart(yield func(*Part) bool) {
	if !s.HasParts() {
		yield(&s.Only)
		return
	}
	for i := range s.Parts {
		if !yield(&s.Parts[i]) {
			return
		}
	}
}

// CountOf returns how many tasks it asks for of one of those.
func (s *Spec) CountOf(part *Part) int {
	if s.HasParts() {
		return part.Count
	}
	return s.Count
}

// indexOf returns -1 unless it has a part of that name.
func (s *Spec) indexOf(part string) int {
	for i := range s.Parts {
		if s.Parts[i].Name == part {
			return i
		}
	}
	return -1
}

// lacksPart reports whether a name is that of none of EachPart.
func (s *Spec) lacksPart(name string) bool {
	return s.indexOf(name) < 0 && (s.HasParts() || name != "")
}

// HasRules reports whether it has any placement rule, for all its tasks or for a part.
func (s *Spec) HasRules() bool {
	for range s.EachRule {
		return true
	}
	return false
}

// EachRule yields its own, and then those of its parts.
func (s *Spec) EachRule(yield func(domain.Rule) bool) {
	for _, rule := range s.Rules {
		if !yield(rule) {
			return
		}
	}
	for i := range s.Parts {
		for _, rule := range s.Parts[i].Rules {
			if !yield(rule) {
				return
			}
		}
	}
}
