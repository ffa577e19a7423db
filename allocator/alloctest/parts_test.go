package alloctest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/alloctest"
	"github.com/allot/allot/resources"
)

// training has run for an hour of its three: the head ml-1 on front, and the workers ml-2 and ml-3 on a1 and a2.
func training(t testing.TB, replaceWithin time.Duration) *cluster {
	c := alloctest.New(t, allocator.Config{AgentOrder: allocator.IDOrder})
	c.AddAgent("front", "cpus:1")
	c.AddAgents(2, "gpus:1")
	c.AddFramework(onRequest("ml"), alloctest.Tasks(alloctest.Task{
		Parts: []alloctest.Part{{Name: "head", Shape: "cpus:1"}, {Name: "workers", Shape: "gpus:1", Count: 2}},
		Runs:  3 * time.Hour, ReplaceWithin: replaceWithin,
	}))
	c.RunLive(time.Hour + gap)
	return c
}

func TestAGangOfPartsWaitsAgainWhole(t *testing.T) {
	c := training(t, 0)
	c.WantOffers("ml on front: cpus:1", "ml on a1: gpus:1", "ml as ml on a2: gpus:1 for workers:1")
	assert.Equal(t, map[string]int{"head": 1, "workers": 2}, c.Parts("ml"))
	c.Apply(allocator.RemoveAgent{Agent: "a1"})
	c.WantParts("ml", "")
	c.WantWaiting("ml", 3)
	assert.Equal(t, 3*time.Hour, c.LostWork("ml"))
	for _, line := range []string{
		"request ml-1 of ml: 1 × cpus:1 (head), 2 × gpus:1 (workers)\n", "to ml as ml on front: cpus:1 for head:1\n",
		"launch ml-1 (head): cpus:1\n", "end ml-2 (workers): agent removed\n",
	} {
		assert.Contains(t, c.Transcript(), line)
	}
}

