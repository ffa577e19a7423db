package revocable

import (
	"fmt"

	"github.com/allot/allot/resources"
)

// Controller keeps the revocable work on one agent out of the way of its firm work.
type Controller interface {
	// Correct takes the agent's next sample and returns what the host should now
	// do. A throttle stands until another correction names the same allocation.
	Correct(Sample) []Correction
}

// Correction is something to do to one revocable allocation.
type Correction struct {
	// Allocation is an [Allocation.ID].
	Allocation string
	Action     Action
	// CPUs is the limit of a [Throttle], always above zero.
	CPUs   resources.Scalar
	Reason Reason
}

// String reads like "throttle batch-1 to 1.5 cpus: cpu pressure".
func (c Correction) String() string {
	if c.Action == Throttle {
		return fmt.Sprintf("%s %s to %v cpus: %s", c.Action, c.Allocation, c.CPUs, c.Reason)
	}
	return fmt.Sprintf("%s %s: %s", c.Action, c.Allocation, c.Reason)
}

// Action is the kind of a [Correction].
type Action string

const (
	// Throttle limits an allocation to [Correction.CPUs], in place of any earlier limit.
	Throttle Action = "throttle"
	// Unthrottle lifts the limit.
	Unthrottle Action = "unthrottle"
	// Evict ends an allocation.
	Evict Action = "evict"
)

// Reason says why a [Correction] is made. Other controllers may add their own.
type Reason string

// The reasons that this package's controllers give.
const (
	CPUPressure    Reason = "cpu pressure"
	MemoryPressure Reason = "memory pressure"
	PressureEased  Reason = "pressure eased"
	HighLoad       Reason = "high load"
)

// LoadController evicts all revocable work when a load average is above its
// threshold, as the controller that Mesos ships does. It spares protected work,
// and groups that hold any protected or firm work.
type LoadController struct {
	// Load5 and Load15 are the thresholds. One that is not above zero is off.
	Load5, Load15 float64
}

// Correct has no memory: it names the same work for as long as the load stays high. An unknown load is not high.
func (l LoadController) Correct(s Sample) []Correction {
	if !exceeds(s.Load5, l.Load5) && !exceeds(s.Load15, l.Load15) {
		return nil
	}
	return evictions(evictable(s.Allocations), HighLoad)
}

func exceeds(load, threshold float64) bool {
	return threshold > 0 && load > threshold && load <= maxAmount
}
