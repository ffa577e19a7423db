package alloctest

// SetBooksCheck replaces the allocator's check of its invariants, which no scenario can make fail.
func (c *Cluster) SetBooksCheck(check func() error) { c.checkBooks = check }
