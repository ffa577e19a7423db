package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/alloctest"
	"github.com/allot/allot/resources"
)

// site is the demonstration's cluster on virtual time, a minute after its services were deployed.
type site struct {
	*alloctest.Cluster
	scheduler *Scheduler
	log       strings.Builder
}

func newSite(t testing.TB, seed uint64) *site {
	s := &site{}
	s.scheduler = NewScheduler(func(d time.Duration, f func()) { s.After(d, f) }, func(format string, args ...any) {
		line := fmt.Sprintf(format, args...)
		assert.NotContains(t, line, "error")
		fmt.Fprintln(&s.log, s.Now().Truncate(time.Second), line)
	})
	config := allocator.Advised()
	config.Seed = seed
	s.Cluster = alloctest.New(t, s.scheduler.Callbacks(config))
	require.NoError(t, setUp(s.scheduler, s.Allocator()))
	s.RunLive(time.Minute)
	return s
}

// serving returns the replicas of a service that are ready and not recalled, by the allocator's books.
func (s *site) serving(service string) (replicas []allocator.Allocation) {
	for _, task := range s.Running(framework) {
		if task.Set == service && task.Recalled == 0 && !task.AwaitsReady {
			replicas = append(replicas, task)
		}
	}
	return replicas
}

func (s *site) byZone(service string) map[string]int {
	counts := map[string]int{}
	for _, task := range s.serving(service) {
		counts[string(task.Agent[:1])]++
	}
	return counts
}

// keepBudgets fails the test as soon as web or api has more than one replica away.
func (s *site) keepBudgets() {
	s.Always(func() error {
		for _, service := range []Service{web, api} {
			if serving := len(s.serving(service.Name)); serving < service.Replicas-service.MaxAway {
				return fmt.Errorf("%s is down to %d replicas", service.Name, serving)
			}
		}
		return nil
	})
}

func TestReplicasAreSpreadAndHaveTheirPortAndVolume(t *testing.T) {
	s := newSite(t, 1)
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, s.byZone("web"))
	assert.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3}, s.byZone("api"))
	for _, task := range s.serving("web") {
		assert.True(t, task.Resources.Contains(web.Exact), task.Resources)
	}
	db := s.serving("db")
	require.Len(t, db, 1)
	assert.EqualValues(t, "b1", db[0].Agent)
	assert.Contains(t, db[0].Resources.String(), "orders")
}

func TestAReplacementGoesWhereTheGapIs(t *testing.T) {
	s := newSite(t, 1)
	s.Apply(allocator.RemoveAgent{Agent: "c1"})
	s.RunLive(time.Minute)
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, s.byZone("web"))
	assert.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3}, s.byZone("api"))
}

func TestScalingStopsAtOneReplicaForEachPort(t *testing.T) {
	s := newSite(t, 1)
	scaled := web
	scaled.Rules = nil
	for _, c := range []struct{ asked, runs int }{{8, 6}, {2, 2}, {0, 0}, {4, 4}} {
		scaled.Replicas = c.asked
		require.NoError(t, s.scheduler.Deploy(scaled))
		s.RunLive(time.Minute)
		assert.Len(t, s.serving("web"), c.runs)
	}
}

func TestScalingDownKeepsTheSpread(t *testing.T) {
	s, scaled := newSite(t, 1), api
	scaled.Replicas = 3
	require.NoError(t, s.scheduler.Deploy(scaled))
	s.RunLive(time.Minute)
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, s.byZone("api"))
	s.WantRunning(framework, 1+web.Replicas+3)
}

func TestABadServiceIsRefusedAndChangesNothing(t *testing.T) {
	s := newSite(t, 1)
	require.ErrorIs(t, s.scheduler.Deploy(Service{Name: "web", Replicas: 5}), allocator.ErrInvalid)
	require.ErrorIs(t, s.scheduler.Deploy(Service{Name: "web", Replicas: -1}), allocator.ErrInvalid)
	_, err := s.scheduler.CreateVolume("b1", "more", resources.MustParse("disk:60G"))
	require.ErrorIs(t, err, allocator.ErrUnavailable)
	s.Apply(allocator.RemoveAgent{Agent: s.serving("web")[0].Agent})
	s.RunLive(time.Minute)
	assert.Len(t, s.serving("web"), 3)
}

func TestARollingRebootKeepsToTheBudgets(t *testing.T) {
	s := newSite(t, 1)
	s.keepBudgets()
	var doneAt time.Duration
	s.scheduler.RebootInTurn(hosts, func() { doneAt = s.Now() })
	s.RunLive(time.Hour)
	assert.Positive(t, doneAt)
	assert.Less(t, doneAt, drainDeadline, "so no drain can have run into its deadline")
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, s.byZone("web"))
	assert.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3}, s.byZone("api"))
	assert.Len(t, s.serving("db"), 1)
	assert.Equal(t, 3, strings.Count(s.log.String(), " db-"), "it starts, leaves, and starts on its volume again")
}

// Batch tasks of up to ten minutes take all that comes free, so each replacement has to wait for room.
func TestARollingRebootOnAFullCluster(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays a whole reboot, on one goroutine")
	}
	alloctest.Seeds(t, 2, func(t testing.TB, seed uint64) {
		s := newSite(t, seed)
		s.SetQuota(role, "cpus:23;mem:29G", "")
		for i := range 2 {
			task := alloctest.Task{Shape: "cpus:1;mem:2G", Runs: time.Duration(240+s.Rand().IntN(360)) * time.Second}
			s.Add(allocator.FrameworkID(fmt.Sprint("batch", i)), "batch", alloctest.Endless(task))
		}
		s.RunLive(5 * time.Minute)
		s.keepBudgets()
		isDone := false
		s.scheduler.RebootInTurn(hosts, func() { isDone = true })
		s.RunLive(2 * time.Hour)
		assert.True(t, isDone, s.log.String())
		s.WantRunning(framework, 1+web.Replicas+api.Replicas)
		assert.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3}, s.byZone("api"))
	})
}

func TestTheDemonstration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out))
		assert.Equal(t, len(hosts), strings.Count(out.String(), "reboots"))
		assert.Equal(t, 1+web.Replicas+api.Replicas, strings.Count(out.String(), "starts")-strings.Count(out.String(), "leaves"))
		assert.NotContains(t, out.String(), "error")
	})
}
