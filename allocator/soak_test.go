//go:build soak

package allocator_test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/eventgen"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

var soakEvents = flag.Int("soak.events", 10_000_000, "the number of events in the soak test")

var soakBatch = flag.Bool("soak.batch", false, "run the soak test under allocator.Batch")

const (
	soakRounds     = 100
	soakGoroutines = 4
	soakCheckEvery = 250 // events of one goroutine
)

// TestSoak feeds one allocator random events from several goroutines and from its own callbacks:
//
//	go test ./allocator -tags soak -run Soak -timeout 1h -v
//	go test ./allocator -tags soak -run Soak -race -v -soak.events 200000 -soak.batch
//
// Half of the goroutines use new names in each round, so that anything kept for a name that is gone shows as growth.
func TestSoak(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // with so small a heap, collections would take a third of the time
	var a *allocator.Allocator
	var refused atomic.Int64
	config := allocator.Advised()
	if *soakBatch {
		config = allocator.Batch()
		config.HalfLife = time.Minute // so that the past of roles that are gone fades within a round
		config.MinRunTime = time.Minute
		// ShortestFirst keeps run times for names that are gone, up to a bound that would hide any leak of this size.
		config.QueueOrder = allocator.OldestFirst
	}
	config.LendIdle, config.HoldTimeout = true, config.OfferTimeout
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) {
		if offers[0].ID%8 == 0 {
			_ = a.Decline(allocator.DefaultRefusal, offers[0].ID) // another goroutine may have been first
		}
	}
	// The observer is called one at a time, so these need no lock.
	observed, outstanding := 0, map[allocator.OfferID]bool{}
	met := soakTally{ruled: map[soakRequest]bool{}, cases: propTally{}}
	config.Observer = func(r allocator.Record) {
		observed++
		met.count(r)
		for _, o := range r.Offers {
			outstanding[o.ID] = true
		}
		for _, rescinded := range r.Rescinded {
			delete(outstanding, rescinded.Offer.ID)
		}
		if r.Err == nil {
			propWithOffers(r.Event, func(id allocator.OfferID) allocator.OfferID { delete(outstanding, id); return id })
		}
	}
	a, err := allocator.New(config)
	require.NoError(t, err)

	var heaps []uint64
	for round := 0; round < soakRounds && !t.Failed(); round++ {
		suffix := fmt.Sprint("~", round)
		var group sync.WaitGroup
		for i := range soakGoroutines {
			scope := eventgen.Scope{Agents: 4, Frameworks: 3, Extended: true, Contended: i >= soakGoroutines/2}
			if i%2 == 1 {
				scope.Suffix, scope.Roles = suffix, []string{"a", "a/x" + suffix, "r" + suffix, "r" + suffix + "/y"}
			}
			group.Go(func() { refused.Add(soakFeed(t, a, uint64(round*soakGoroutines+i), scope)) })
		}
		group.Wait()
		soakRetire(t, a, suffix)
		require.NoError(t, a.Flush(context.Background()))
		clear(met.ruled) // or it would grow with each round's new names
		require.NoError(t, a.CheckInvariants())
		require.Len(t, outstanding, a.Stats().OutstandingOffers, "offers, as the observer has counted them")
		if heaps = append(heaps, soakHeap()); round%10 == 9 {
			t.Logf("%d events, live heap %d KiB", observed, heaps[round]>>10)
		}
	}
	require.Len(t, heaps, soakRounds)
	early, late := soakMedian(heaps[soakRounds/10:soakRounds*3/10]), soakMedian(heaps[soakRounds*8/10:])
	t.Logf("%d events observed, %d of the generated ones refused; live heap %d KiB early, %d KiB late, %d KiB at most\n%+v",
		observed, refused.Load(), early>>10, late>>10, slices.Max(heaps)>>10, a.Stats())
	assert.LessOrEqual(t, late, early+early/5, "the live heap has grown")

	const floorsAreFor = 1_000_000 // events
	floors := propTally{casePlacement: 1000, caseDevice: 100, caseRuled: 100, caseRecalledLoan: 10}
	if *soakBatch {
		met.cases[casePreempted] = int(a.Stats().Preemptions)
		floors[casePreempted] = 10
	}
	met.cases.assertFloors(t, floors, *soakEvents, floorsAreFor)
}

const caseRuled propCase = "tasks placed under rules"

// soakTally counts cases from records alone, as the allocator has moved on by the time that the observer is told.
type soakTally struct {
	cases propTally
	ruled map[soakRequest]bool
}

type soakRequest struct {
	framework allocator.FrameworkID
	id        allocator.RequestID
}

func (s soakTally) count(r allocator.Record) {
	if request, is := r.Event.(allocator.Request); is && r.Err == nil {
		s.ruled[soakRequest{request.Framework, request.ID}] = len(request.Rules) > 0
	}
	for _, recalled := range r.Recalled {
		s.cases.countIf(caseRecalledLoan, recalled.Cause == allocator.LoanRecalled)
	}
	for _, o := range r.Offers {
		for _, p := range o.Placements {
			s.cases[casePlacement]++
			s.cases.countIf(caseDevice, p.Resources.Has(resources.Resource.IsDevice))
			s.cases.countIf(caseRuled, s.ruled[soakRequest{o.Framework, p.Request}])
		}
	}
}

// soakFeed is one goroutine's part of a round. It changes generators often, as each leaves some kinds of event out.
func soakFeed(t *testing.T, a *allocator.Allocator, seed uint64, scope eventgen.Scope) (refused int64) {
	dice := eventgen.Seeded(seed)
	var g *eventgen.Generator
	for n := range *soakEvents / soakRounds / soakGoroutines {
		if n%soakCheckEvery == 0 {
			if !assert.NoError(t, a.CheckInvariants()) {
				break
			}
			_, _ = a.Explain(allocator.Question{Framework: "f0"}) // it may not be registered
			_, err := propRestore(a)
			assert.NoError(t, err)
			g = eventgen.New(dice, scope)
		}
		if a.Apply(g.Next(a)) != nil {
			refused++
		}
	}
	return refused
}

// soakRetire removes all that is named with a suffix.
func soakRetire(t *testing.T, a *allocator.Allocator, suffix string) {
	for _, fw := range a.Frameworks() {
		if strings.HasSuffix(string(fw.ID), suffix) {
			require.NoError(t, a.RemoveFramework(fw.ID))
		}
	}
	for _, ag := range a.Agents() {
		if strings.HasSuffix(string(ag.ID), suffix) {
			require.NoError(t, a.RemoveAgent(ag.ID))
		}
	}
	var removals []quota.Quota
	for _, r := range a.Roles() {
		if strings.Contains(r.Role, suffix) {
			require.NoError(t, a.SetWeight(r.Role, 1))
			removals = append(removals, quota.Quota{Role: r.Role})
		}
	}
	require.NoError(t, a.SetQuota(removals...))
}

func soakHeap() uint64 {
	var memory runtime.MemStats
	// Interned resource identities take a further collection to go.
	for range 3 {
		runtime.GC()
	}
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc
}

func soakMedian(values []uint64) uint64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
