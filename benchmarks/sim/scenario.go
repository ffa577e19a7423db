package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Scenario is a cluster, its workload and the allocator's settings. The tags give the names in a scenario file.
type Scenario struct {
	Name string `yaml:"name"`
	// Seed decides every random choice, the allocator's too unless Settings has a seed of its own.
	Seed uint64 `yaml:"seed"`
	// Duration ends the run. Zero lets it go on until nothing more happens, which
	// rules out what could go on for ever: random failures, oversubscription and reclaims.
	Duration time.Duration `yaml:"duration"`
	// Settings may have policy functions and an Observer. The simulator sets the other callbacks.
	Settings         allocator.Config `yaml:"settings"`
	Oversubscription Oversubscription `yaml:"oversubscription"`

	Agents     []Agents    `yaml:"agents"`
	Roles      []Role      `yaml:"roles"`
	Frameworks []Framework `yaml:"frameworks"`
	Bookings   []Booking   `yaml:"bookings"`

	// Variants are what [Compare] runs.
	Variants []Variant `yaml:"compare"`

	// Origin is what the clock of a table or log shows when the run starts.
	Origin time.Duration
	// NoWait drops a task that does not fit in the cycle after it arrives. So that nothing is held or
	// evicted for one, it overrides NoHolds, LendIdle and preemption in Settings, and each framework's ReclaimAfter.
	NoWait bool
	// Warnings are what a reader has to say of its file. They come first in [Result.Warnings].
	Warnings []string
}

// Agents is a group of like agents.
type Agents struct {
	// Name is the id of a single agent. Several get a number after it, as in "gpu-07".
	Name string `yaml:"name"`
	// Count is 1 if zero.
	Count     int                 `yaml:"count"`
	Resources resources.Resources `yaml:"resources"`
	// Devices are whole ones on top of Resources, by name and model, as in "gpus[A100]:8". Their ids count from zero.
	Devices    resources.Quantities `yaml:"devices"`
	Attributes domain.Attributes    `yaml:"attributes"`
	Domain     domain.Domain        `yaml:"domain"`
	// FailAfter, if set, is how long each agent stays up, and RepairTime how long it then stays down.
	// With no RepairTime it never comes back.
	FailAfter  Span `yaml:"fail_after"`
	RepairTime Span `yaml:"repair_time"`
	// Outages take the whole group down together.
	Outages []Outage `yaml:"outages"`
	// Windows may not overlap on any agent.
	Windows []Window `yaml:"windows"`

	// Hostname is each agent's id if empty.
	Hostname string
	// Providers are those of [allocator.Agent].
	Providers map[string]domain.Domain
	// Inactive agents keep what runs on them, and take no more.
	Inactive bool `yaml:"inactive"`
}

// Outage is a time in which agents are down.
type Outage struct {
	At time.Duration `yaml:"at"`
	// For is zero if they never come back.
	For time.Duration `yaml:"for"`
	// Drain is how long before At their drain begins. With none, they fail without warning.
	Drain time.Duration `yaml:"drain"`
	// Notice is how long before At the allocator is given it as a maintenance window. With none, it is not told.
	Notice time.Duration `yaml:"notice"`
}

// Role gives a role a weight or a quota. Other roles need no declaring.
type Role struct {
	Name string `yaml:"name"`
	// Weight is 1 if zero.
	Weight     float64              `yaml:"weight"`
	Guarantees resources.Quantities `yaml:"guarantees"`
	Limits     resources.Limits     `yaml:"limits"`
	// Lends bounds how much of its idle guarantees is lent.
	Lends resources.Limits `yaml:"lends"`
}

// Mode is the way in which a framework gets resources.
type Mode string

const (
	// ByOffers fills offers with waiting tasks, oldest first, and declines the rest. It
	// suppresses offers while nothing waits, and revives them when a new kind of task does.
	ByOffers Mode = "offers"
	// ByRequests hands each task or gang to a queue of package jobs, which launches it where the allocator says.
	ByRequests Mode = "requests"
	// ByClaims takes a view of the cluster, and claims the first agent, by id, that fits each task.
	ByClaims Mode = "claims"
)

