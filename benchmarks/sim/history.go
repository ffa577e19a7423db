package sim

import "time"

// maxBuckets is the most points in a timeline. It is even, so that buckets merge in pairs.
const maxBuckets = 240

// history integrates levels over time, in buckets of one width. The length of a run
// may not be known ahead, so the width doubles whenever the buckets run out.
type history struct {
	width, elapsed time.Duration
	// buckets hold each level times the seconds for which it stood.
	buckets [][]float64
}

// newHistory takes the length of the run, or zero if that is not known.
func newHistory(length time.Duration) history {
	return history{width: max((length+maxBuckets-1)/maxBuckets, time.Millisecond)}
}

// add notes that levels have stood for d.
func (h *history) add(levels []float64, d time.Duration) {
	for end := h.elapsed + d; h.elapsed < end; {
		i := int(h.elapsed / h.width)
		if i == maxBuckets {
			h.widen()
			continue
		}
		if i == len(h.buckets) {
			h.buckets = append(h.buckets, make([]float64, len(levels)))
		}
		part := min(end, time.Duration(i+1)*h.width) - h.elapsed
		addScaled(h.buckets[i], levels, part.Seconds())
		h.elapsed += part
	}
}

func (h *history) widen() {
	for i := range maxBuckets / 2 {
		h.buckets[i] = h.buckets[2*i]
		addScaled(h.buckets[i], h.buckets[2*i+1], 1)
	}
	h.buckets, h.width = h.buckets[:maxBuckets/2], 2*h.width
}

// mean returns a level's mean over the whole run.
func (h *history) mean(level int) float64 {
	sum := 0.0
	for _, bucket := range h.buckets {
		sum += bucket[level]
	}
	return ratio(sum, h.elapsed.Seconds())
}

// series returns a level's mean in each bucket.
func (h *history) series(level int) []float64 {
	means := make([]float64, len(h.buckets))
	for i, bucket := range h.buckets {
		means[i] = rounded(bucket[level] / min(h.width, h.elapsed-time.Duration(i)*h.width).Seconds())
	}
	return means
}

func addScaled(sum, v []float64, factor float64) {
	for i := range sum {
		sum[i] += v[i] * factor
	}
}

// ratio is zero where there is nothing to divide by.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
