package jobs_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/alloctest"
	"github.com/allot/allot/allocator/jobs"
)

func TestFrameworksAndRolesAreMadeAsNeeded(t *testing.T) {
	r := newRig(t, jobs.Config{}, 4)
	r.ok(r.alloc.AddFramework(allocator.Framework{ID: "own", Roles: []string{"eng/web"}, OnRequest: true}))
	of := func(id allocator.FrameworkID) func(*jobs.Job) { return func(j *jobs.Job) { j.Framework = id } }
	r.submit(job("a", 1, in("lab")), job("b", 1, of("own")), job("c", 1, of("own"), in("eng/db")))
	r.ok(r.RunFor(0))
	for id, want := range map[jobs.ID]string{"a": "lab in lab", "b": "own in eng/web", "c": "own in eng/db"} {
		task := r.status(id).Tasks[0]
		assert.Equal(t, want, fmt.Sprint(task.Framework, " in ", task.Role))
	}

	r.told = nil
	r.ok(r.alloc.RemoveFramework("lab"))
	r.submit(job("d", 1, in("lab")))
	r.want(0, "stop a[0]: framework removed", "a cancelled", "start d[0]")
}

func TestOtherFrameworksKeepTheirCallbacks(t *testing.T) {
	var r *rig
	settings, events := allocator.Batch(), 0
	settings.Observer = func(allocator.Record) { events++ }
	settings.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) {
		all := allocator.Launch{ID: "web", Resources: offers[0].Resources}
		r.ok(r.alloc.Accept(offers[0].ID, allocator.NoFilter, all))
	}
	settings.OnEnded = func(a allocator.Allocation, _ allocator.Cause) {
		r.note("%s has ended", a.ID)
		r.ok(r.Cancel("j")) // they may call the queue
	}
	r = newRigWith(t, settings, jobs.Config{}, 2)
	r.submit(job("j", 1))
	r.want(0, "start j[0]")
	r.ok(r.alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"web"}}))
	r.want(time.Minute)
	r.ok(r.alloc.RemoveAgent("a1"))
	r.want(0, "stop j[0]: agent removed", "web has ended", "j cancelled")
	assert.Greater(t, events, 5)
}

// With an inbox, offers are still on their way when their jobs change.
func TestAnOfferForAJobAsItWasIsNotUsed(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"changed": func(r *rig) { r.ok(r.Change("j", func(j *jobs.Job) { j.Shape = gpus(2) })) },
		"replaced": func(r *rig) {
			r.ok(r.Cancel("j"))
			r.submit(job("j", 2))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, jobs.Config{}, 4)
			r.alloc.OpenInbox()
			r.submit(job("j", 1), job("bystander", 1))
			require.Equal(t, 1, r.alloc.Allocate())
			change(r)
			r.ok(r.alloc.Flush(t.Context()))
			r.ok(r.RunFor(time.Second))
			r.ok(r.alloc.Flush(t.Context()))
			assert.Equal(t, "gpus:2", r.status("j").Tasks[0].Resources.String())
			assert.Len(t, r.alloc.Allocations(allocator.Selector{}), 2)
		})
	}
}

func TestAPanicOfTheHostLosesNothingElse(t *testing.T) {
	var started []jobs.ID
	start := func(job jobs.Job, _ []jobs.Task) {
		if started = append(started, job.ID); job.ID == "a" {
			panic("the host is at fault")
		}
	}
	q, err := jobs.New(allocator.Batch(), jobs.Config{Start: start, Stop: func(jobs.Stop) {}})
	require.NoError(t, err)
	require.NoError(t, q.Allocator().AddAgent(agent("a1", 2)))
	require.NoError(t, q.Submit(job("a", 1)))
	require.NoError(t, q.Submit(job("b", 1)))
	require.Panics(t, func() { _ = q.RunFor(0) })
	require.NoError(t, q.RunFor(0))
	assert.Equal(t, []jobs.ID{"a", "b"}, started)
}

