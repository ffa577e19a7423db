package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

var twoToFour = job{Gang: true, MinCount: 2, Count: 4}

func TestAnElasticGangStartsAtItsLeastAndGrowsToItsCount(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:1", "f")
	r.send("train", "cpus:1", twoToFour)
	r.starts("")
	r.agent("second", "cpus:1")
	r.starts("train/0 train/1")
	r.agent("third", "cpus:1")
	r.starts("train/2")
	r.agent("large", "cpus:8")
	r.starts("train/3")
	assert.Empty(t, r.standing("f").Waiting)
}

func TestAnElasticGangGrowsOnlyIntoRoomThatOthersLeave(t *testing.T) {
	r := queueOn(t, allocator.Config{PreemptForPriority: true}, 3, "cpus:1", "f")
	r.runJob("low", "cpus:1", job{Priority: -1})
	r.send("train", "cpus:1", twoToFour)
	r.starts("train/0 train/1")
	r.after(time.Hour)
	r.hasRecalledNone()

	r.send("later", "cpus:1", job{})
	r.finish("low/0")
	r.starts("later/0")
	r.finish("later/0")
	r.starts("train/2")
}

func TestAnElasticGangShrinksBeforeItIsEvictedWhole(t *testing.T) {
	r := queueOn(t, allocator.Config{PreemptForPriority: true}, 4, "cpus:1", "f")
	r.runJob("train", "cpus:1", twoToFour)
	for _, step := range []struct {
		urgent  allocator.RequestID
		victims int
	}{{"first", 1}, {"second", 1}, {"third", 2}} {
		r.send(step.urgent, "cpus:1", job{Priority: 1})
		r.after(time.Minute)
		assert.Equal(t, step.victims, r.finishRecalled(), step.urgent)
		r.starts(string(step.urgent) + "/0")
	}
}

func TestAnElasticGangGrowsAgainWhenAskedAndNotOnceItHasEnded(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 3, "cpus:1", "f")
	r.runJob("train", "cpus:1", job{Gang: true, MinCount: 2, Count: 3})
	r.ok(r.RemoveAgent("a2"))
	r.wasTold(toldEnded("train/2", allocator.AgentRemoved))
	r.send("train", "cpus:1", job{Gang: true, MinCount: 2, Count: 2})
	r.agent("new", "cpus:1")
	r.starts("train/2")

	r.finish("train/0", "train/1", "train/2")
	r.starts("")
	assert.Empty(t, r.standing("f").Waiting)
}

func TestAReservationsOwnerTakesOnlyThoseOfAnElasticGangThatHaveIt(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus(g):1;gpus:3", "f", "g")
	r.quota("f", "gpus:2", "")
	r.runJob("elastic", "gpus:1", job{Count: 4, MinCount: 1, Gang: true, Revocable: true})
	r.send("three", "gpus:3", job{Framework: "g", Revocable: true})
	r.starts("")
	r.hasRecalledNone()
	r.send("one", "gpus:1", job{Framework: "g", Priority: 1})
	r.starts("")
	assert.Equal(t, 1, r.finishRecalled())
	r.starts("one/0")
}
