package sim

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim/internal/strict"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

// ErrInvalid matches every error for a scenario, a table or settings that cannot be read or run.
// It is the same value as [allocator.ErrInvalid].
var ErrInvalid = allocator.ErrInvalid

// These bound the memory that a few lines of a scenario can ask for.
const (
	maxAgents   = 200_000
	maxTasks    = 5_000_000
	maxGang     = 100_000
	maxOutages  = 1_000_000
	maxWindows  = 1_000_000
	maxBookings = 2_000
)

// checker keeps the first problem of a scenario, with the path of its field.
type checker struct {
	scenario                *Scenario
	problem                 *strict.Error
	tasks, outages, devices int
	windowCount             int
	// total is what all agents have.
	total     resources.Quantities
	agentIDs  map[string]bool
	bookingOf map[string]Booking
}

func (c *checker) field(path string, err error) {
	if err != nil && c.problem == nil {
		c.problem = &strict.Error{Path: path, Err: err}
	}
}

func (c *checker) require(path string, ok bool, format string, args ...any) {
	if !ok {
		c.field(path, fmt.Errorf(format, args...))
	}
}

// check accepts a scenario with no agents or frameworks, as tables may supply those.
func (s Scenario) check() error {
	c := checker{scenario: &s}
	if s.Name != "" {
		c.field("name", checkName(s.Name))
	}
	c.field("duration", checkDuration(s.Duration))
	c.require("origin", s.Origin <= maxOrigin, "the input's clock starts after the year 2212")
	c.settings("settings", s.Settings)
	c.oversubscription("oversubscription", s.Oversubscription)
	c.agents()
	c.roles()
	c.bookings()
	c.frameworks()
	c.variants()
	if c.problem != nil {
		return invalidError{c.problem}
	}
	return nil
}

// invalidError matches ErrInvalid, and reads as its cause does.
type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{ErrInvalid, e.error} }

func (s Scenario) checkRunnable() error {
	if len(s.Agents) == 0 {
		return fmt.Errorf("%w scenario: it has no agents", ErrInvalid)
	}
	return s.check()
}

func checkName(name string) error {
	switch {
	case input.Trim(name) == "":
		return errors.New("the name is missing")
	case len(name) > resources.MaxNameLength-len("-200000"):
		return fmt.Errorf("the name %s is too long", input.Quote(name))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the name %s is not plain text", input.Quote(name))
	}
	return nil
}

func (c *checker) unique(path, name string, seen map[string]bool) {
	c.field(path, checkName(name))
	c.require(path, !seen[name], "the name %s is used twice", input.Quote(name))
	seen[name] = true
}

func (c *checker) needsDuration(path string, used bool) {
	c.require(path, !used || c.scenario.Duration > 0, "this could go on for ever, so the scenario needs a duration")
}

// period checks the time between repeats of something. A tiny one would all but stop the clock.
func (c *checker) period(path string, d, least time.Duration) {
	c.field(path, checkDuration(d))
	c.require(path, d == 0 || d >= least, "%v is less than %v", d, least)
}

func (c *checker) settings(path string, config allocator.Config) {
	_, err := allocator.New(config)
	c.field(path, err)
	for _, d := range []time.Duration{config.Interval, config.CycleGap, config.OfferTimeout, config.HoldTimeout, config.PreemptAfter, config.MinRunTime} {
		c.field(path, checkDuration(d))
	}
}

func (c *checker) mode(path string, mode Mode) {
	known := mode == "" || mode == ByOffers || mode == ByRequests || mode == ByClaims
	c.require(path, known, "the mode is %s, want offers, requests or claims", input.Quote(string(mode)))
}

