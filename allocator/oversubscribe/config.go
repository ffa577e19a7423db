package oversubscribe

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/revocable"
)

// Config holds a loop's callback and settings. A zero field has its default.
type Config struct {
	// OnCorrection is told what to do to a revocable allocation. After an eviction
	// the host ends the task and releases the allocation.
	OnCorrection func(Correction)

	// NewEstimator makes the estimator of one agent. If it is nil or returns nil, the agent
	// gets the default of [revocable.NewPredictive]. It and the estimators
	// run under the loop's lock, so they must not call the loop or change the allocator.
	NewEstimator func(allocator.AgentID) revocable.Estimator
	// NewController is the same for controllers, with the default of [revocable.NewPressureController].
	NewController func(allocator.AgentID) revocable.Controller

	// Damping is the fraction by which an estimate must exceed the revocable total before that
	// is raised. The total is never left above the estimate. The default is 0.1, the most 1.
	Damping float64
	// Silence is how long after its last sample an agent stops lending. The default is 15 minutes.
	Silence time.Duration
	// Repeat is the least time between two reports of one eviction. The default is five minutes.
	Repeat time.Duration
}

func (c Config) validate() error {
	var problems []error
	if !(c.Damping >= 0 && c.Damping <= 1) {
		problems = append(problems, fmt.Errorf("%w Config.Damping: %v is not a fraction from 0 to 1", allocator.ErrInvalid, c.Damping))
	}
	if c.Silence < 0 {
		problems = append(problems, fmt.Errorf("%w Config.Silence: %v is negative", allocator.ErrInvalid, c.Silence))
	}
	if c.Repeat < 0 {
		problems = append(problems, fmt.Errorf("%w Config.Repeat: %v is negative", allocator.ErrInvalid, c.Repeat))
	}
	return errors.Join(problems...)
}

func (c Config) withDefaults() Config {
	c.Damping = cmp.Or(c.Damping, 0.1)
	c.Silence = cmp.Or(c.Silence, 15*time.Minute)
	c.Repeat = cmp.Or(c.Repeat, 5*time.Minute)
	return c
}

func (c Config) estimatorFor(id allocator.AgentID) revocable.Estimator {
	if c.NewEstimator != nil {
		if estimator := c.NewEstimator(id); estimator != nil {
			return estimator
		}
	}
	return &revocable.Forecaster{}
}

func (c Config) controllerFor(id allocator.AgentID) revocable.Controller {
	if c.NewController != nil {
		if controller := c.NewController(id); controller != nil {
			return controller
		}
	}
	return &revocable.PressureController{}
}
