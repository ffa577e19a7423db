package job

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// serve offers the next start, and returns how many tasks it had.
func serve(j *Job) int {
	tasks := j.AtOnce()
	j.BeginStart()
	j.offered += tasks
	j.waiting -= tasks
	return tasks
}

func TestEachKindOfJobHasItsStarts(t *testing.T) {
	cases := map[string]struct {
		job  Job
		want []int
	}{
		"single tasks":              {New(false, 0, false), []int{1, 1, 1, 1}},
		"a gang":                    {New(true, 0, false), []int{4}},
		"an elastic gang":           {New(true, 3, false), []int{3, 1}},
		"an elastic gang that runs": {New(true, 3, true), []int{1, 1, 1, 1}},
	}
	for name, test := range cases {
		j := test.job
		j.waiting = 4
		var starts []int
		for j.Waiting() > 0 {
			starts = append(starts, serve(&j))
			assert.NoError(t, j.Check(), name)
		}
		assert.Equal(t, test.want, starts, name)
	}
}

func TestAGangBreaksUnlessItHasLaunched(t *testing.T) {
	for _, hasLaunched := range []bool{false, true} {
		j := New(true, 0, false)
		j.waiting = 3
		serve(&j)
		if hasLaunched {
			j.Launch()
		}
		j.offered--
		j.waiting = 1
		assert.Equal(t, !hasLaunched, j.IsBroken())
		assert.Equal(t, !hasLaunched, j.Check() != nil)
	}
}

func TestKeysGoByPriorityThenGrowthThenAge(t *testing.T) {
	countingFrom := func(from time.Duration, isGrowing bool) *Job {
		j := New(true, 1, isGrowing)
		j.Arrived = time.Hour
		j.CountFrom(from)
		return &j
	}
	inOrder := []struct {
		job      *Job
		priority int
	}{
		{countingFrom(math.MaxInt64, true), math.MaxInt},
		{countingFrom(math.MinInt64, false), 0},
		{countingFrom(-time.Second, false), 0},
		{countingFrom(time.Second, false), 0},
		{countingFrom(math.MaxInt64, false), 0},
		{countingFrom(math.MinInt64, true), 0},
		{countingFrom(math.MinInt64, false), -1},
	}
	for i := 1; i < len(inOrder); i++ {
		before, after := inOrder[i-1].job.Key(inOrder[i-1].priority), inOrder[i].job.Key(inOrder[i].priority)
		assert.True(t, before.Before(&after), "place %d", i)
	}
}