// Framework is a scheduler and its tasks.
type Framework struct {
	Name string `yaml:"name"`
	// Role is Name if empty.
	Role string `yaml:"role"`
	// Mode is [ByOffers] if empty.
	Mode Mode `yaml:"mode"`
	// ThinkTime passes between an offer and its answer, or a view and its claims.
	ThinkTime Span `yaml:"think_time"`
	// RefuseFor is how long it refuses what it leaves of an offer, or waits
	// before it looks again for something to claim. Zero means five seconds.
	RefuseFor time.Duration `yaml:"refuse_for"`
	// NeverSuppress makes it take offers, and decline them, even when nothing waits.
	NeverSuppress bool `yaml:"never_suppress"`
	// TasksPerOffer, if above zero, is the most tasks that it launches on one offer.
	TasksPerOffer int `yaml:"tasks_per_offer"`
	// Revocable lets its tasks run on revocable resources.
	Revocable bool `yaml:"revocable"`
	// ReclaimAfter, if above zero, makes it ask the allocator to evict others for a task that has waited so long.
	ReclaimAfter time.Duration `yaml:"reclaim_after"`
	Tasks        []Tasks       `yaml:"tasks"`

	// NewScheduler, if set, makes a scheduler of your own for each run. It takes the place
	// of Mode, ThinkTime, RefuseFor, NeverSuppress and TasksPerOffer.
	NewScheduler func(Host) (Scheduler, error)
	// KeepIDs has your own scheduler get an evicted job again under the same id, by which the allocator knows its age
	// and keeps room for it if it was moved. Scripted frameworks always do that.
	KeepIDs bool
	// Status is set for a framework of a live cluster. It keeps those capabilities, minimums, grants and constraints, and stays inactive if it was.
	Status *allocator.FrameworkStatus
}

// Tasks is a stream of like tasks. One that is evicted or loses its agent waits again, and starts over
// or from its last checkpoint.
type Tasks struct {
	// Name is that of a pod or job in its table or log. It is what [Options.Placements] calls it.
	Name string
	// Needs is what each task takes. For ranges and sets it gives a count.
	Needs resources.Quantities `yaml:"needs"`
	// Models and Exact are those of [allocator.Request]. Where no agent has devices, Models go by the attribute "model".
	Models []string            `yaml:"models"`
	Exact  resources.Resources `yaml:"exact"`
	// Count is the number of tasks, 1 if zero. Those due after the scenario's Duration never arrive.
	Count int `yaml:"count"`
	// Start is when the first arrives, and Every the time between arrivals. With no Every, all come at Start.
	Start time.Duration `yaml:"start"`
	Every Span          `yaml:"every"`
	// Batch is how many arrive together, 1 if zero.
	Batch int `yaml:"batch"`
	// Gang makes each batch start, end and be evicted as one.
	Gang bool `yaml:"gang"`
	// MinCount, if above zero, makes a gang elastic under [ByRequests]: it runs with that many tasks or more, and
	// slows in proportion to those that it lacks. All its tasks count as placed when it starts.
	MinCount int `yaml:"min_count"`
	// Parts make each job a gang of unlike tasks, which needs [ByRequests]. Count and Batch then count whole gangs,
	// and Needs, Models, Exact, Gang and MinCount must be empty.
	Parts []Part `yaml:"parts"`
	// ReplaceWithin, under [ByRequests], is that of [allocator.Request]. A gang that has lost a
	// task that it needs keeps its progress, and makes none until that is replaced.
	ReplaceWithin time.Duration `yaml:"replace_within"`
	// RunTime is how long each runs. If it is not set they never end.
	RunTime     Span               `yaml:"run_time"`
	Constraints domain.Constraints `yaml:"constraints"`
	// Rules, Set and MaxAway are those of [allocator.Request], and only requests obey the Rules. If
	// Set is empty, single tasks form a set with the rest of their stream, and each gang is its own.
	Rules   []domain.Rule `yaml:"rules"`
	Set     string        `yaml:"set"`
	MaxAway int           `yaml:"max_away"`
	// ReadyAfter, if set, is how long each task takes from its launch until it is reported ready.
	// See [allocator.Request.AwaitsReady]. It is drawn once for each job.
	ReadyAfter Span `yaml:"ready_after"`
	// Booking names one of the scenario's, for [ByRequests] or a [Scheduler]. Jobs that arrive
	// when that has been refused or cancelled, or is over, wait as any others.
	Booking string `yaml:"booking"`
	// Priority decides what is evicted first: the lowest.
	Priority int `yaml:"priority"`
	// QueuePriority decides which task of a framework, or of a priority scope, is placed first: the highest.
	// It is the Priority too, if that is zero.
	QueuePriority int   `yaml:"queue_priority"`
	Usage         Usage `yaml:"usage"`
	// Protected keeps a task on firm resources from being evicted for another.
	Protected bool `yaml:"protected"`
	// Guaranteed is [allocator.Request.Protected]: the task is Protected and FirmOnly,
	// and if it is requested it starts only within its role's guarantee.
	Guaranteed bool `yaml:"guaranteed"`
	// TimeLimit, if above zero, is all that the allocator is told of the run time. A task that overruns it is stopped for good.
	TimeLimit time.Duration `yaml:"time_limit"`
	// Kind tells the allocator which of a framework's tasks may be expected to run for a like time. For a log it is the user.
	Kind string `yaml:"kind"`
	// Checkpoint, if above zero, is how much progress a job makes between two saves. After an eviction it resumes from
	// the last. Restart is how long each launch but its first runs before it makes progress.
	// The allocator is told of them as [allocator.Request.SaveEvery] and RestartCost.
	Checkpoint time.Duration `yaml:"checkpoint"`
	Restart    time.Duration `yaml:"restart"`
	// FirmOnly keeps them off revocable resources, though their framework takes such.
	FirmOnly bool `yaml:"firm_only"`
	// Running gives the Agent, Resources, Recallable and any Borrowed and Part of each task, for a single task or gang
	// that already runs when the run starts. Such tasks count as placed, and have no wait.
	Running []allocator.Allocation

	// pods is nil unless the tasks are a dump's pods.
	pods *podFacts
}

