package planner

import "github.com/allot/allot/allocator/internal/books"

// Scale is for a set that the host gives a size, which may change what waits.
func (p *Planner) Scale(fw *books.Framework, set string, size int) error {
	if err := p.requests.Sets.Scale(fw, set, size, p); err != nil {
		return err
	}
	p.restraint.ForgetChurn()
	return nil
}
