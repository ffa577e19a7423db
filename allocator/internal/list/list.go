// Package list is a linked list whose links live inside its members, so that
// joining and leaving take constant time and allocate nothing.
package list

import "iter"

// List holds values newest first. The zero value is empty. A List with members must not be copied.
type List[T any] struct{ first *Link[T] }

// Link is a value's place in one List.
type Link[T any] struct {
	next  *Link[T]
	from  **Link[T] // the pointer that leads here; nil when in no list
	value T
}

// Push adds value at the front, through a link that is in no list.
func (l *List[T]) Push(link *Link[T], value T) {
	link.next, link.from, link.value = l.first, &l.first, value
	if l.first != nil {
		l.first.from = &link.next
	}
	l.first = link
}

// IsEmpty reports whether the list has no members.
func (l *List[T]) IsEmpty() bool { return l.first == nil }

// First returns the newest value, or the zero value if there is none.
func (l *List[T]) First() (value T) {
	if l.first != nil {
		value = l.first.value
	}
	return value
}

// All yields the values. The loop may remove the current one.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for link := l.first; link != nil; {
			next := link.next
			if !yield(link.value) {
				return
			}
			link = next
		}
	}
}

// IsLinked reports whether the link is in a list.
func (link *Link[T]) IsLinked() bool { return link.from != nil }

// Remove takes the link out of its list, if it is in one.
func (link *Link[T]) Remove() {
	if link.from == nil {
		return
	}
	*link.from = link.next
	if link.next != nil {
		link.next.from = link.from
	}
	*link = Link[T]{}
}

// HasOne reports whether the list has exactly one member.
func (l *List[T]) HasOne() bool { return l.first != nil && l.first.next == nil }