func (c *checker) agents() {
	seen := map[string]bool{}
	c.agentIDs = seen
	for i, group := range c.scenario.Agents {
		at := fmt.Sprintf("agents[%d].", i)
		c.field(at+"name", checkName(group.Name))
		c.require(at+"count", group.Count >= 0 && max(group.Count, 1) <= maxAgents-len(seen), "%d is negative, or makes more than %d agents", group.Count, maxAgents)
		_, err := group.devices()
		c.field(at+"devices", err)
		total := group.total()
		c.require(at+"resources", !total.Firm().Quantities().IsEmpty(), "an agent needs some scalar resources, such as \"cpus:8;mem:32G\"")
		c.field(at+"domain", group.Domain.Validate())
		c.field(at+"fail_after", group.FailAfter.check())
		c.require(at+"fail_after", !group.FailAfter.isSet() || max(group.FailAfter.low, group.FailAfter.high) >= time.Second, "agents must stay up for a second or more")
		c.needsDuration(at+"fail_after", group.FailAfter.isSet())
		c.field(at+"repair_time", group.RepairTime.check())
		c.require(at+"repair_time", !group.RepairTime.isSet() || group.FailAfter.isSet(), "there is no fail_after for it to follow")
		for j, outage := range group.Outages {
			c.field(fmt.Sprintf("%soutages[%d].at", at, j), checkDuration(outage.At))
			c.field(fmt.Sprintf("%soutages[%d].for", at, j), checkDuration(outage.For))
			c.field(fmt.Sprintf("%soutages[%d].drain", at, j), checkDuration(outage.Drain))
			c.field(fmt.Sprintf("%soutages[%d].notice", at, j), checkDuration(outage.Notice))
		}
		c.windows(at, group)
		if c.problem != nil {
			return
		}
		c.devices += max(group.Count, 1) * countDevices(total)
		c.require(at+"devices", c.devices <= maxDevices, "agents have more than %d devices in all", maxDevices)
		c.total = c.total.Add(total.Counts().Times(max(group.Count, 1)))
		c.outages += max(group.Count, 1) * len(group.Outages)
		c.require(at+"outages", c.outages <= maxOutages, "agents have more than %d outages in all", maxOutages)
		for _, id := range group.ids() {
			c.require(at+"name", !seen[string(id)], "two agents are named %q", id)
			seen[string(id)] = true
		}
	}
}

func (c *checker) roles() {
	seen := map[string]bool{}
	for i, role := range c.scenario.Roles {
		at := fmt.Sprintf("roles[%d].", i)
		c.unique(at+"name", role.Name, seen)
		c.field(at+"name", resources.ValidateRole(role.Name))
		c.require(at+"weight", role.Weight == 0 || role.Weight >= 1e-6 && role.Weight <= 1e6, "%v is not from 0.000001 to 1000000", role.Weight)
		c.field(at+"guarantees", role.quota().Validate())
		c.guarantees(at+"guarantees", role.Guarantees)
	}
	// An empty allocator judges the tree as a whole.
	empty, err := allocator.New(allocator.Config{})
	if err == nil {
		err = empty.Apply(allocator.SetQuota{Quotas: c.scenario.quotas(), Force: true})
	}
	c.field("roles", err)
}

func (s Scenario) checkRoles() error {
	c := checker{scenario: &s}
	c.roles()
	if c.problem != nil {
		return c.problem.Err
	}
	return nil
}

// guarantees refuses a guarantee of what no agent has. The allocator would too, but without a hint.
func (c *checker) guarantees(path string, guarantees resources.Quantities) {
	if guarantees.IsEmpty() || len(c.scenario.Agents) == 0 {
		return
	}
	all := c.scenario.largest()
	for name := range guarantees.All() {
		c.require(path, all.Get(name) > 0, "it names %s", unknownName(name, all))
	}
}

func (c *checker) frameworks() {
	seen := map[string]bool{}
	for i, f := range c.scenario.Frameworks {
		at := fmt.Sprintf("frameworks[%d].", i)
		c.unique(at+"name", f.Name, seen)
		c.field(at+"role", resources.ValidateRole(f.role()))
		c.mode(at+"mode", f.Mode)
		c.field(at+"think_time", f.ThinkTime.check())
		c.period(at+"refuse_for", f.RefuseFor, time.Millisecond)
		c.require(at+"tasks_per_offer", f.TasksPerOffer >= 0, "%d is negative", f.TasksPerOffer)
		c.period(at+"reclaim_after", f.ReclaimAfter, time.Second)
		c.needsDuration(at+"reclaim_after", f.ReclaimAfter > 0)
		c.require(at+"name", f.NewScheduler == nil || !c.scenario.NoWait, "NoWait cannot take a task back from a scheduler of your own")
		for j, tasks := range f.Tasks {
			at := fmt.Sprintf("%stasks[%d].", at, j)
			c.stream(at, tasks)
			c.bookingOfStream(at, f.role(), tasks)
		}
		c.modeOfParts(at+"mode", f)
	}
}

