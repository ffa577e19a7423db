package revocable_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

const (
	step = 5 * time.Minute
	day  = 24 * time.Hour
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func amounts(cpus, mem float64) resources.Quantities {
	return resources.Quantities{}.With("cpus", resources.Scalar(cpus*1000)).With("mem", resources.Scalar(mem*1000))
}

// using is a sample of one old task with 100 cpus and 1000 mem, which uses a percentage of both.
func using(now time.Duration, percent float64) revocable.Sample {
	return revocable.Sample{Time: now, Total: amounts(100, 1000), Allocations: []revocable.Allocation{{
		ID: "firm", Resources: amounts(100, 1000), Start: -100 * day,
		Used: revocable.Usage{CPUs: percent, Mem: 10 * percent},
	}}}
}

func lentCPUs(e revocable.Estimator, s revocable.Sample) float64 {
	return e.Estimate(s).Get("cpus").Float64()
}

// feed shows e a steady use from one time up to another, and returns the last estimate of cpus.
func feed(e revocable.Estimator, from, to time.Duration, percent float64) (lent float64) {
	for now := from; now <= to; now += step {
		lent = lentCPUs(e, using(now, percent))
	}
	return lent
}

func forecasters() map[string]*revocable.Forecaster {
	return map[string]*revocable.Forecaster{
		"predictive":  must(revocable.NewPredictive(revocable.PredictiveConfig{})),
		"slack":       must(revocable.NewSlack(0.1)),
		"max":         must(revocable.NewWindowMax(day, 0.1)),
		"percentile":  must(revocable.NewPercentile(day, 90, 0.1)),
		"n-sigma":     must(revocable.NewNSigma(day, 2, 0.1)),
		"time of day": must(revocable.NewTimeOfDay(3, 0.1)),
	}
}

func TestSlack(t *testing.T) {
	s := using(0, 30)
	s.Allocations = append(s.Allocations, revocable.Allocation{Resources: amounts(50, 50), Used: revocable.Usage{CPUs: 9, Mem: 9}, Revocable: true})
	assert.Equal(t, amounts(60, 600), must(revocable.NewSlack(0.1)).Estimate(s))
}

func TestWindowMaxWarmsUpRemembersAndForgets(t *testing.T) {
	e := must(revocable.NewWindowMax(6*time.Hour, 0.05))
	assert.Zero(t, feed(e, 0, time.Hour-step, 10))
	assert.Equal(t, 85.0, feed(e, time.Hour, time.Hour, 10))
	e.Estimate(using(2*time.Hour, 70))
	e.Estimate(using(2*time.Hour+time.Second, 20))
	assert.Equal(t, 25.0, feed(e, 2*time.Hour+step, 8*time.Hour-step, 10))
	assert.Equal(t, 85.0, feed(e, 8*time.Hour, 8*time.Hour+step, 10))
}

func TestPercentileAndSigma(t *testing.T) {
	percentile, sigma := must(revocable.NewPercentile(day, 90, 0)), must(revocable.NewNSigma(day, 1, 0.01))
	for i := range 99 {
		s := using(time.Duration(i)*step, float64((i+1)*37%100))
		percentile.Estimate(s)
		sigma.Estimate(s)
	}
	// The uses are now 0 to 99, once each.
	assert.Equal(t, 100.0-89, lentCPUs(percentile, using(99*step, 0)))
	assert.InDelta(t, 100-49.5-math.Sqrt((100*100-1)/12.0)-1, lentCPUs(sigma, using(99*step, 0)), 0.001)
}

func TestTimeOfDay(t *testing.T) {
	e := must(revocable.NewTimeOfDay(7, 0))
	lent := map[time.Duration]float64{}
	for now := time.Duration(0); now < 5*day; now += step {
		percent := 10.0
		if now%day/time.Hour == 12 {
			percent = 60
		} else if now == 2*day+3*time.Hour {
			percent = 90
		}
		lent[now] = lentCPUs(e, using(now, percent))
	}
	assert.Zero(t, lent[20*time.Hour], "this time of day is not yet known")
	assert.Equal(t, 90.0, lent[4*day+3*time.Hour], "one odd night")
	assert.Equal(t, 40.0, lent[4*day+11*time.Hour], "before the daily peak")
	assert.Equal(t, 40.0, lent[4*day+15*time.Hour], "soon after it")
	assert.Equal(t, 90.0, lent[4*day+17*time.Hour])
}

func TestMostCareful(t *testing.T) {
	a, b := revocable.Fixed{Amount: amounts(1, 20)}, revocable.Fixed{Amount: amounts(2, 10)}
	assert.Equal(t, amounts(1, 10), revocable.MostCareful{a, b}.Estimate(using(0, 1)))
	for _, e := range []revocable.MostCareful{{}, {a, nil}, {revocable.None{}, a}} {
		assert.True(t, e.Estimate(using(0, 1)).IsEmpty())
	}
}

func TestBadSamples(t *testing.T) {
	const now = 2 * day
	for name, test := range map[string]func(t *testing.T, e revocable.Estimator, usual float64){
		"unknown use lends nothing and is forgotten": func(t *testing.T, e revocable.Estimator, usual float64) {
			for i, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1} {
				assert.True(t, e.Estimate(using(now+time.Duration(i+1), bad)).IsEmpty())
			}
			assert.InDelta(t, usual, lentCPUs(e, using(now+step, 20)), 0.5)
		},
		"an unmeasured task adds nothing": func(t *testing.T, e revocable.Estimator, usual float64) {
			s := using(now+step, 20)
			s.Allocations = append(s.Allocations, revocable.Allocation{Resources: amounts(50, 50), Used: revocable.UnknownUsage()})
			assert.InDelta(t, usual, lentCPUs(e, s), 0.5)
		},
		"zero memory is unmeasured": func(t *testing.T, e revocable.Estimator, _ float64) {
			assert.Zero(t, e.Estimate(using(now+step, 0)).Get("mem"))
		},
		"use above allocation lends nothing": func(t *testing.T, e revocable.Estimator, _ float64) {
			assert.True(t, e.Estimate(using(now+step, 101)).IsEmpty())
			assert.True(t, e.Estimate(using(now+2*step, math.MaxFloat64)).IsEmpty())
		},
		"old times only lower the estimate": func(t *testing.T, e revocable.Estimator, usual float64) {
			assert.Equal(t, usual, lentCPUs(e, using(now, 1)))
			assert.Equal(t, usual, lentCPUs(e, using(now-day, 1)))
			assert.Equal(t, 5.0, lentCPUs(e, using(now-step, 95)))
			assert.InDelta(t, usual, lentCPUs(e, using(now+step, 20)), 0.5)
		},
		"a clock that is set back starts afresh": func(t *testing.T, e revocable.Estimator, usual float64) {
			assert.InDelta(t, usual-30, feed(e, -3*day, -day, 50), 1)
		},
	} {
		for rule, e := range forecasters() {
			t.Run(name+"/"+rule, func(t *testing.T) {
				usual := feed(e, 0, now, 20)
				require.GreaterOrEqual(t, usual, 70.0)
				test(t, e, usual)
			})
		}
	}
}

