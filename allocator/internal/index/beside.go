package index

import (
	"slices"
)

// Number stands for one thing of a kind, such as an agent, for as long as that exists. Zero stands for none.
type Number uint32

// Numbers hands out small numbers, and uses them again. The zero value is ready.
type Numbers struct {
	last   Number
	free   []Number
	tables []table
}

// table is a Beside of any type.
type table interface {
	fit(last Number)
	blank(Number)
}

// Take returns a number that is not in use. Its value in each table is zero.
func (n *Numbers) Take() Number {
	if top := len(n.free) - 1; top >= 0 {
		number := n.free[top]
		n.free = n.free[:top]
		return number
	}
	n.last++
	if n.last%besidePage == 0 {
		n.fitTables()
	}
	return n.last
}

// GiveBack ends the use of a number, blanks its value in each table, and sets it to zero.
func (n *Numbers) GiveBack(number *Number) {
	for _, t := range n.tables {
		t.blank(*number)
	}
	n.free = append(n.free, *number)
	*number = 0
	if len(n.free) == int(n.last) {
		n.last, n.free = 0, Trim(n.free[:0], 0)
		n.fitTables()
	}
}

// Last returns no less than any number in use.
func (n *Numbers) Last() Number { return n.last }

func (n *Numbers) fitTables() {
	for _, t := range n.tables {
		t.fit(n.last)
	}
}

const besidePage = 32

// Beside has a value for each number in use. It lets a package keep its own facts about
// things that another owns, as cheaply as in a field. Values stay at their addresses.
// A page of them is made when one is first asked for, so a feature that is not used costs next to nothing.
//
// Invariant: the value of the number zero is blank. It may be read, and must not be written.
type Beside[T any] struct{ pages []*[besidePage]T }

// Follow ties the table to some numbers. It must not be copied afterwards.
func (b *Beside[T]) Follow(numbers *Numbers) {
	numbers.tables = append(numbers.tables, b)
	b.fit(numbers.last)
}

// At returns the value of a number.
func (b *Beside[T]) At(n Number) *T {
	page := b.pages[n/besidePage]
	if page == nil {
		page = new([besidePage]T)
		b.pages[n/besidePage] = page
	}
	return &page[n%besidePage]
}

// Get returns a copy of it. That makes no page, so it suits a table in which most values stay blank.
func (b *Beside[T]) Get(n Number) (value T) {
	if page := b.pages[n/besidePage]; page != nil {
		return page[n%besidePage]
	}
	return value
}

func (b *Beside[T]) fit(last Number) {
	pages := int(last/besidePage) + 1
	if len(b.pages) > pages {
		b.pages = slices.Clone(b.pages[:pages])
	}
	for len(b.pages) < pages {
		b.pages = append(b.pages, nil)
	}
}

func (b *Beside[T]) blank(n Number) {
	if page := b.pages[n/besidePage]; page != nil {
		var zero T
		page[n%besidePage] = zero
	}
}
