package alloctest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// A report shows this many of the latest lines of the transcript, and explains this many frameworks.
const recentLines, maxExplained = 12, 4

// fail reports a problem, with the allocator's explanation for the frameworks that it concerns.
func (c *Cluster) fail(problem string, concerned ...allocator.FrameworkID) {
	c.t.Helper()
	c.reported = true
	c.t.Errorf("%s", c.report(problem, concerned...))
}

func (c *Cluster) fatalf(format string, args ...any) {
	c.t.Helper()
	c.reported = true
	c.t.Fatalf("%s", c.report(fmt.Sprintf(format, args...)))
}

func (c *Cluster) require(ok bool, format string, args ...any) {
	if !ok {
		c.t.Helper()
		c.fatalf(format, args...)
	}
}

// report explains every framework if none is named.
func (c *Cluster) report(problem string, concerned ...allocator.FrameworkID) string {
	sections := []string{strings.TrimRight(problem, "\n")}
	if len(concerned) == 0 {
		for _, status := range c.alloc.Frameworks() {
			concerned = append(concerned, status.ID)
		}
	}
	var why []string
	for _, id := range concerned[:min(len(concerned), maxExplained)] {
		why = append(why, c.explain(id)...)
	}
	if len(why) > 0 {
		sections = append(sections, "the allocator explains:", indent(why))
	}
	if len(c.transcript) > 0 {
		sections = append(sections, "latest events:", indent(c.transcript[max(len(c.transcript)-recentLines, 0):]))
	}
	return strings.Join(append(sections, fmt.Sprintf("at %v with seed %d", c.Now(), c.config.Seed)), "\n")
}

func (c *Cluster) explain(id allocator.FrameworkID) []string {
	explanation, err := c.alloc.Explain(allocator.Question{Framework: id})
	if err != nil {
		return []string{err.Error()}
	}
	return append(splitLines(explanation.String()), c.misspellings(id)...)
}

// misspellings finds names in a script's shapes that no agent has, which the allocator cannot know of.
func (c *Cluster) misspellings(id allocator.FrameworkID) (notes []string) {
	p := c.players[id]
	if p == nil {
		return nil
	}
	var known []string
	for _, agent := range c.alloc.Agents() {
		for item := range agent.Resources.All() {
			known = append(known, item.Name())
		}
	}
	for _, kind := range p.kinds {
		for name := range needsOf(kind.request).All() {
			if meant, near := resources.NearMiss(name, known...); near && !slices.Contains(known, name) {
				notes = append(notes, fmt.Sprintf("%s has a task that needs %q, which no agent has: is %q meant?", id, name, meant))
			}
		}
	}
	return slices.Compact(notes)
}
