package job

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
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

func (p *Part) size() place.Size {
	task := place.Task{Shape: p.Shape, Exact: p.Exact, Models: p.Models}
	return task.Size()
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
func (t *Template) HasParts() bool { return len(t.Parts) > 0 }

// EachPart yields the named parts, or else the one without a name.
func (t *Template) EachPart(yield func(*Part) bool) {
	if !t.HasParts() {
		yield(&t.Only)
		return
	}
	for i := range t.Parts {
		if !yield(&t.Parts[i]) {
			return
		}
	}
}

// CountOf returns how many tasks it asks for of one of those.
func (t *Template) CountOf(part *Part) int {
	if t.HasParts() {
		return part.Count
	}
	return t.Count
}

// indexOf returns -1 unless it has a part of that name.
func (t *Template) indexOf(part string) int {
	for i := range t.Parts {
		if t.Parts[i].Name == part {
			return i
		}
	}
	return -1
}

// lacksPart reports whether a name is that of none of EachPart.
func (t *Template) lacksPart(name string) bool {
	return t.indexOf(name) < 0 && (t.HasParts() || name != "")
}

// HasRules reports whether it has any placement rule, for all its tasks or for a part.
func (t *Template) HasRules() bool {
	for range t.EachRule {
		return true
	}
	return false
}

// EachRule yields its own, and then those of its parts.
func (t *Template) EachRule(yield func(domain.Rule) bool) {
	for _, rule := range t.Rules {
		if !yield(rule) {
			return
		}
	}
	for i := range t.Parts {
		for _, rule := range t.Parts[i].Rules {
			if !yield(rule) {
				return
			}
		}
	}
}
