package allocator_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

func TestTheConcurrentCallsLeaveNoMethodOut(t *testing.T) {
	var exported []string
	for method := range reflect.TypeFor[*allocator.Allocator]().Methods() {
		exported = append(exported, method.Name)
	}
	listed := slices.Collect(maps.Keys(new(methodCaller).arguments()))
	assert.ElementsMatch(t, exported, listed)
}

func TestTheConcurrentCallsLeaveNoSettingOff(t *testing.T) {
	var off []string
	for field, value := range reflect.ValueOf(newBusyAllocator(t).Config()).Fields() {
		if value.IsZero() {
			off = append(off, field.Name)
		}
	}
	// Each of these would switch off or replace a feature.
	assert.ElementsMatch(t, []string{"NoHolds", "Share", "RankAgent"}, off)
}

// This test is mainly for the race detector. Each goroutine calls all methods, and then writes to their arguments
// and results, so that memory which either shares with the allocator shows as a race.
func TestEveryMethodMayBeCalledAtOnce(t *testing.T) {
	const goroutines, leastRounds, mostRounds = 4, 10, 300
	for _, hasInbox := range []bool{false, true} {
		t.Run(fmt.Sprint("inbox=", hasInbox), func(t *testing.T) {
			a := newBusyAllocator(t)
			progress := &callProgress{succeeded: map[string]bool{}}
			var callers sync.WaitGroup
			for i := range uint64(goroutines) {
				c := &methodCaller{t: t, a: a, number: i, random: rand.New(rand.NewPCG(1, i))}
				calls := c.arguments()
				if !hasInbox {
					delete(calls, "OpenInbox") // which would change for good who runs the callbacks
				}
				callers.Go(func() {
					for round := range mostRounds {
						c.callEach(calls, progress)
						if round >= leastRounds && len(progress.missing(a, calls)) == 0 {
							return
						}
					}
					assert.Empty(t, progress.missing(a, calls), "these never happened")
				})
			}
			callers.Wait()
			require.NoError(t, a.Flush(t.Context()))
			require.NoError(t, a.CheckInvariants())
		})
	}
}

// newBusyAllocator has every feature on, and callbacks that write to what they are given.
func newBusyAllocator(t *testing.T) *allocator.Allocator {
	config := allocator.Batch()
	config.FairnessExclude = []string{"disk"}
	config.PriorityScopes = []string{"a"}
	config.MinRunTime = time.Minute
	config.Seed = 1
	config.Minimum = resources.MustParseMinimum("cpus:0.1|mem:1")
	config.MaxGrant = resources.MustParseLimits("mem:4096")
	config.Domain = domain.Domain{Region: "west", Zone: "a"}
	config.Fairness = allocator.SaturationAware
	config.ReserveGPUAgents = true
	config.StrictOperations = true
	config.Policy = allocator.Policy{
		RequestOrder: func(r allocator.Arrival) time.Duration { overwrite(reflect.ValueOf(r)); return r.Default },
		VictimCost:   func(v allocator.Victim) float64 { overwrite(reflect.ValueOf(v)); return v.Default },
		AgentCost:    func(c allocator.Candidate) float64 { overwrite(reflect.ValueOf(c)); return c.Default },
	}
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) { overwrite(reflect.ValueOf(offers)) }
	config.OnRescind = func(offer allocator.Offer, _ allocator.Cause) { overwrite(reflect.ValueOf(offer)) }
	config.Observer = func(record allocator.Record) { overwrite(reflect.ValueOf(record)) }
	config.OnEnded = func(allocator.Allocation, allocator.Cause) {}
	config.OnRecall = func(allocator.Allocation, allocator.Cause) {}
	config.OnInverseOffers = func(_ allocator.FrameworkID, offers []allocator.InverseOffer) {
		overwrite(reflect.ValueOf(offers))
	}
	config.OnInverseRescind = func(allocator.InverseOffer, allocator.Cause) {}
	config.OnBooking = func(allocator.BookingStatus) {}
	config.OnDrained = func(allocator.AgentID) {}
	a, err := allocator.New(config)
	require.NoError(t, err)
	for _, id := range lastingAgents {
		require.NoError(t, a.AddAgent(gpuAgent(id)))
	}
	for _, id := range lastingFrameworks {
		require.NoError(t, a.AddFramework(teamFramework(id)))
	}
	require.NoError(t, a.SetQuota(quotaFor("prod", "gpus:4;gpus[A100]:2", "")))
	return a
}

// callProgress notes which methods have been called without an error. Which calls are refused depends on how the
// goroutines interleave, and a refused one shows little.
type callProgress struct {
	mu        sync.Mutex
	succeeded map[string]bool
}

func (p *callProgress) note(methods []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, method := range methods {
		p.succeeded[method] = true
	}
}

// missing returns what has yet to happen for the test to be of worth.
func (p *callProgress) missing(a *allocator.Allocator, calls methodArguments) (missing []string) {
	if a.Stats().Preemptions == 0 {
		missing = append(missing, "a preemption")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for method := range calls {
		isAlwaysRefused := method == "Recover" // as the allocator has agents
		if !p.succeeded[method] && !isAlwaysRefused {
			missing = append(missing, method)
		}
	}
	return missing
}

// callEach calls each method once, in random order, and keeps the cluster at work in between.
func (c *methodCaller) callEach(calls methodArguments, progress *callProgress) {
	methods := slices.Sorted(maps.Keys(calls))
	c.random.Shuffle(len(methods), reflect.Swapper(methods))
	for range 4 {
		methods = append(methods, "Resume", "AllowAllAgents", "Request", "Advance", "Allocate", "Snapshot", "AcceptAll")
	}
	var succeeded []string
	for _, method := range methods {
		if c.call(method, calls[method]()) {
			succeeded = append(succeeded, method)
		}
	}
	progress.note(succeeded) // only now, as its lock orders the goroutines and so hides races
}

// call reports whether the method returned no error.
func (c *methodCaller) call(method string, arguments []any) bool {
	function := reflect.ValueOf(c.a).MethodByName(method)
	var values []reflect.Value
	for _, argument := range arguments {
		values = append(values, reflect.ValueOf(argument))
	}
	call := function.Call
	if signature := function.Type(); signature.IsVariadic() {
		// Call would make this slice itself, out of the reach of overwrite.
		last := signature.NumIn() - 1
		rest := reflect.Append(reflect.Zero(signature.In(last)), values[last:]...)
		values, call = append(values[:last], rest), function.CallSlice
	}
	results := call(values)
	for _, value := range slices.Concat(values, results) {
		overwrite(value)
	}
	for _, result := range results {
		if _, isError := result.Interface().(error); isError {
			return false
		}
		if clone, isClone := result.Interface().(*allocator.Allocator); isClone && clone != nil {
			clone.Allocate()
			_, err := clone.Snapshot()
			assert.NoError(c.t, err)
		}
	}
	return true
}

// overwrite stores again each value that can be reached through exported fields.
func overwrite(v reflect.Value) {
	if !v.IsValid() {
		return
	}
	switch v.Interface().(type) {
	case error, context.Context, *allocator.Allocator:
		return // these are meant to be shared
	}
	if v.CanSet() {
		v.Set(v)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		overwrite(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			overwrite(v.Index(i))
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			v.SetMapIndex(key, v.MapIndex(key))
			overwrite(v.MapIndex(key))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				overwrite(value)
			}
		}
	}
}
