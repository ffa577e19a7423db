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

// endingBefore returns how many of the ranges end before n. It doubles its step
// and then halves it, so its time is the logarithm of the answer.
func endingBefore(ranges []Range, n uint64) int {
	count, step := 0, 1
	for ; count+step <= len(ranges) && ranges[count+step-1].End < n; step *= 2 {
		count += step
	}
	for step /= 2; step > 0; step /= 2 {
		if count+step <= len(ranges) && ranges[count+step-1].End < n {
			count += step
		}
	}
	return count
}

// appendRun is append, which is slower than a plain store for one range.
func appendRun(out, run []Range) []Range {
	if len(run) == 1 {
		return append(out, run[0])
	}
	return append(out, run...)
}

// unionRanges appends to the empty out. It walks the shorter list, and copies whole runs of the longer.
func unionRanges(out, a, b []Range) []Range {
	if len(a) < len(b) {
		a, b = b, a
	}
	for _, r := range b {
		// No range left in a touches the last one in out, so a run that ends short of r is copied as it is.
		if n := endingBefore(a, max(r.Begin, 1)-1); n > 0 {
			out, a = appendRun(out, a[:n]), a[n:]
		}
		for ; len(a) > 0 && (a[0].Begin <= r.End || a[0].Begin-r.End == 1); a = a[1:] {
			r = Range{min(r.Begin, a[0].Begin), max(r.End, a[0].End)}
		}
		out = appendRange(out, r)
	}
	return append(out, a...)
}

// subtractRanges appends to the empty out.
func subtractRanges(out, a, holes []Range) []Range {
next:
	for len(a) > 0 && len(holes) > 0 {
		r := a[0]
		if r.End < holes[0].Begin {
			n := endingBefore(a, holes[0].Begin)
			out, a = appendRun(out, a[:n]), a[n:]
			continue
		}
		a = a[1:]
		for holes = holes[endingBefore(holes, r.Begin):]; len(holes) > 0 && holes[0].Begin <= r.End; holes = holes[1:] {
			if holes[0].Begin > r.Begin {
				out = append(out, Range{r.Begin, holes[0].Begin - 1})
			}
			if holes[0].End >= r.End {
				continue next
			}
			r.Begin = holes[0].End + 1
		}
		out = append(out, r)
	}
	return append(out, a...)
}

func containsRanges(a, b []Range) bool {
	// Lists often start alike, and comparing arrays takes a few wide instructions.
	type block = [32]Range
	for n := len(block{}); len(a) >= n && len(b) >= n && *(*block)(a) == *(*block)(b); {
		a, b = a[n:], b[n:]
	}
	i := 0
	for _, r := range b {
		if i < len(a) && a[i].End < r.End {
			if i++; i < len(a) && a[i].End < r.End {
				i += endingBefore(a[i:], r.End)
			}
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