func TestUnderAlloctest(t *testing.T) {
	r := &rig{t: t}
	var c *alloctest.Cluster
	var err error
	r.Queue, err = jobs.NewDetached(r.listening(jobs.Config{
		Grace: time.Minute, After: func(d time.Duration, wake func()) { c.After(d, wake) },
	}))
	r.ok(err)
	require.ErrorIs(t, r.Submit(job("early", 1)), jobs.ErrNotReady)
	c = alloctest.New(t, r.Callbacks(allocator.Batch()))
	r.Attach(c.Allocator())
	c.AddAgents(1, "gpus:1")
	r.submit(job("low", 1), job("high", 1, priority(1), func(j *jobs.Job) { j.NotBefore = time.Hour }))
	c.RunLive(time.Hour + 90*time.Second)
	assert.Equal(t, []string{"start low[0]", "stop low[0]: outranked"}, r.told)
	c.RunLive(time.Minute)
	assert.Equal(t, "start high[0]", r.told[2])
}

// Users, tasks and an operator all call from goroutines of their own. The wall clock is that of synctest.
func TestUnderRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const users, each = 8, 30
		var q *jobs.Queue
		var unfinished, goroutines sync.WaitGroup
		var stops, succeeded atomic.Int64
		var running sync.Map // of tasks that are to stay, by job and index
		place := func(task jobs.Task) string { return fmt.Sprint(task.Job, "#", task.Index) }
		q, err := jobs.New(allocator.Batch(), jobs.Config{
			Grace: 10 * time.Second, MaxRunning: 3,
			Start: func(_ jobs.Job, tasks []jobs.Task) {
				for _, task := range tasks {
					_, runsTwice := running.Swap(place(task), task.ID)
					assert.False(t, runsTwice, task.ID)
					goroutines.Go(func() {
						<-time.After(time.Duration(1+task.Serial%7) * time.Minute)
						if running.CompareAndDelete(place(task), task.ID) {
							assert.NoError(t, q.Ended(task.ID, nil))
						}
					})
				}
			},
			Stop: func(stop jobs.Stop) {
				stops.Add(1)
				for _, task := range stop.Tasks {
					running.CompareAndDelete(place(task), task.ID)
				}
			},
			Done: func(status jobs.Status) {
				if status.State == jobs.Succeeded {
					succeeded.Add(1)
				}
				unfinished.Done()
			},
		})
		require.NoError(t, err)
		for i := range 4 {
			require.NoError(t, q.Allocator().AddAgent(agent(fmt.Sprint("a", i), 4)))
		}
		ctx, cancel := context.WithCancel(t.Context())
		goroutines.Go(func() { assert.NoError(t, q.Run(ctx)) })
		unfinished.Add(users * each)
		for user := range users {
			goroutines.Go(func() {
				for i := range each {
					id := jobs.ID(fmt.Sprint(user, "-", i))
					kind := [...]func(*jobs.Job){gang(3), array(3), array(1)}[i%3]
					assert.NoError(t, q.Submit(job(id, 1, kind, by(fmt.Sprint(user)), in(teams[user%3]))))
					<-time.After(time.Minute + time.Duration(i%3)*10*time.Millisecond) // so that some meet a cycle
					assert.NoError(t, unlessFinished(q.Change(id, priority(i%2))))
				}
			})
		}
		goroutines.Go(func() {
			for i := range 20 {
				<-time.After(3 * time.Minute)
				agent := allocator.AgentID(fmt.Sprint("a", i%4))
				assert.NoError(t, q.Allocator().Drain(agent, 0))
				_, err := q.Snapshot()
				assert.NoError(t, err)
				_, err = q.List()
				assert.NoError(t, err)
				assert.NoError(t, q.Allocator().ActivateAgent(agent))
			}
		})
		unfinished.Wait()
		cancel()
		goroutines.Wait()
		assert.EqualValues(t, users*each, succeeded.Load())
		assert.Greater(t, stops.Load(), int64(20))
		assert.Empty(t, q.Allocator().Allocations(allocator.Selector{}))
		assert.NoError(t, q.Allocator().CheckInvariants())
	})
}
