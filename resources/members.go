package resources

import (
	"cmp"
	"math/bits"
	"slices"
)

// This file holds the arithmetic of ranges and sets. All lists are in the normal form that detail states.

// normalizeRanges sorts and merges in place.
func normalizeRanges(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Begin, b.Begin) })
	out := ranges[:0]
	for _, r := range ranges {
		out = appendRange(out, r)
	}
	return out
}

// appendRange adds a range that begins no earlier than the last one.
func appendRange(out []Range, r Range) []Range {
	if n := len(out); n > 0 {
		if last := &out[n-1]; r.Begin <= last.End || r.Begin-last.End == 1 {
			last.End = max(last.End, r.End)
			return out
		}
	}
	return append(out, r)
}

func unionRanges(a, b []Range) []Range {
	out := make([]Range, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0].Begin <= b[0].Begin {
			out, a = appendRange(out, a[0]), a[1:]
		} else {
			out, b = appendRange(out, b[0]), b[1:]
		}
	}
	for _, rest := range [...][]Range{a, b} {
		for _, r := range rest {
			out = appendRange(out, r)
		}
	}
	return out
}

func subtractRanges(a, b []Range) []Range {
	out := make([]Range, 0, max(len(a), len(b))+1)
	j := 0
next:
	for _, r := range a {
		for ; j < len(b) && b[j].Begin <= r.End; j++ {
			hole := b[j]
			if hole.End < r.Begin {
				continue
			}
			if hole.Begin > r.Begin {
				out = append(out, Range{r.Begin, hole.Begin - 1})
			}
			if hole.End >= r.End {
				continue next
			}
			r.Begin = hole.End + 1
		}
		out = append(out, r)
	}
	return out
}

func containsRanges(a, b []Range) bool {
	i := 0
	for _, r := range b {
		for i < len(a) && a[i].End < r.End {
			i++
		}
		if i == len(a) || a[i].Begin > r.Begin {
			return false
		}
	}
	return true
}

// countRanges returns the number of members, stopping at MaxScalar.
func countRanges(ranges []Range) Scalar {
	// Disjoint ranges span less than 2^64, so only adding one for each can overflow.
	var span uint64
	for _, r := range ranges {
		span += r.End - r.Begin
	}
	count, carry := bits.Add64(span, uint64(len(ranges)), 0)
	if carry != 0 || count > uint64(MaxScalar/Unit) {
		return MaxScalar
	}
	return Scalar(count) * Unit
}

func firstMembers(ranges []Range, count uint64) []Range {
	var out []Range
	for _, r := range ranges {
		if count == 0 {
			break
		}
		r.End = r.Begin + min(r.End-r.Begin, count-1)
		count -= r.End - r.Begin + 1
		out = append(out, r)
	}
	return out
}

func unionSet(a, b []string) []string {
	out := make([]string, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == b[0]:
			b = b[1:]
		case a[0] < b[0]:
			out, a = append(out, a[0]), a[1:]
		default:
			out, b = append(out, b[0]), b[1:]
		}
	}
	return append(append(out, a...), b...)
}

func subtractSet(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(member string) bool {
		_, found := slices.BinarySearch(b, member)
		return found
	})
}

func containsSet(a, b []string) bool {
	for _, member := range b {
		if _, found := slices.BinarySearch(a, member); !found {
			return false
		}
	}
	return true
}
