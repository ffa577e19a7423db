package revocable_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/revocable"
)

// trial returns the part of samples whose next hour used some of what was lent, and the part of the lendable that was lent.
func trial(e revocable.Estimator, uses []float64, interval time.Duration) (violations, reclaimed float64) {
	hour := int(time.Hour / interval)
	var lent, lendable float64
	for i := range len(uses) - hour {
		estimate, peak := lentCPUs(e, using(time.Duration(i)*interval, uses[i])), min(slices.Max(uses[i+1:][:hour]), 100)
		if peak > 100-estimate {
			violations++
		}
		lent, lendable = lent+estimate, lendable+100-peak
	}
	return violations / float64(len(uses)-hour), lent / lendable
}

func TestPredictiveKeepsItsBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("it feeds 90 days of samples ten times")
	}
	var random *rand.Rand
	for name, c := range map[string]struct {
		use       func(days float64) float64
		reclaimed float64
	}{
		"noise":       {func(float64) float64 { return 30 + 5*random.NormFloat64() }, 0.8},
		"daily curve": {func(d float64) float64 { return 35 + 20*math.Sin(2*math.Pi*d) + random.NormFloat64() }, 0.7},
		"growth":      {func(d float64) float64 { return 5 + 0.7*d + 3*random.Float64() }, 0.85},
		"heavy tail":  {func(float64) float64 { return 2 / math.Pow(random.Float64(), 0.4) }, 0.45},
		"rare bursts": {func(float64) float64 { return 10 + 50*math.Floor(random.Float64()+0.002) }, 0.5},
	} {
		for _, budget := range []float64{0.01, 0.05} {
			t.Run(fmt.Sprint(name, " ", budget), func(t *testing.T) {
				random = rand.New(rand.NewPCG(7, 7))
				uses := make([]float64, 90*day/step)
				for i := range uses {
					uses[i] = c.use(float64(i) / float64(day/step))
				}
				violations, reclaimed := trial(must(revocable.NewPredictive(revocable.PredictiveConfig{Budget: budget})), uses, step)
				assert.LessOrEqual(t, violations, budget)
				assert.Greater(t, reclaimed, c.reclaimed)
			})
		}
	}
}

func TestPredictiveKeepsItsBudgetAtAnySampleRate(t *testing.T) {
	for _, interval := range []time.Duration{30 * time.Second, 30 * time.Minute} {
		random := rand.New(rand.NewPCG(7, 7))
		uses := make([]float64, 14*day/interval)
		for i := range uses {
			uses[i] = 30 + 5*random.NormFloat64()
		}
		violations, reclaimed := trial(new(revocable.Forecaster), uses, interval)
		assert.LessOrEqual(t, violations, 0.01, interval)
		assert.Greater(t, reclaimed, 0.8, interval)
	}
}

func TestPredictiveLendsNothingOfANewTask(t *testing.T) {
	var e revocable.Forecaster
	assert.Zero(t, feed(&e, 0, time.Hour-step, 20), "the agent itself is new")
	before := feed(&e, time.Hour, day, 20)
	for age := step; age <= time.Hour; age += step {
		s := using(day+age, 20)
		s.Allocations = append(s.Allocations, revocable.Allocation{Resources: amounts(50, 0), Start: day})
		if lent := lentCPUs(&e, s); age < time.Hour {
			assert.LessOrEqual(t, lent, before)
		} else {
			assert.Greater(t, lent, before+45)
		}
	}
}

func TestPredictiveBetsOnCPUsButNotOnMemory(t *testing.T) {
	var e revocable.Forecaster
	feed(&e, 0, 0, 80)
	feed(&e, step, 10*day, 20)
	estimate := e.Estimate(using(10*day+step, 20))
	assert.Greater(t, estimate.Get("cpus").Float64(), 75.0)
	assert.Equal(t, 150.0, estimate.Get("mem").Float64(), "the highest use and 5%")
}