func TestAGapKeepsHistoryButWarmsUpAgain(t *testing.T) {
	for _, name := range []string{"predictive", "max"} {
		e := forecasters()[name]
		feed(e, 0, 6*time.Hour, 60)
		assert.Zero(t, feed(e, 9*time.Hour, 10*time.Hour-step, 10), name)
		assert.InDelta(t, 300, e.Estimate(using(10*time.Hour, 10)).Get("mem").Float64(), 50, name)
	}
}

func TestInvalidSettings(t *testing.T) {
	errorOf := func(_ *revocable.Forecaster, err error) error { return err }
	_, controller := revocable.NewPressureController(revocable.PressureConfig{Calm: -1})
	for message, err := range map[string]error{
		"Budget is 1,":     errorOf(revocable.NewPredictive(revocable.PredictiveConfig{Budget: 1})),
		"MinAge is -1ns":   errorOf(revocable.NewPredictive(revocable.PredictiveConfig{MinAge: -1})),
		"margin is NaN":    errorOf(revocable.NewSlack(math.NaN())),
		"window is 0s":     errorOf(revocable.NewWindowMax(0, 0)),
		"percentile is 0.": errorOf(revocable.NewPercentile(day, 0.99, 0)),
		"sigmas is -1":     errorOf(revocable.NewNSigma(day, -1, 0)),
		"days is 0":        errorOf(revocable.NewTimeOfDay(0, 0)),
		"Calm is -1ns":     controller,
	} {
		assert.ErrorIs(t, err, revocable.ErrInvalid)
		assert.ErrorContains(t, err, message)
	}
}

func TestStateIsBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, e := range forecasters() {
		now := time.Duration(0)
		for _, interval := range []time.Duration{time.Hour, time.Minute, time.Millisecond} {
			for range 2000 {
				now += interval
				e.Estimate(using(now, 100*random.Float64()))
			}
			assert.Less(t, len(must(e.MarshalBinary())), 34_000, name)
		}
	}
}

func TestNeverLendsWhatIsInUse(t *testing.T) {
	uses := rapid.OneOf(rapid.Float64Range(0, 120), rapid.Float64(), rapid.Just(math.NaN()))
	jumps := rapid.OneOf(rapid.Int64Range(-int64(step), int64(time.Hour)), rapid.Int64())
	rapid.Check(t, func(t *rapid.T) {
		all := forecasters()
		var now time.Duration
		for range 40 {
			now += time.Duration(jumps.Draw(t, "jump"))
			percent := uses.Draw(t, "use")
			idle := 0.0
			if percent >= 0 {
				idle = max(100-percent, 0)
			}
			for name, e := range all {
				require.LessOrEqual(t, lentCPUs(e, using(now, percent)), idle+1e-6, name)
			}
		}
		for _, e := range all {
			require.NoError(t, new(revocable.Forecaster).UnmarshalBinary(must(e.MarshalBinary())))
		}
	})
}

func BenchmarkEstimate(b *testing.B) {
	for _, name := range []string{"predictive", "slack", "max", "n-sigma", "time of day"} {
		b.Run(name, func(b *testing.B) {
			e, random := forecasters()[name], rand.New(rand.NewPCG(1, 1))
			feed(e, 0, 14*day, 20)
			s := using(14*day, 20)
			b.ReportAllocs()
			for b.Loop() {
				s.Time += step
				s.Allocations[0].Used = revocable.Usage{CPUs: 40 * random.Float64(), Mem: 1 + 400*random.Float64()}
				e.Estimate(s)
			}
		})
	}
}
