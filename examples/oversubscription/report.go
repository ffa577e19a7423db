package main

import "time"

// report holds the figures of the last day.
type report struct {
	hours        [24]figures
	warmUp       figures
	longestShort int // samples in a row on one machine, warm-up included
}

type figures struct {
	firm, revocable                       float64 // parts of the cluster's cpus
	finished, throttles, evictions, short int
}

func (f figures) use() float64 { return f.firm + f.revocable }

func (r *report) at(now time.Duration) *figures {
	if now < start {
		return &r.warmUp
	}
	return &r.hours[(now-start)/time.Hour]
}

func (r *report) add(now time.Duration, o outcome) {
	const capacity = float64(agents * machineCPUs * time.Hour / interval)
	hour := r.at(now)
	hour.firm += o.firm / capacity
	hour.revocable += o.revocable / capacity
	hour.finished += len(o.finished)
	hour.short += min(o.shortFor, 1)
	r.longestShort = max(r.longestShort, o.shortFor)
}

func (r *report) total() (sum figures) {
	for _, h := range r.hours {
		sum.firm += h.firm / 24
		sum.revocable += h.revocable / 24
		sum.finished += h.finished
		sum.throttles += h.throttles
		sum.evictions += h.evictions
		sum.short += h.short
	}
	return sum
}
