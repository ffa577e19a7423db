package place

import (
	"cmp"

	"github.com/allot/allot/domain"
)

// Host is an agent as placement rules see it.
type Host struct {
	ID   string
	Site *domain.Site
}

// Locus is one value of a subject, such as a rack.
type Locus struct{ region, value string }

func (l Locus) appendTo(key []byte) []byte {
	key = append(append(key, l.region...), 0)
	return append(append(key, l.value...), 0)
}

// In returns the host's locus, and false if it lacks the subject.
func (h Host) In(over domain.Subject) (Locus, bool) {
	value, has := h.Site.Get(over)
	switch over {
	case domain.Hostname:
		return Locus{value: cmp.Or(value, h.ID)}, true
	case domain.Zone:
		return Locus{h.Site.Domain.Region, value}, has
	default:
		return Locus{value: value}, has
	}
}

// Count is the tasks of a set somewhere.
type Count struct {
	// Present is those that run or are on offer, Staying those of them that are not recalled, and Running the staying that run.
	Present, Staying, Running int
	// Hung is those that are recalled, and so late to leave that no plan counts on it.
	Hung int
}

// Plus returns the sum, with other taken that many times.
func (c Count) Plus(other Count, times int) Count {
	return Count{
		c.Present + times*other.Present, c.Staying + times*other.Staying,
		c.Running + times*other.Running, c.Hung + times*other.Hung,
	}
}

// Tally is where the tasks of a set are, by one subject. It has no entry for a locus without any.
type Tally map[Locus]Count

// Add counts tasks on a host, or takes them off if the count is negative.
func (t Tally) Add(h Host, over domain.Subject, count Count) {
	if locus, has := h.In(over); has {
		CountIn(t, locus, count)
	}
}

// CountIn adds to the count of a key, and leaves no entry that is zero.
func CountIn[K comparable](counts map[K]Count, key K, count Count) {
	if sum := counts[key].Plus(count, 1); sum == (Count{}) {
		delete(counts, key)
	} else {
		counts[key] = sum
	}
}

// Tallies returns where a set's tasks are. The empty name is that of the request's own.
type Tallies func(set string, over domain.Subject) Tally
