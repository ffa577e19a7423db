package trace

import (
	"errors"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// Settings gives an [allocator.Config] a JSON form, for use in other files: an object
// with the settings of a trace's configure line. Callbacks and policy functions are no part of it.
type Settings allocator.Config

// MarshalJSON writes the settings that differ from those of the zero Config.
func (s Settings) MarshalJSON() ([]byte, error) {
	return writeLine(&coder{}, func(o *object) string {
		settingsFields(o, (*allocator.Config)(&s), resources.Minimum{})
		return "settings"
	})
}

// UnmarshalJSON sets the settings that data names and keeps the rest, so it can
// amend a preset such as [allocator.Advised]. An unknown field is an error, and changes nothing.
func (s *Settings) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	config := allocator.Config(*s)
	err := readLine(&coder{}, data, func(o *object) string {
		settingsFields(o, &config, config.Minimum)
		return "settings"
	})
	if err == nil {
		*s = Settings(config)
	}
	return err
}

// settingsFields codes all plain data of a Config. Unsaid is the minimum that needs no field.
func settingsFields(o *object, c *allocator.Config, unsaid resources.Minimum) {
	enumField(o, "agent_order", &c.AgentOrder)
	field(o, "seed", &c.Seed, unsigned)
	field(o, "interval_seconds", &c.Interval, seconds)
	field(o, "cycle_gap_seconds", &c.CycleGap, seconds)
	field(o, "offer_timeout_seconds", &c.OfferTimeout, seconds)
	minimumFields(o, &c.Minimum, unsaid)
	field(o, "fairness_exclude", &c.FairnessExclude, logged(words, slices.Values))
	field(o, "reserve_gpu_agents", &c.ReserveGPUAgents, boolean)
	field(o, "domain", &c.Domain, location)
	field(o, "max_grant", &c.MaxGrant, limits)
	field(o, "cut_ranges", &c.CutRanges, boolean)
	field(o, "take_turns", &c.TakeTurns, boolean)
	field(o, "hold_timeout_seconds", &c.HoldTimeout, seconds)
	field(o, "no_holds", &c.NoHolds, boolean)
	enumField(o, "queue_order", &c.QueueOrder)
	field(o, "priority_scopes", &c.PriorityScopes, words)
	field(o, "preempt_for_guarantee", &c.PreemptForGuarantee, boolean)
	field(o, "preempt_for_fair_share", &c.PreemptForFairShare, boolean)
	field(o, "preempt_for_priority", &c.PreemptForPriority, boolean)
	field(o, "preempt_after_seconds", &c.PreemptAfter, seconds)
	field(o, "min_run_time_seconds", &c.MinRunTime, seconds)
	field(o, "half_life_seconds", &c.HalfLife, seconds)
	enumField(o, "fairness", &c.Fairness)
	field(o, "count_idle_reservations", &c.CountIdleReservations, boolean)
	field(o, "separate_revocable", &c.SeparateRevocable, boolean)
	field(o, "lend_idle", &c.LendIdle, boolean)
	field(o, "loans_within_limits", &c.LoansWithinLimits, boolean)
	field(o, "strict_reservations", &c.StrictReservations, boolean)
	field(o, "strict_operations", &c.StrictOperations, boolean)
}

// enumField codes a setting by its name. The empty name is the zero value.
func enumField[T ~uint8](o *object, name string, value *T) {
	byName := marshaled[T]()
	field(o, name, value, form[T]{
		read: func(c *coder, text []byte) (T, error) {
			if string(text) == `""` {
				return 0, nil
			}
			return byName.read(c, text)
		},
		write: func(c *coder, value T) ([]byte, error) {
			if value == 0 {
				return quote("")
			}
			text, err := byName.write(c, value)
			if err == nil {
				_, err = byName.read(c, text)
			}
			return text, err
		},
	})
}

func minimumFields(o *object, m *resources.Minimum, unsaid resources.Minimum) {
	var given *resources.Minimum
	var useDefault bool
	if !o.reading && !m.Equal(unsaid) {
		if useDefault = m.IsDefault(); !useDefault {
			given = m
		}
	}
	optional(o, "min_offer", &given, minimum)
	field(o, "default_min_offer", &useDefault, boolean)
	switch {
	case useDefault && given != nil && len(given.Alternatives()) > 0:
		o.fail(errors.New(`fields "min_offer" and "default_min_offer" contradict each other`))
	case useDefault:
		*m = resources.Minimum{}
	case given != nil:
		*m = *given
	default:
		*m = unsaid
	}
}
