package main

import (
	"time"

	"github.com/allot/allot/allocator"
)

// startWithin is how soon each kind of job should start.
var startWithin = map[string]time.Duration{
	"release": 30 * time.Minute,
	"nightly": 12 * time.Hour,
}

// earliestDeadlineFirst orders a team's jobs by when they should have started. Other kinds keep the allocator's order.
func earliestDeadlineFirst(r allocator.Arrival) time.Duration {
	if within, hasDeadline := startWithin[r.Kind]; hasDeadline {
		return r.Arrived + within
	}
	return r.Default
}

func withDeadlines() allocator.Config {
	config := allocator.Batch()
	config.Policy.RequestOrder = earliestDeadlineFirst
	return config
}
