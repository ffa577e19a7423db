package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// Oversubscription samples the [Usage] of tasks, and lends what they leave unused to
// frameworks that take revocable resources. It is off unless it has an estimator.
type Oversubscription struct {
	// Estimator is "predictive", "slack", "max", "percentile" (the 99th), "n-sigma" (three),
	// "time-of-day" (over a week), "fixed", or "none", which only measures usage.
	Estimator string `yaml:"estimator"`
	// Budget and MinAge are those of [revocable.PredictiveConfig].
	Budget float64       `yaml:"budget"`
	MinAge time.Duration `yaml:"min_age"`
	// Margin is the fraction of what is allocated that the other forecasts keep back.
	Margin float64 `yaml:"margin"`
	// Window is how far max, percentile and n-sigma look back. Zero means a day.
	Window time.Duration `yaml:"window"`
	// Amount is what the fixed estimator lends on each agent.
	Amount resources.Quantities `yaml:"amount"`
	// Controller is "pressure", the default, "load", which evicts when load exceeds the agent's cpus, or "none".
	Controller string `yaml:"controller"`
	// Every is the time between samples. Zero means five minutes.
	Every time.Duration `yaml:"every"`

	// NewEstimator and NewController, if set, make those of one agent, in place of the named ones.
	NewEstimator  func() revocable.Estimator
	NewController func() revocable.Controller
}

func (o Oversubscription) isOn() bool { return o.Estimator != "" || o.NewEstimator != nil }

func (o Oversubscription) period() time.Duration { return cmp.Or(o.Every, 5*time.Minute) }

func (o Oversubscription) estimator() (revocable.Estimator, error) {
	if o.NewEstimator != nil {
		return o.NewEstimator(), nil
	}
	switch window := cmp.Or(o.Window, day); o.Estimator {
	case "predictive":
		return revocable.NewPredictive(revocable.PredictiveConfig{Budget: o.Budget, MinAge: o.MinAge})
	case "slack":
		return revocable.NewSlack(o.Margin)
	case "max":
		return revocable.NewWindowMax(window, o.Margin)
	case "percentile":
		return revocable.NewPercentile(window, 99, o.Margin)
	case "n-sigma":
		return revocable.NewNSigma(window, 3, o.Margin)
	case "time-of-day":
		return revocable.NewTimeOfDay(7, o.Margin)
	case "fixed":
		return revocable.Fixed{Amount: o.Amount}, nil
	case "none":
		return revocable.None{}, nil
	}
	return nil, fmt.Errorf("the estimator is %s, want predictive, slack, max, percentile, n-sigma, time-of-day, fixed or none", input.Quote(o.Estimator))
}

func (o Oversubscription) controller(cpus float64) (revocable.Controller, error) {
	if o.NewController != nil {
		return o.NewController(), nil
	}
	switch o.Controller {
	case "", "pressure":
		return revocable.NewPressureController(revocable.PressureConfig{})
	case "load":
		return revocable.LoadController{Load5: cpus}, nil
	case "none":
		return revocable.None{}, nil
	}
	return nil, fmt.Errorf("the controller is %s, want pressure, load or none", input.Quote(o.Controller))
}

func (c *checker) oversubscription(path string, o Oversubscription) {
	if !o.isOn() {
		unused := o.Controller == "" && o.NewController == nil && o.Amount.IsEmpty() &&
			o.Budget == 0 && o.Margin == 0 && o.MinAge == 0 && o.Window == 0 && o.Every == 0
		c.require(path, unused, "it names no estimator")
		return
	}
	_, err := o.estimator()
	c.field(path+".estimator", err)
	_, err = o.controller(1)
	c.field(path+".controller", err)
	c.require(path+".amount", (o.Estimator == "fixed") != o.Amount.IsEmpty(), "an amount goes with the fixed estimator, and with no other")
	c.period(path+".every", o.Every, time.Second)
	c.needsDuration(path, true)
}
