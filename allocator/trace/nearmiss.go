package trace

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// NearMiss is a resource name in a trace that is legal, but looks like a slip for another.
type NearMiss struct {
	// Line is where Name first appears.
	Line        int
	Name, Meant string
}

// String asks whether the other name was meant.
func (m NearMiss) String() string {
	return fmt.Sprintf("resource name %q: did you mean %q?", m.Name, m.Meant)
}

// maxLoggedNames bounds the search for near misses, which compares every pair of names.
const maxLoggedNames = 256

// nameLog keeps the first resource names of a trace.
type nameLog struct {
	used     []NearMiss
	onAgents []string
}

// logged notes the resource names in each value that is read.
func logged[T any](f form[T], names func(T) iter.Seq[string]) form[T] {
	read := func(c *coder, text []byte) (T, error) {
		value, err := f.read(c, text)
		for name := range names(value) {
			if len(c.names.used) < maxLoggedNames && !slices.ContainsFunc(c.names.used, func(m NearMiss) bool { return m.Name == name }) {
				c.names.used = append(c.names.used, NearMiss{Line: c.line, Name: name})
			}
		}
		return value, err
	}
	return form[T]{read, f.write}
}

// noteAgent notes the names that an event gives to an agent.
func (l *nameLog) noteAgent(event allocator.Event) {
	var total resources.Resources
	switch e := event.(type) {
	case allocator.AddAgent:
		total = e.Agent.Resources
	case allocator.UpdateAgent:
		total = e.Agent.Resources
	case allocator.ReregisterAgent:
		total = e.Agent.Resources
	case allocator.SetRevocable:
		total = e.Resources
	case allocator.AddProvider:
		total = e.Provider.Resources
	case allocator.UpdateProvider:
		total = e.Provider.Resources
	}
	for name := range resourceNames(total) {
		if len(l.onAgents) < maxLoggedNames && !slices.Contains(l.onAgents, name) {
			l.onAgents = append(l.onAgents, name)
		}
	}
}

func (l *nameLog) nearMisses() []NearMiss {
	var misses []NearMiss
	for _, use := range l.used {
		if meant, missed := resources.NearMiss(use.Name, l.onAgents...); missed {
			misses = append(misses, NearMiss{use.Line, use.Name, meant})
		}
	}
	return misses
}

func resourceNames(r resources.Resources) iter.Seq[string] {
	return func(yield func(string) bool) {
		for item := range r.All() {
			if !yield(item.Name()) {
				return
			}
		}
	}
}

func amountNames[T namedAmounts](value T) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range value.All() {
			if !yield(name) {
				return
			}
		}
	}
}

func minimumNames(m resources.Minimum) iter.Seq[string] {
	var names []string
	for _, alternative := range m.Alternatives() {
		names = slices.AppendSeq(names, amountNames(alternative))
	}
	return slices.Values(names)
}
