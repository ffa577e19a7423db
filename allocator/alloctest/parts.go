package alloctest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

// Parts counts a framework's allocations by their part. It leaves out those that are of none.
func (c *Cluster) Parts(framework allocator.FrameworkID) map[string]int {
	c.t.Helper()
	counts := partCounts{}
	for _, a := range c.Running(framework) {
		counts.add(a.Part)
	}
	return counts
}

// WantParts checks that [Cluster.Parts] is exactly some counts, such as "head:1;workers:4" or "".
func (c *Cluster) WantParts(framework allocator.FrameworkID, want string) {
	c.t.Helper()
	wanted, got := parse(c, parsePartCounts, want), partCounts(c.Parts(framework))
	if !maps.Equal(wanted, got) {
		lines := []string{"want  " + cmp.Or(wanted.String(), "none"), "got   " + cmp.Or(got.String(), "none")}
		c.fail(fmt.Sprintf("the parts of %s that run differ\n%s", framework, indent(lines)), framework)
	}
}

// partCounts is numbers of tasks, all above zero, by the name of their part.
type partCounts map[string]int

func (p partCounts) add(part string) {
	if part != "" {
		p[part]++
	}
}

// String writes what parsePartCounts reads.
func (p partCounts) String() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		entries = append(entries, fmt.Sprint(name, ":", p[name]))
	}
	return strings.Join(entries, ";")
}

func parsePartCounts(text string) (partCounts, error) {
	counts := partCounts{}
	for entry := range input.Entries(text, ";") {
		colon := strings.LastIndex(entry, ":")
		count, err := strconv.Atoi(strings.TrimSpace(entry[colon+1:]))
		if colon < 1 || err != nil || count < 0 {
			return nil, fmt.Errorf(`the parts %q are not like "head:1;workers:4"`, text)
		}
		if count > 0 {
			counts[strings.TrimSpace(entry[:colon])] += count
		}
	}
	return counts, nil
}

// partsOf returns those of a request, with their counts filled in. One without parts has one, with no name.
func partsOf(request allocator.Request) []allocator.Part {
	parts := slices.Clone(request.Parts)
	if len(parts) == 0 {
		parts = []allocator.Part{{Shape: request.Shape, Count: request.Count}}
	}
	for i := range parts {
		parts[i].Count = max(parts[i].Count, 1)
	}
	return parts
}

// needsOf sums the shapes of all tasks of a request.
func needsOf(request allocator.Request) (needs resources.Quantities) {
	for _, part := range partsOf(request) {
		needs = needs.Add(part.Shape.Times(part.Count))
	}
	return needs
}

// withPart returns a name or text, and after it the part that it concerns, if any.
func withPart[T ~string](text T, part string) string {
	if part == "" {
		return string(text)
	}
	return fmt.Sprintf("%s (%s)", text, part)
}
