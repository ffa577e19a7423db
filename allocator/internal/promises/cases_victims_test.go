package promises

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot/allot/domain"
)

// kueue 16021: a bound on tasks in a zone does not shield the lower priorities that fill it.
func TestSharingSpreadBoundAllowsPreemption(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:4", "site:east")
	h.addAgents(1, "gpus:4", "site:west")
	oneEach := []domain.Rule{{Kind: domain.AtMost, Count: 1, Over: domain.Attribute("site")}}
	h.start(batchJob{name: "low", role: "ml", shape: "gpus:4", count: 2, set: "model", rules: oneEach, priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "ml", shape: "gpus:4", set: "model", rules: oneEach, priority: 9}), time.Hour)
}

// volcano 3979 and 2173: an elastic gang gives up spare tasks so that another job of its queue and priority can start.
func TestSharingElasticYieldsToPeer(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(3, "gpus:4")
	h.start(batchJob{name: "elastic", role: "ml", shape: "gpus:1", count: 12, minCount: 4})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "peer", role: "ml", shape: "gpus:1", count: 4, gang: true}), time.Hour)
}

// volcano 2337: a gang of high priority takes the place of a gang of low priority.
func TestSharingGangOutranksGang(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(3, "gpus:4")
	low := h.start(batchJob{name: "low", role: "ml", shape: "gpus:4", count: 3, gang: true, priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "ml", shape: "gpus:4", count: 2, gang: true, priority: 9}), 2*time.Minute)
	h.run(time.Hour)
	h.wantRunning(low, 0)
	h.wantEvicted(low, 3)
}

// volcano 2232: priority works in a queue that is at its limit while the cluster has room.
func TestSharingPriorityAtLimit(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(4, "cpus:8")
	h.quota("ml", "", "cpus:5")
	low := h.start(batchJob{name: "low", role: "ml", shape: "cpus:1", count: 5, priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "ml", shape: "cpus:2", priority: 9}), 2*time.Minute)
	h.wantEvicted(low, 2)
}

// spur 888: a job for a GPU that does not exist evicts nobody, and one for a single GPU evicts once, however slowly the victim stops.
func TestSharingOneVictimDespiteSlowStop(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(6, gpuDevices("A100", 4))
	low := h.start(batchJob{name: "low", role: "ml", shape: "gpus:4", count: 6, priority: 1, stops: 8 * time.Minute})
	h.run(15 * time.Minute)
	h.submit(batchJob{name: "typo", role: "ml", shape: "gpus:1", models: []string{"A10"}, priority: 9})
	h.await(h.submit(batchJob{name: "high", role: "ml", shape: "gpus:1", priority: 9}), 15*time.Minute)
	h.run(time.Hour)
	h.wantEvicted(low, 1)
}

// kueue 15211: a second job counts on the room that a victim is already giving up.
func TestSharingLeavingVictimServesTwo(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(3, "gpus:8")
	low := h.start(batchJob{name: "low", role: "a", shape: "gpus:8", count: 3, stops: 8 * time.Minute})
	h.run(15 * time.Minute)
	h.submit(batchJob{name: "first", role: "b", shape: "gpus:4"})
	h.run(3 * time.Minute)
	h.await(h.submit(batchJob{name: "second", role: "c", shape: "gpus:4"}), 15*time.Minute)
	h.wantEvicted(low, 1)
}

// volcano 5984: an elastic gang gives up only the one task that is needed.
func TestSharingElasticShrinksByOne(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:9")
	elastic := h.start(batchJob{name: "elastic", role: "ml", shape: "cpus:1", count: 9, minCount: 2, priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "ml", shape: "cpus:1", priority: 9, runs: 10 * time.Minute}), 2*time.Minute)
	h.await(elastic, 11*time.Minute)
	h.wantEvicted(elastic, 1)
}

// volcano 1661: a queue of tiny weight in one department causes no evictions in another, once shares are even.
func TestSharingTinyWeightCausesNoChurn(t *testing.T) {
	h := newBatchHost(t)
	h.tick = 15 * time.Second
	h.addAgents(4, "cpus:6")
	h.must(h.a.SetWeight("dev/big", 50))
	other := h.submit(batchJob{name: "other", role: "ops/all", shape: "cpus:1", count: 40})
	h.submit(batchJob{name: "big", role: "dev/big", shape: "cpus:1", count: 40})
	h.submit(batchJob{name: "little", role: "dev/little", shape: "cpus:1", count: 40})
	h.run(12 * time.Hour)
	h.wantRunning(other, 12)
	h.wantEvicted(other, 0)
}

