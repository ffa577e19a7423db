package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

func TestEachSwitchPreemptsOnItsOwnGround(t *testing.T) {
	switches := map[string]allocator.Config{
		"none":       {},
		"guarantee":  {PreemptForGuarantee: true},
		"fair share": {PreemptForFairShare: true},
		"priority":   {PreemptForPriority: true},
	}
	// In each, the role f fills the cluster, and a request comes that has that ground.
	grounds := map[string]func(*rig){
		"guarantee": func(r *rig) {
			r.quota("g", "cpus:3", "")
			r.ok(r.SetWeight("f", 100))
			r.send("wanted", "cpus:3", job{Framework: "g"})
		},
		"fair share": func(r *rig) { r.send("wanted", "cpus:1", job{Framework: "g", Priority: 1}) },
		"priority":   func(r *rig) { r.send("wanted", "cpus:2", job{Priority: 1}) },
	}
	victims := map[string]string{"guarantee": "running/0 running/1 running/2", "fair share": "running/0", "priority": "running/0 running/1"}
	for on, config := range switches {
		for ground, submit := range grounds {
			t.Run(fmt.Sprintf("%s on, for %s", on, ground), func(t *testing.T) {
				r := queueOn(t, config, 1, "cpus:4", "f", "g")
				r.runJob("running", "cpus:1", job{Count: 4})
				submit(r)
				r.starts("")
				r.after(time.Minute)
				isPartOfTheDue := on == "fair share" && ground == "guarantee"
				if on != ground && !isPartOfTheDue {
					r.hasRecalledNone()
					return
				}
				cause := allocator.Reclaimed
				if ground == "priority" {
					cause = allocator.Outranked
				}
				r.hasRecalled(victims[ground], cause)
				assert.EqualValues(t, r.finishRecalled(), r.Stats().Preemptions)
				r.send("again", "cpus:1", job{Count: 4})
				r.starts("wanted/0")
			})
		}
	}
}

func TestFairShareIsPreemptedForAllTheWayToTheDue(t *testing.T) {
	r := queueOn(t, allocator.Config{PreemptForFairShare: true}, 1, "cpus:10", "f", "g")
	r.runJob("few", "cpus:1", job{Framework: "g", Count: 3})
	r.runJob("many", "cpus:1", job{Count: 7})
	r.send("more", "cpus:1", job{Framework: "g", Count: 10})
	r.after(time.Minute)
	assert.Equal(t, 2, r.finishRecalled())
	r.send("again", "cpus:1", job{Count: 2})
	r.starts("more/0 more/1")
	r.after(time.Hour)
	r.hasRecalledNone()
}

func TestPreemptionWaitsForTheRequestAndForTheVictim(t *testing.T) {
	for _, c := range []struct{ arrival, eviction time.Duration }{{0, 10 * time.Minute}, {time.Hour, time.Hour + time.Minute}} {
		r := queueOn(t, allocator.Batch(), 1, "cpus:1", "f")
		r.runJob("running", "cpus:1", job{})
		r.after(c.arrival)
		r.send("urgent", "cpus:1", job{Priority: 1})
		r.starts("")
		r.after(c.eviction - c.arrival - time.Second)
		r.hasRecalledNone()
		r.after(time.Second + r.Config().PreemptAfter/4)
		r.hasRecalled("running/0", allocator.Outranked)
	}
}

func TestAYoungTaskIsSparedWhereAnOlderOneCanGo(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:2", "f")
	r.runJob("old", "cpus:1", job{})
	r.after(time.Hour)
	r.runJob("young", "cpus:1", job{})
	r.send("urgent", "cpus:1", job{Priority: 1})
	r.after(2 * time.Minute)
	r.hasRecalled("old/0", allocator.Outranked)
}

func TestAPriorityTakesNothingOfItsEqualsNorWhatIsProtected(t *testing.T) {
	r := queueOn(t, allocator.Config{PreemptForPriority: true}, 1, "cpus:3", "f")
	r.runJob("equal", "cpus:1", job{Priority: 1})
	r.runJob("protected", "cpus:1", job{})
	r.runJob("lower", "cpus:1", job{})
	r.changeTask("protected/0", func(al *allocator.Allocation) { al.Protected = true })
	r.send("urgent", "cpus:1", job{Priority: 1, Count: 3})
	r.after(time.Hour)
	r.hasRecalled("lower/0", allocator.Outranked)
}

func TestTheVictimThatLosesLeastWorkGoes(t *testing.T) {
	for _, c := range []struct {
		largeRuns time.Duration
		victim    string
	}{{2 * time.Hour, "small/0"}, {20 * time.Minute, "large/0"}} {
		r := queueOn(t, allocator.Config{PreemptForPriority: true}, 1, "cpus:1", "f")
		r.runJob("small", "cpus:1", job{})
		r.after(3*time.Hour - c.largeRuns)
		r.agent("large", "cpus:4")
		r.runJob("large", "cpus:4", job{})
		r.after(c.largeRuns)
		r.send("urgent", "cpus:1", job{Priority: 1})
		r.after(time.Second)
		r.hasRecalled(c.victim, allocator.Outranked)
	}
}

func TestAGangIsPreemptedWhole(t *testing.T) {
	r := queueOn(t, allocator.Config{PreemptForPriority: true}, 3, "cpus:1", "f")
	r.runJob("gang", "cpus:1", job{Count: 3, Gang: true})
	r.send("urgent", "cpus:1", job{Priority: 1})
	r.after(time.Second)
	r.hasRecalled("gang/0 gang/1 gang/2", allocator.Outranked)
}
