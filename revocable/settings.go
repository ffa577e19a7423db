package revocable

import (
	"cmp"
	"errors"
	"time"
)

// PredictiveConfig holds the settings of the default estimator. A zero field has its default.
type PredictiveConfig struct {
	// Budget is the fraction of samples after which firm cpu use may, within an
	// hour, rise into what was lent. The default is 0.01, the most 0.5.
	Budget float64
	// MemBudget is the same for memory, by default a tenth of Budget.
	MemBudget float64
	// MinAge is how long an allocation must have run, and its agent been
	// watched, before any of it is lent. The default is an hour.
	MinAge time.Duration
}

// NewPredictive returns the default estimator. From two weeks of an agent's
// history it works out how likely each peak is in the next hour, and takes the
// risks that lend the most. It counts its own violations, and widens or narrows
// its margin to stay within budget.
//
// Memory cannot be throttled, so besides having its own budget it is never
// predicted below its highest use in that history plus 5% of what is allocated.
func NewPredictive(config PredictiveConfig) (*Forecaster, error) {
	return newForecaster(config.settings())
}

func (c PredictiveConfig) settings() settings {
	budget := cmp.Or(c.Budget, 0.01)
	return settings{
		Rule:      predictiveRule,
		Budget:    budget,
		MemBudget: cmp.Or(c.MemBudget, budget/10),
		MinAge:    cmp.Or(c.MinAge, time.Hour),
	}
}

// NewSlack lends what is allocated minus what is used now, less a margin.
// Here and in the other constructors, margin is a fraction of what is allocated.
func NewSlack(margin float64) (*Forecaster, error) {
	return newForecaster(settings{Rule: slackRule, Margin: margin})
}

// NewWindowMax predicts the highest use within a window, plus a margin.
//
// Like the other rules with a window, it first watches for an hour, or for the
// window if that is shorter, and keeps only the highest of the samples that
// fall within the same 1,024th of the window.
func NewWindowMax(window time.Duration, margin float64) (*Forecaster, error) {
	return NewPercentile(window, 100, margin)
}

// NewPercentile predicts a percentile, from 1 to 100, of the use within a window, plus a margin.
func NewPercentile(window time.Duration, percentile, margin float64) (*Forecaster, error) {
	return newForecaster(settings{Rule: percentileRule, Window: window, Percentile: percentile, Margin: margin})
}

// NewNSigma predicts the mean use within a window, plus some standard deviations, plus a margin.
func NewNSigma(window time.Duration, sigmas, margin float64) (*Forecaster, error) {
	return newForecaster(settings{Rule: sigmaRule, Window: window, Sigmas: sigmas, Margin: margin})
}

// NewTimeOfDay predicts from the coming hour, give or take an hour, on each of
// the last days, of which there may be 1 to 28. It takes the second busiest day,
// so that one odd day is forgotten, or the last three hours if those were
// busier, and adds a margin. With fewer than three days it takes the busiest,
// and until it has seen this time of day it lends nothing.
func NewTimeOfDay(days int, margin float64) (*Forecaster, error) {
	return newForecaster(settings{Rule: timeOfDayRule, Days: int64(days), Margin: margin})
}

type rule uint8

const (
	noRule rule = iota
	predictiveRule
	slackRule
	percentileRule
	sigmaRule
	timeOfDayRule
)

// settings are those of any rule.
type settings struct {
	Rule                       rule
	Budget, MemBudget          float64
	Margin, Percentile, Sigmas float64
	MinAge, Window             time.Duration
	Days                       int64
}

func (s settings) validate() error {
	margin := check(within(s.Margin, 0, 1), "margin", s.Margin, "a fraction from 0 to 1")
	window := check(s.Window >= time.Second && s.Window <= 365*day, "window", s.Window, "a second to a year")
	switch s.Rule {
	case predictiveRule:
		const want = "a fraction above 0 and at most 0.5"
		return errors.Join(
			check(s.Budget > 0 && s.Budget <= 0.5, "Budget", s.Budget, want),
			check(s.MemBudget > 0 && s.MemBudget <= 0.5, "MemBudget", s.MemBudget, want),
			check(s.MinAge > 0, "MinAge", s.MinAge, "a positive duration"))
	case slackRule:
		return margin
	case percentileRule:
		return errors.Join(window, margin, check(within(s.Percentile, 1, 100), "percentile", s.Percentile, "1 to 100"))
	case sigmaRule:
		return errors.Join(window, margin, check(within(s.Sigmas, 0, 100), "sigmas", s.Sigmas, "0 to 100"))
	case timeOfDayRule:
		return errors.Join(margin, check(s.Days >= 1 && s.Days <= 28, "days", int(s.Days), "1 to 28"))
	}
	return check(false, "rule", int(s.Rule), "a known one")
}

// warmUp is how long an agent must be watched without a gap before it lends.
func (s settings) warmUp() time.Duration {
	switch s.Rule {
	case predictiveRule:
		return s.MinAge
	case timeOfDayRule:
		return time.Hour
	}
	return min(s.Window, time.Hour)
}

func (s settings) newModel(k kind) model {
	switch s.Rule {
	case slackRule:
		return slackModel{s.Margin}
	case percentileRule:
		return &percentileModel{series: windowSeries(s.Window), percentile: s.Percentile, margin: s.Margin}
	case sigmaRule:
		return &sigmaModel{series: windowSeries(s.Window), sigmas: s.Sigmas, margin: s.Margin}
	case timeOfDayRule:
		return newTimeOfDayModel(s.Days, s.Margin)
	}
	if k == mem {
		return memoryModel{newPredictiveModel(s.MemBudget)}
	}
	return newPredictiveModel(s.Budget)
}
