package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

var (
	onA100 = []string{"A100"}
	onT4   = []string{"T4"}
)

// besideIdleA100s has two T4s that come free after 10 and 20 minutes, and six A100s. Of those, f may have that many.
func besideIdleA100s(t *testing.T, limit string) *rig {
	r := queueOn(t, allocator.Config{AgentOrder: allocator.IDOrder}, 3, twoA100, "f", "g")
	r.agent("t4", twoT4)
	r.quota("f", "", "gpus[A100]:"+limit)
	r.runJob("first", "gpus:1", job{Framework: "g", Models: onT4, TimeLimit: 10 * time.Minute})
	r.runJob("second", "gpus:1", job{Framework: "g", Models: onT4, TimeLimit: 20 * time.Minute})
	return r
}

// getsTheT4s checks that a waiting job starts as the last T4 comes free, and that no later one takes the first.
func (r *rig) getsTheT4s(tasks string) {
	r.t.Helper()
	r.send("later", "gpus:1", job{Models: onT4, TimeLimit: time.Hour})
	r.starts("")
	r.after(10 * time.Minute)
	r.finish("first/0")
	r.starts("")
	r.after(10 * time.Minute)
	r.finish("second/0")
	r.starts(tasks)
}

func TestRoomIsHeldOnAnotherModelThanTheOneThatARoleIsAtItsLimitOf(t *testing.T) {
	r := besideIdleA100s(t, "2")
	r.runJob("long", "gpus:2", job{Models: onA100, TimeLimit: 10 * time.Hour})
	r.send("any", "gpus:2", job{TimeLimit: time.Hour})
	r.getsTheT4s("any/0")
}

func TestRoomIsHeldOnTheLimitedModelIfItsQuotaComesFirst(t *testing.T) {
	r := besideIdleA100s(t, "2")
	r.runJob("short", "gpus:2", job{Models: onA100, TimeLimit: 15 * time.Minute})
	r.send("any", "gpus:2", job{TimeLimit: time.Hour})
	r.send("later", "gpus:1", job{Models: onT4, TimeLimit: time.Hour})
	r.after(10 * time.Minute)
	r.finish("first/0")
	r.starts("later/0")
	assert.Equal(t, 15*time.Minute, r.why("any").Start)
}

func TestRoomIsHeldOnAMixOfModelsForAGangThatALimitKeepsOffOne(t *testing.T) {
	r := besideIdleA100s(t, "3")
	r.send("gang", "gpus:2", job{Count: 2, Gang: true, TimeLimit: time.Hour})
	r.getsTheT4s("gang/0 gang/1")
}

func TestAnEstimateWaitsForTheLimitOfAModel(t *testing.T) {
	r := besideIdleA100s(t, "2")
	r.runJob("long", "gpus:2", job{Models: onA100, TimeLimit: 10 * time.Hour})
	r.send("next", "gpus:2", job{Models: onA100, TimeLimit: time.Hour})
	r.send("last", "gpus:1", job{Models: onA100, TimeLimit: time.Hour})
	r.starts("")
	assert.Equal(t, 10*time.Hour, r.why("next").Start)
	assert.Equal(t, 11*time.Hour, r.why("last").Start)
}

func TestAnEstimateDoesNotCountOnIdleDevicesBeyondALimit(t *testing.T) {
	r := besideIdleA100s(t, "2")
	r.runJob("long", "gpus:2", job{Models: onA100, TimeLimit: 10 * time.Hour})
	r.send("any", "gpus:2", job{TimeLimit: time.Hour})
	r.starts("")
	assert.Equal(t, 20*time.Minute, r.why("any").Start)
}

func TestNobodyBorrowsHeldRoomOfAModelThatTheGuaranteeDoesNotCover(t *testing.T) {
	r := queueOn(t, allocator.Config{AgentOrder: allocator.IDOrder, LendIdle: true}, 0, "", "f", "g")
	r.agent("a100", twoA100)
	r.agent("t4", twoT4)
	r.quota("f", "gpus:2;gpus[A100]:1;gpus[T4]:1", "")
	r.runJob("small", "gpus:1", job{Framework: "g", Count: 4, Revocable: true})
	r.agent("spare", "gpus[V100#0]:1")
	r.send("pair", "gpus:2", job{})
	r.send("later", "gpus:1", job{Framework: "g", Count: 2, Revocable: true, Models: onA100})
	r.finish("small/0")
	r.starts("")
	r.finish("small/1")
	r.starts("pair/0")
}