func TestALostTaskIsReplacedAndTheGangEndsOnTime(t *testing.T) {
	for name, loss := range map[string]func(*cluster){
		"removed": func(c *cluster) { c.Apply(allocator.RemoveAgent{Agent: "a1"}) },
		"drained": func(c *cluster) { c.Apply(allocator.Drain{Agent: "a1"}) },
		"evicted": func(c *cluster) { c.Evict("ml-2") },
		"released": func(c *cluster) {
			c.Apply(allocator.Release{Allocations: []allocator.AllocationID{"ml-2"}, Lost: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := training(t, 10*time.Minute)
			loss(c)
			c.WantParts("ml", "head:1; workers:1")
			c.WantWaiting("ml", 1)
			c.AddAgent("spare", "gpus:1")
			c.RunLive(2*time.Hour - time.Second)
			c.WantParts("ml", "head:1;workers:2")
			assert.Equal(t, alloctest.Wait{Task: "ml-4", Since: time.Hour + gap, For: gap, Launched: true}, c.Waits("ml")[3])
			c.RunLive(time.Second)
			c.WantRunning("ml", 0)
			c.WantWaiting("ml", 0)
			assert.Equal(t, time.Hour, c.LostWork("ml"))
		})
	}
}

func TestAGangThatIsNotReplacedStartsAfresh(t *testing.T) {
	c := training(t, 10*time.Minute)
	c.Apply(allocator.RemoveAgent{Agent: "a1"})
	c.RunLive(time.Hour)
	assert.Contains(t, c.Transcript(), "recall ml-1 (head): not replaced")
	assert.Equal(t, []time.Duration{gap, gap, gap, time.Hour, 50*time.Minute - gap, 50*time.Minute - gap}, waited(c, "ml"))
	assert.Equal(t, 200*time.Minute+2*gap, c.LostWork("ml"))
	c.AddAgent("spare", "gpus:1")
	c.RunLive(3*time.Hour - time.Second)
	c.WantParts("ml", "head:1;workers:2")
	c.RunLive(time.Second + gap)
	c.WantRunning("ml", 0)
}

func TestAGangThatEndsWhileItLacksATaskRunsAgainWhole(t *testing.T) {
	c := training(t, 24*time.Hour)
	c.Apply(allocator.RemoveAgent{Agent: "a1"})
	c.RunLive(48 * time.Hour)
	c.WantRunning("ml", 0)
	c.WantWaiting("ml", 3)
	c.AddAgent("spare", "gpus:1")
	c.RunLive(time.Hour)
	c.WantParts("ml", "head:1;workers:2")
	c.RunLive(3 * time.Hour)
	c.WantRunning("ml", 0)
	assert.Empty(t, c.Allocator().Waiting())
}

func TestAnElasticPartGrowsAndCountsAsDemand(t *testing.T) {
	c := alloctest.New(t, allocator.Config{})
	c.AddAgent("a1", "cpus:4")
	c.Add("early", "early", alloctest.Tasks(alloctest.Task{Shape: "cpus:2", Runs: time.Hour}))
	c.Settle()
	c.AddFramework(onRequest("ml"), alloctest.Tasks(alloctest.Task{Parts: []alloctest.Part{
		{Name: "head", Shape: "cpus:1"}, {Name: "actors", Shape: "cpus:0.5", Count: 8, MinCount: 1},
	}}))
	_, due := c.MeanShare("ml")
	assert.InDelta(t, 0.5, due, 1e-9)
	c.RunLive(time.Minute)
	c.WantParts("ml", "head:1;actors:2")
	c.RunLive(time.Hour)
	c.WantParts("ml", "head:1;actors:6")
	c.WantWaiting("ml", 2)
}

func TestFailuresShowParts(t *testing.T) {
	for want, check := range map[string]func(*cluster){
		"the parts of ml that run differ\n  want  head:1;workers:3\n  got   head:1;workers:2\n": func(c *cluster) {
			c.WantParts("ml", "workers:3;head:1;aides:0")
		},
		"- ml on front: cpus:1 for workers:1\n  + ml as ml on front: cpus:1 for head:1\n": func(c *cluster) {
			c.WantOffers("ml on front: cpus:1 for workers:1", "ml on a1: gpus:1", "ml on a2: gpus:1")
		},
		"ml-4 (workers) waited 0s from 1h0m0.01s": func(c *cluster) {
			c.Evict("ml-2")
			c.WantWaiting("ml", 0)
		},
		`the parts "head" are not like`: func(c *cluster) { c.WantParts("ml", "head") },
		`is "gpus" meant?`: func(c *cluster) {
			parts := []alloctest.Part{{Name: "all", Shape: "gpu:1"}}
			c.AddFramework(onRequest("typo"), alloctest.Tasks(alloctest.Task{Parts: parts}))
			c.WantParts("typo", "all:1")
		},
	} {
		assert.Contains(t, runFake(func(t testing.TB) { check(training(t, time.Hour)) }).output.String(), want)
	}
}

func TestATaskThatCannotBeRequestedStopsTheTest(t *testing.T) {
	plain, head := allocator.Framework{ID: "f", Roles: []string{"f"}}, []alloctest.Part{{Name: "head", Shape: "cpus:1"}}
	for _, test := range []struct {
		want      string
		framework allocator.Framework
		task      alloctest.Task
	}{
		{"a Booking needs a framework that works on request", plain, alloctest.Task{Shape: "cpus:1", Booking: "demo"}},
		{"a gang needs a framework that works on request", plain, alloctest.Task{Parts: head}},
		{"SaveEvery and Guaranteed need", plain, alloctest.Task{Shape: "cpus:1", SaveEvery: 1}},
		{"SaveEvery and Guaranteed need", plain, alloctest.Task{Shape: "cpus:1", Guaranteed: true}},
		{"ReplaceWithin is no gang", onRequest("f"), alloctest.Task{Shape: "cpus:1", ReplaceWithin: 1}},
		{`job "f-1": invalid`, onRequest("f"), alloctest.Task{Shape: "cpus:1", Parts: head}},
		{"job f-1 is refused", onRequest("f"), alloctest.Task{Shape: "cpus:1", Group: "\xff"}},
	} {
		f := runFake(func(t testing.TB) {
			c := alloctest.New(t, allocator.Config{})
			c.AddAgent("a1", "cpus:1")
			c.AddFramework(test.framework, alloctest.Tasks(test.task))
			c.Settle()
		})
		assert.True(t, f.stopped, test.want)
		assert.Contains(t, f.output.String(), test.want)
	}
}

func TestAnEvictedTaskGoesOnFromItsLastSave(t *testing.T) {
	for name, evict := range map[string]func(*cluster, allocator.AllocationID){
		"evicted": (*cluster).Evict,
		"released": func(c *cluster, id allocator.AllocationID) {
			c.Apply(allocator.Release{Allocations: []allocator.AllocationID{id}, Lost: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := alloctest.New(t, allocator.Config{})
			c.AddAgent("a1", "cpus:1")
			task := alloctest.Task{Shape: "cpus:1", Runs: 5 * time.Hour, SaveEvery: time.Hour}
			c.AddFramework(onRequest("f"), alloctest.Tasks(task))
			for range 2 {
				c.RunLive(80*time.Minute + gap)
				running := c.Running("f")
				require.Len(t, running, 1)
				assert.Equal(t, time.Hour, running[0].SaveEvery)
				evict(c, running[0].ID)
			}
			assert.Equal(t, 40*time.Minute, c.LostWork("f"))
			c.RunLive(3*time.Hour - time.Second)
			c.WantRunning("f", 1)
			c.RunLive(time.Second + gap)
			c.WantRunning("f", 0)
		})
	}
}

func TestAProtectedRequestStartsOnlyWithinTheGuarantee(t *testing.T) {
	c := alloctest.New(t, allocator.Batch())
	c.AddAgent("a1", "cpus:4")
	c.SetQuota("f", "cpus:2", "")
	f := onRequest("f")
	f.Capabilities = allocator.Revocable
	c.AddFramework(f, alloctest.Tasks(alloctest.Task{Shape: "cpus:1", Count: 3, Guaranteed: true}))
	c.RunLive(time.Hour)
	c.WantAllocated("f", "cpus:2")
	assert.True(t, c.Running("f")[0].Protected)
	assert.Equal(t, allocator.BeyondGuarantee, c.Allocator().Waiting()[0].Reason.Obstacle)
	assert.Contains(t, c.Transcript(), "request f-1 of f: 1 × cpus:1, protected\n")
}

func TestAScriptOnRequestHeedsPerOfferAndItsRefusal(t *testing.T) {
	c := alloctest.New(t, allocator.Config{})
	c.AddAgent("a1", "cpus:2")
	script := alloctest.Tasks(alloctest.Task{Shape: "cpus:1", Count: 2})
	c.AddFramework(onRequest("f"), script.PerOffer(1).Refusing(allocator.RefuseFor(time.Minute)))
	c.RunLive(time.Hour)
	assert.Equal(t, []time.Duration{gap, time.Minute + 2*gap}, waited(c, "f"))
}

func TestAScriptOnRequestGivesUpATaskThatItDidNotLaunch(t *testing.T) {
	c := training(t, 0)
	one := resources.MustParse("mem:1")
	c.Apply(allocator.AddAgent{
		Agent:   allocator.Agent{ID: "old", Resources: one},
		Running: []allocator.Allocation{{ID: "reported", Framework: "ml", Role: "ml", Resources: one}},
	})
	c.WantRunning("ml", 4)
	c.Apply(allocator.Drain{Agent: "old"})
	c.WantRunning("ml", 3)
}
