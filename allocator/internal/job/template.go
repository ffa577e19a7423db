package job

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Template is all that a request says but its id.
//
// Invariant: that of a [Request] never changes, so like requests may share one.
type Template struct {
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

	// These are set by measured. Size is for a template without parts, and inFitOrder for one with.
	size       place.Size
	inFitOrder []int
	names      resources.Quantities
}

// Names counts, for each name, the parts that need some of it.
func (t *Template) Names() *resources.Quantities { return &t.names }

// measured returns a copy for a request to keep.
func (t *Template) measured() *Template {
	kept := *t
	kept.size, kept.inFitOrder, kept.names = t.Only.size(), nil, resources.Quantities{}
	for part := range t.EachPart {
		for name := range part.Shape.All() {
			kept.names = kept.names.With(name, kept.names.Get(name)+1)
		}
	}
	for i := range t.Parts {
		kept.inFitOrder = append(kept.inFitOrder, i)
	}
	slices.SortStableFunc(kept.inFitOrder, func(a, b int) int { return byChoice(&kept.Parts[a], &kept.Parts[b]) })
	return &kept
}

func (t *Template) equal(other *Template) bool {
	return t.Count == other.Count && t.Priority == other.Priority && t.hasSameTasks(other)
}

// hasSameTasks reports whether two differ at most in their priority and count.
func (t *Template) hasSameTasks(other *Template) bool {
	terms := other.Terms
	terms.Priority = t.Priority
	goToSamePlaces := t.Constraints.Equal(other.Constraints) && slices.Equal(t.Rules, other.Rules)
	areAsFirm := t.Revocable == other.Revocable && t.Protected == other.Protected
	areOfSameKind := t.Gang == other.Gang && areAsFirm && t.Kind == other.Kind
	return t.Terms == terms && goToSamePlaces && areOfSameKind && t.HasSameNeeds(other)
}

func (t *Template) sumParts() {
	t.Gang, t.Count, t.MinCount = true, 0, 0
	isElastic := slices.ContainsFunc(t.Parts, func(part Part) bool { return part.MinCount > 0 })
	for part := range t.EachPart {
		t.Count += part.Count
		if isElastic {
			t.MinCount += part.LeastCount()
		}
	}
}

// LeastCount returns how many tasks a new request must have at once.
func (t *Template) LeastCount() int {
	switch {
	case t.MinCount > 0:
		return t.MinCount
	case t.Gang:
		return t.Count
	}
	return 1
}

// leastNeeds returns what those need.
func (t *Template) leastNeeds() (needs resources.Quantities) {
	if !t.HasParts() {
		return t.Only.Shape.Times(t.LeastCount())
	}
	for part := range t.EachPart {
		needs = needs.Add(part.Shape.Times(part.LeastCount()))
	}
	return needs
}

// HasSameNeeds reports whether the tasks of two requests need the same resources. Their parts must be the same in all.
func (t *Template) HasSameNeeds(other *Template) bool {
	return t.Only.needsSameAs(&other.Only) && slices.EqualFunc(t.Parts, other.Parts, Part.equal)
}

// hasNoLargerTasks compares each part with the other's of the same name.
func (t *Template) hasNoLargerTasks(other *Template) bool {
	for part := range t.EachPart {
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
func (t *Template) termsOf(part string) books.Terms {
	terms := t.Terms
	terms.Part = part
	if i := t.indexOf(part); i >= 0 && t.MinCount > 0 {
		terms.MinCount = t.Parts[i].LeastCount()
	}
	return terms
}
