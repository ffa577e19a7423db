package trace

import (
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// spellings remembers what pieces of text stood for, so that equal ones are parsed
// once and share their memory. It starts afresh when full.
type spellings struct {
	words      map[string]string
	resources  map[string]resources.Resources
	attributes map[string]domain.Attributes
	size       int
}

const (
	maxSpellingsSize = 16 << 20
	spellingOverhead = 64
)

func (s *spellings) word(text []byte) string {
	known, found := s.words[string(text)]
	if !found {
		known = string(text)
		remember(s, &s.words, known, known)
	}
	return known
}

func remember[T any](s *spellings, table *map[string]T, text string, value T) {
	if s.size > maxSpellingsSize {
		*s = spellings{}
	}
	if *table == nil {
		*table = map[string]T{}
	}
	(*table)[text] = value
	s.size += len(text) + spellingOverhead
}

// shared reads each spelling of an immutable value once.
func shared[T any](f form[T], table func(*spellings) *map[string]T) form[T] {
	read := func(c *coder, text []byte) (T, error) {
		if value, found := (*table(&c.known))[string(text)]; found {
			return value, nil
		}
		value, err := f.read(c, text)
		if err == nil {
			remember(&c.known, table(&c.known), string(text), value)
		}
		return value, err
	}
	return form[T]{read, f.write}
}
