package jobs_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// treadmill keeps a full cluster and a backlog of one size: for each job that ends, one is submitted and one starts.
type treadmill struct {
	*jobs.Queue
	t       testing.TB
	job     jobs.Job
	made    int
	running []allocator.AllocationID
}

func newTreadmill(t testing.TB, config jobs.Config, agents, waiting int) *treadmill {
	m := &treadmill{t: t, job: job("", 1)}
	config.Stop = func(stop jobs.Stop) { t.Errorf("%s is stopped", stop.Job.ID) }
	config.Start = func(_ jobs.Job, tasks []jobs.Task) { m.running = append(m.running, tasks[0].ID) }
	var err error
	m.Queue, err = jobs.New(allocator.Batch(), config)
	require.NoError(t, err)
	for i := range agents {
		m.ok(m.Allocator().AddAgent(agent(strconv.Itoa(i), 8)))
	}
	for range 8*agents + waiting {
		m.submit()
	}
	m.ok(m.RunFor(0))
	return m
}

func (m *treadmill) ok(err error) {
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *treadmill) submit() {
	m.made++
	m.job.ID, m.job.Role = jobs.ID(strconv.Itoa(m.made)), teams[m.made%len(teams)]
	m.ok(m.Submit(m.job))
}

// turn takes that many jobs through their lives, in one cycle.
func (m *treadmill) turn(lives int) {
	before := len(m.running)
	for _, id := range m.running[:lives] {
		m.ok(m.Ended(id, nil))
		m.submit()
	}
	m.running = m.running[lives:]
	m.ok(m.Allocator().Advance(time.Millisecond))
	m.Allocator().Allocate()
	if len(m.running) != before {
		m.t.Fatalf("%d jobs run, not %d", len(m.running), before)
	}
}

// One operation is one job's life: its submission, its part of a cycle, its start and its end.
func BenchmarkLife(b *testing.B) {
	for _, perCycle := range []int{1, 100} {
		b.Run("perCycle="+strconv.Itoa(perCycle), func(b *testing.B) {
			m := newTreadmill(b, jobs.Config{}, 1000, 100_000)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i%perCycle == 0 {
					m.turn(perCycle)
				}
			}
		})
	}
}

func BenchmarkSnapshot(b *testing.B) {
	m := newTreadmill(b, jobs.Config{}, 1000, 100_000)
	for b.Loop() {
		snapshot, err := m.Snapshot()
		m.ok(err)
		b.ReportMetric(float64(len(snapshot))/1e6, "MB")
	}
}

func TestFinishedJobsDoNotPileUp(t *testing.T) {
	m := newTreadmill(t, jobs.Config{Remember: 100, MaxWaiting: 10}, 10, 100)
	heapAfter := func(turns int) int64 {
		for turn := range turns * 50 {
			m.job.User = "user " + strconv.Itoa(m.made)
			if m.turn(1); turn%50 == 0 {
				m.job.NotBefore = 1000 * time.Hour
				m.submit()
				m.job.NotBefore = 0
				m.ok(m.Cancel(m.job.ID))
			}
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(40)
	assert.Less(t, heapAfter(400)-before, int64(20_000*5), "5 bytes a job")
	runtime.KeepAlive(m)
}
