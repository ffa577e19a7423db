package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

// fullQueue has one cpu, on which "running/0" runs. It holds no room, so that the order alone decides.
func fullQueue(t *testing.T, order allocator.QueueOrder) *rig {
	t.Helper()
	r := queueOn(t, allocator.Config{QueueOrder: order, NoHolds: true}, 1, "cpus:1", "f", "g")
	r.runJob("running", "cpus:1", job{})
	return r
}

func TestPriorityOrdersAFrameworksJobsAndIsInherited(t *testing.T) {
	r := fullQueue(t, allocator.OldestFirst)
	r.send("low", "cpus:1", job{Priority: -1})
	r.send("usual", "cpus:1", job{})
	r.send("high", "cpus:1", job{Priority: 7})
	r.finish("running/0")
	r.starts("high/0")
	assert.Equal(t, 7, r.task("high/0").Priority)
	r.finish("high/0")
	r.starts("usual/0")
}

func TestPriorityCountsForNothingAcrossRoles(t *testing.T) {
	r := fullQueue(t, allocator.OldestFirst)
	r.send("urgent", "cpus:1", job{Priority: 1000})
	r.send("other", "cpus:1", job{Framework: "g", Priority: -1000})
	r.agent("second", "cpus:1")
	r.starts("other/0")
}

func TestAChangedRequestKeepsItsAgeUnlessItAsksForMore(t *testing.T) {
	for name, c := range map[string]struct {
		changes []job
		first   string
	}{
		"count":              {[]job{{Count: 2}}, "old/0"},
		"priority, and back": {[]job{{Priority: -1}, {}}, "old/0"},
		"priority":           {[]job{{Priority: -1}}, "young/0"},
		"kind":               {[]job{{Kind: "other"}}, "old/0"},
		"shorter":            {[]job{{TimeLimit: time.Hour}}, "old/0"},
		"shorter, and back":  {[]job{{TimeLimit: time.Hour}, {}}, "young/0"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, order := range []allocator.QueueOrder{allocator.OldestFirst, allocator.ShortestFirst} {
				r := fullQueue(t, order)
				r.send("old", "cpus:1", job{})
				r.after(time.Minute)
				r.send("young", "cpus:1", job{})
				r.after(time.Minute)
				for _, changed := range c.changes {
					r.send("old", "cpus:1", changed)
				}
				r.finish("running/0")
				r.starts(c.first)
			}
		})
	}
}

func TestShortJobsGoFirstUntilALongOneHasAged(t *testing.T) {
	for _, c := range []struct {
		order  allocator.QueueOrder
		waited time.Duration
		first  string
	}{
		{allocator.OldestFirst, time.Hour, "long/0"},
		{allocator.ShortestFirst, time.Hour, "short/0"},
		{allocator.ShortestFirst, 60 * time.Hour, "long/0"},
	} {
		r := fullQueue(t, c.order)
		r.send("long", "cpus:1", job{TimeLimit: 1000 * time.Hour})
		r.after(c.waited)
		r.send("short", "cpus:1", job{TimeLimit: time.Second})
		r.finish("running/0")
		r.starts(c.first)
	}
}

func TestRunTimesAreLearntFromLikeJobs(t *testing.T) {
	r := queueOn(t, allocator.Config{QueueOrder: allocator.ShortestFirst}, 1, "cpus:1", "f")
	cautious := job{Kind: "cautious", TimeLimit: 24 * time.Hour}
	r.runJob("first", "cpus:1", cautious)
	r.after(time.Minute)
	r.finish("first/0")

	r.send("unknown", "cpus:1", job{TimeLimit: time.Hour})
	r.send("again", "cpus:1", cautious)
	r.starts("again/0")
}

func TestOfTwoJobsOfOneLengthTheSmallerGoesFirst(t *testing.T) {
	r := queueOn(t, allocator.Config{QueueOrder: allocator.ShortestFirst}, 1, "cpus:4", "f")
	r.send("large", "cpus:4", job{TimeLimit: time.Hour})
	r.after(time.Minute)
	r.send("small", "cpus:1", job{TimeLimit: time.Hour})
	r.starts("small/0")
}
