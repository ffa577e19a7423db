package alloctest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/resources"
)

const (
	maxDiffLines = 40
	contextLines = 2
	// lookahead is how far diffLines searches for the point where both sides agree again.
	lookahead = 100
)

// diffQuantities returns "" if the two are equal.
func diffQuantities(want, got resources.Quantities) string {
	if want.Equal(got) {
		return ""
	}
	lines := []string{"want  " + orNothing(want), "got   " + orNothing(got)}
	if short := want.Sub(got); !short.IsEmpty() {
		lines = append(lines, "short "+short.String())
	}
	if extra := got.Sub(want); !extra.IsEmpty() {
		lines = append(lines, "extra "+extra.String())
	}
	return indent(lines)
}

// diffLines marks each line with "-", "+" or a space, and leaves out those far from any change.
func diffLines(want, got []string) []string {
	var lines []string
	add := func(mark string, some []string) {
		for _, line := range some {
			lines = append(lines, mark+line)
		}
	}
	for number := 1; ; {
		same := 0
		for same < min(len(want), len(got)) && want[same] == got[same] {
			same++
		}
		after := min(same, contextLines, len(lines))
		add("  ", want[:after])
		if same == len(want) && same == len(got) {
			return lines
		}
		before := max(same-contextLines, after)
		if before > after || number == 1 {
			lines = append(lines, fmt.Sprintf("@ line %d", number+before))
		}
		add("  ", want[before:same])
		removed, added := nextAgreement(want[same:], got[same:])
		add("- ", want[same:same+removed])
		add("+ ", got[same:same+added])
		want, got, number = want[same+removed:], got[same+added:], number+same+removed
	}
}

// nextAgreement returns the fewest lines to skip on each side so that the next ones are equal.
func nextAgreement(want, got []string) (removed, added int) {
	for skipped := 1; skipped <= lookahead; skipped++ {
		for removed := max(skipped-len(got)+1, 0); removed <= min(skipped, len(want)-1); removed++ {
			if want[removed] == got[skipped-removed] {
				return removed, skipped - removed
			}
		}
	}
	return min(len(want), lookahead), min(len(got), lookahead)
}

func head(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	return append(slices.Clone(lines[:most]), fmt.Sprintf("and %d more", len(lines)-most))
}

func indent(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "  " + strings.Join(lines, "\n  ")
}

// splitLines forgives what editors and Git do to a text file: a byte order mark, CRLF and space at the ends.
func splitLines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), " \t\r\n")) {
		lines = append(lines, strings.TrimRight(line, " \t\r\n"))
	}
	return lines
}

func orNothing(q resources.Quantities) string { return cmp.Or(q.String(), "nothing") }