// Usage is how much of what it holds a task uses, in fractions from 0 to 1. It matters only under [Oversubscription].
type Usage struct {
	// CPUs and Mem are the mean use. Zero means 1.
	CPUs float64 `yaml:"cpus"`
	Mem  float64 `yaml:"mem"`
	// Daily is how far cpu use falls below its mean at midnight, when a run starts, and rises above it at noon.
	Daily float64 `yaml:"daily"`
	// Noise is how far each sample of cpu use may stray, either way.
	Noise float64 `yaml:"noise"`
}

// Variant is one run of a comparison. What it leaves unset is as in the scenario.
type Variant struct {
	Name string `yaml:"name"`
	// Settings replace the scenario's as a whole, but for its Domain if they have none.
	Settings *allocator.Config `yaml:"settings"`
	// Mode replaces that of every scripted framework.
	Mode             Mode              `yaml:"mode"`
	Oversubscription *Oversubscription `yaml:"oversubscription"`
	// Roles amend the scenario's. The pointer keeps variants comparable.
	Roles *[]RoleChange `yaml:"roles"`
}

// With returns the scenario as a variant changes it.
func (s Scenario) With(v Variant) Scenario {
	if v.Settings != nil {
		where := cmp.Or(v.Settings.Domain, s.Settings.Domain)
		s.Settings = *v.Settings
		s.Settings.Domain = where
	}
	if v.Roles != nil {
		s.Roles = amendRoles(s.Roles, *v.Roles)
	}
	if v.Oversubscription != nil {
		s.Oversubscription = *v.Oversubscription
	}
	if v.Mode != "" {
		s.Frameworks = slices.Clone(s.Frameworks)
		for i := range s.Frameworks {
			s.Frameworks[i].Mode = v.Mode
		}
	}
	return s
}

// AtOnce returns the scenario with all tasks submitted at the start, in the order
// of their streams' starts, and none of them ending. Bookings are made at the start too.
func (s Scenario) AtOnce() Scenario {
	s = s.NeverEnding()
	s.Bookings = slices.Clone(s.Bookings)
	for i := range s.Bookings {
		s.Bookings[i].MadeAt = 0
	}
	for _, f := range s.Frameworks {
		slices.SortStableFunc(f.Tasks, func(a, b Tasks) int { return cmp.Compare(a.Start, b.Start) })
		for i := range f.Tasks {
			f.Tasks[i].Start, f.Tasks[i].Every = 0, Span{}
		}
	}
	return s
}

// NeverEnding returns the scenario with tasks that arrive as before, but do not end.
// Pods that have ended or are being deleted are left out.
func (s Scenario) NeverEnding() Scenario {
	return s.withoutPastPods().withEachStream(func(t *Tasks) { t.RunTime = Span{} })
}

func (f Framework) role() string { return cmp.Or(f.Role, f.Name) }

// ids returns the ids of the group's agents, padded so that they sort by number.
func (a Agents) ids() []allocator.AgentID {
	if a.Count <= 1 {
		return []allocator.AgentID{allocator.AgentID(a.Name)}
	}
	ids, digits := make([]allocator.AgentID, a.Count), len(strconv.Itoa(a.Count))
	for i := range ids {
		ids[i] = allocator.AgentID(fmt.Sprintf("%s-%0*d", a.Name, digits, i+1))
	}
	return ids
}

// withEachStream changes copies, so that the caller's scenario stays as it is.
func (s Scenario) withEachStream(change func(*Tasks)) Scenario {
	s.Frameworks = slices.Clone(s.Frameworks)
	for i := range s.Frameworks {
		streams := slices.Clone(s.Frameworks[i].Tasks)
		for j := range streams {
			change(&streams[j])
		}
		s.Frameworks[i].Tasks = streams
	}
	return s
}