func (c *checker) stream(at string, t Tasks) {
	c.parts(at, &t)
	if c.problem != nil {
		return
	}
	if t.Name != "" {
		c.field(at+"name", checkName(t.Name))
	}
	weight := c.weight(&t)
	c.require(at+"count", t.Count >= 0 && t.Count <= math.MaxInt32 && weight <= maxTasks-c.tasks, "%d is negative, or makes more than %d tasks", t.Count, maxTasks)
	c.tasks += weight
	c.require(at+"batch", t.Batch >= 0 && t.Batch <= max(t.Count, 1), "%d is negative, or above the count of tasks", t.Batch)
	c.require(at+"gang", !t.Gang || t.Batch >= 1 && t.Batch <= maxGang, "a gang needs a batch, its size, from 1 to %d", maxGang)
	c.require(at+"min_count", t.MinCount == 0 || t.Gang && t.MinCount > 0 && t.MinCount <= t.Batch, "it needs a gang, and must be from 1 to the batch")
	c.field(at+"replace_within", checkDuration(t.ReplaceWithin))
	c.require(at+"replace_within", t.ReplaceWithin == 0 || t.isGang(), "it needs a gang")
	c.rules(at, t.Rules)
	if t.Set != "" {
		c.field(at+"set", checkName(t.Set))
	}
	c.require(at+"max_away", t.MaxAway >= 0, "%d is negative", t.MaxAway)
	c.field(at+"ready_after", t.ReadyAfter.check())
	if t.Kind != "" {
		c.field(at+"kind", checkName(t.Kind))
	}
	c.field(at+"start", checkDuration(t.Start))
	c.field(at+"every", t.Every.check())
	c.field(at+"run_time", t.RunTime.check())
	c.field(at+"time_limit", checkDuration(t.TimeLimit))
	c.field(at+"checkpoint", checkDuration(t.Checkpoint))
	c.field(at+"restart", checkDuration(t.Restart))
	if t.ranAtStart() {
		isOneJob := t.jobs() == 1 && t.runsWhole()
		c.require(at+"running", isOneJob && t.Start == 0, "it needs one entry for each task of a single task or gang, and no start")
	}
	for _, a := range t.Running {
		c.require(at+"running", c.agentIDs[string(a.Agent)], "there is no agent %s", input.Quote(string(a.Agent)))
	}
	for _, fraction := range []float64{t.Usage.CPUs, t.Usage.Mem, t.Usage.Daily, t.Usage.Noise} {
		c.require(at+"usage", fraction >= 0 && fraction <= 1, "%v is not a fraction from 0 to 1", fraction)
	}
}

// weight is what a stream counts toward maxTasks. A gang's tasks take memory only while they
// run, so it counts as one where the size of the cluster bounds those, as for the jobs of a log.
func (c *checker) weight(t *Tasks) int {
	if len(t.Parts) > 0 {
		return min(t.jobs(), maxTasks+1) * t.shapes().size()
	}
	if !boundsTasksOf(c.total, t) {
		return max(t.Count, 1)
	}
	return t.jobs()
}

func (c *checker) variants() {
	seen := map[string]bool{}
	for i, v := range c.scenario.Variants {
		at := fmt.Sprintf("compare[%d].", i)
		c.unique(at+"name", v.Name, seen)
		c.mode(at+"mode", v.Mode)
		for _, f := range c.scenario.With(Variant{Mode: v.Mode}).Frameworks {
			c.modeOfParts(at+"mode", f)
		}
		if v.Settings != nil {
			c.settings(at+"settings", *v.Settings)
		}
		if v.Roles != nil {
			c.field(at+"roles", c.scenario.With(v).checkRoles())
		}
		if v.Oversubscription != nil {
			c.oversubscription(at+"oversubscription", *v.Oversubscription)
		}
	}
}