// nomad 4746: a large job of high priority does not wait behind a stream of small, short ones.
func TestSharingLargeJobPassesStream(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "mem:16")
	for i := range 8 {
		h.submit(batchJob{name: fmt.Sprint("small", i), role: "etl", shape: "mem:2", count: 200, runs: time.Duration(3+i) * time.Minute, priority: 1})
	}
	h.run(20 * time.Minute)
	h.await(h.submit(batchJob{name: "large", role: "etl", shape: "mem:14", priority: 9}), 12*time.Minute)
}

// One task that does not stop when it is recalled does not keep a guarantee from its owner, if others could go.
func TestSharingHungVictimIsReplaced(t *testing.T) {
	for name, isLoan := range map[string]bool{"firm": false, "loan": true} {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			h.addAgents(4, "cpus:8")
			if isLoan {
				h.quota("prod", "cpus:32", "")
			}
			h.start(batchJob{name: "sound", role: "lab", shape: "cpus:8", count: 3, priority: 2})
			h.start(batchJob{name: "hangs", role: "lab", shape: "cpus:8", priority: 1, stops: 1000 * time.Hour})
			h.run(time.Hour)
			h.quota("prod", "cpus:32", "")
			h.await(h.submit(batchJob{name: "db", role: "prod", shape: "cpus:8"}), 90*time.Minute)
		})
	}
}

// One offer that gets no answer does not cost a role its guarantee for good.
func TestSharingLostOfferIsMadeAgain(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:8")
	h.quota("prod", "cpus:8", "")
	h.start(batchJob{name: "long", role: "lab", shape: "cpus:8"})
	h.run(time.Hour)
	h.await(h.submit(batchJob{name: "db", role: "prod", shape: "cpus:8", losesOffers: 1}), time.Hour)
}

// Beside one task that never ends, some short one is always too young to be evicted. Room is held while they age.
func TestSharingYoungTasksDoNotShieldAnOldOne(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:8")
	h.start(batchJob{name: "long", role: "lab", shape: "cpus:4", firm: true})
	var urgent *batchJob
	for i := range 40 {
		switch i {
		case 3: // a hold that gets nowhere teaches the allocator that the long task lasts
			h.submit(batchJob{name: "wide", role: "lab", shape: "cpus:8", limit: time.Minute})
		case 12:
			h.must(h.a.CancelRequest("lab", "wide"))
		case 20:
			urgent = h.submit(batchJob{name: "urgent", role: "lab", shape: "cpus:8", priority: 9})
		}
		h.submit(batchJob{name: fmt.Sprint("short", i), role: "lab", shape: "cpus:1", runs: 8 * time.Minute, firm: true})
		h.run(3 * time.Minute)
	}
	h.wantRunning(urgent, 1)
}

// Taking the cheap victim first must not bar the large one, which alone would do.
func TestSharingFindsTheVictimThatWouldDo(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(6, "gpus:2")
	h.must(h.a.SetWeight("bio", 10))
	h.start(batchJob{name: "wide", role: "ads", shape: "gpus:2", count: 5, gang: true})
	h.start(batchJob{name: "single", role: "ads", shape: "gpus:2"})
	h.run(20 * time.Minute)
	h.await(h.submit(batchJob{name: "train", role: "bio", shape: "gpus:2", count: 4, gang: true}), time.Hour)
}

// An elastic gang grows into its team's guarantee.
func TestSharingElasticGrowsIntoItsGuarantee(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:8")
	h.start(batchJob{name: "small", role: "ads", shape: "gpus:1", count: 8})
	h.run(20 * time.Minute)
	h.quota("bio", "gpus:6", "")
	h.await(h.submit(batchJob{name: "train", role: "bio", shape: "gpus:1", count: 6, minCount: 2}), time.Hour)
}

// An elastic gang that has just grown shrinks again, and is not evicted whole.
func TestSharingGrownGangShrinks(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:8")
	h.start(batchJob{name: "other", role: "lab", shape: "cpus:6", runs: 20 * time.Minute, firm: true})
	gang := h.submit(batchJob{name: "gang", role: "lab", shape: "cpus:2", count: 4, minCount: 1, firm: true})
	h.run(21 * time.Minute)
	h.wantRunning(gang, 4)
	h.quota("prod", "cpus:8", "")
	h.await(h.submit(batchJob{name: "db", role: "prod", shape: "cpus:4"}), 15*time.Minute)
	h.wantEvicted(gang, 2)
}
