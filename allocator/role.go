package allocator

// SetWeight is the event of [Allocator.SetWeight].
type SetWeight struct {
	Role   string
	Weight float64
}

// SetWeight sets a role's weight among its siblings, which is 1 by default.
func (a *Allocator) SetWeight(role string, weight float64) error {
	return commit(a, SetWeight{role, weight})
}

func (e SetWeight) apply(s *state) error { return s.Books.SetWeight(e.Role, e.Weight) }
