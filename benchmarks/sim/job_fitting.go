package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// WithJobs returns the scenario with a table's jobs added. Each team is a role that is guaranteed its GPUs, with one
// framework that works [ByRequests] and may borrow. The first submission is the start of the run.
//
// Add any agents first. With none, the machine is the teams' GPUs in nodes of eight.
// A job with more GPUs than the largest node is a gang of whole nodes.
func (s Scenario) WithJobs(jobs JobTable, teams TeamTable) (Scenario, error) {
	fitter := jobFitter{origin: jobs.origin, gpusOnly: len(s.Agents) == 0}
	if fitter.gpusOnly {
		s.Agents = teams.nodes(slices.ContainsFunc(jobs.rows, jobRow.sharesAGPU))
	}
	if err := s.checkRoomFor(teams); err != nil {
		return Scenario{}, err
	}
	fitter.largest = s.largest()
	frameworks := byRequests(fitter.tasksByTeam(jobs, teams))
	for i := range frameworks {
		frameworks[i].Revocable = true
	}
	s.Origin = jobs.origin
	s.Roles = amendRoles(s.Roles, teams.guarantees(s.Roles))
	s.Warnings = slices.Concat(s.Warnings, jobs.warnings)
	return s.withFrameworks(frameworks).warned(&fitter.tally), nil
}

func (s Scenario) checkRoomFor(teams TeamTable) error {
	if len(s.Agents) == 0 {
		return fmt.Errorf("%w scenario: the jobs have no machine, as there are no nodes and no team has GPUs", ErrInvalid)
	}
	var total resources.Quantities
	for _, group := range s.Agents {
		total = total.Add(group.total().Quantities().Times(max(group.Count, 1)))
	}
	if gpus := total.Get("gpus"); gpus.Float64() < float64(teams.total) {
		return fmt.Errorf("%w scenario: the teams are guaranteed %d GPUs, and the nodes have %v", ErrInvalid, teams.total, gpus)
	}
	return nil
}

func (j jobRow) sharesAGPU() bool {
	gpus := j.needs.Get("gpus")
	return gpus > 0 && gpus < resources.Unit
}

// jobFitter makes tasks of a table's jobs, to suit the agents.
type jobFitter struct {
	origin time.Duration
	// gpusOnly is true if the agents are made of the teams' GPUs, and so have no cpus, memory or model.
	gpusOnly bool
	// largest is the most that any agent has of each name and model.
	largest resources.Quantities
	tally   dump.Tally
}

// tasksByTeam has an entry for each team of either table.
func (f *jobFitter) tasksByTeam(jobs JobTable, teams TeamTable) map[string][]Tasks {
	jobsOf := map[string]int{}
	for i := range jobs.rows {
		jobsOf[jobs.rows[i].team]++
	}
	tasks := map[string][]Tasks{}
	for _, team := range slices.Sorted(maps.Keys(jobsOf)) {
		tasks[team] = make([]Tasks, 0, jobsOf[team])
		if _, isListed := teams.gpus[team]; !isListed && len(teams.gpus) > 0 {
			f.tally.Add("teams that are not in the table of teams, which have no guarantee", team)
		}
	}
	for _, team := range slices.Sorted(maps.Keys(teams.gpus)) {
		if jobsOf[team] == 0 {
			tasks[team] = nil
			f.tally.Add("teams with no jobs, whose GPUs others can only borrow", team)
		}
	}
	for _, job := range jobs.rows {
		if f.gpusOnly {
			job = f.withGPUsOnly(job)
		}
		if !job.needs.IsEmpty() {
			tasks[job.team] = append(tasks[job.team], f.tasks(job))
		}
	}
	return tasks
}

func (f *jobFitter) withGPUsOnly(job jobRow) jobRow {
	gpus := resources.Quantities{}.With("gpus", job.needs.Get("gpus"))
	switch {
	case gpus.IsEmpty():
		f.tally.Add("jobs with no GPUs, which are left out as no nodes are given", job.name)
	case !gpus.Equal(job.needs) || len(job.models) > 0:
		f.tally.Add("jobs with cpus, memory or a model, which are ignored as no nodes are given", job.name)
	}
	job.needs = gpus
	job.models = nil
	return job
}

func (f *jobFitter) tasks(job jobRow) Tasks {
	tasks := Tasks{
		Name: job.name, Kind: job.user, Needs: job.needs, Models: job.models, QueuePriority: job.priority,
		Start: job.submit - f.origin, RunTime: Fixed(job.duration), TimeLimit: job.limit,
	}
	gpus := job.needs.Get("gpus")
	if gpus > resources.Unit && gpus%resources.Unit != 0 {
		f.tally.Add("jobs that ask for parts of several GPUs, which take those whole", job.name)
		gpus = divideUp(gpus, resources.Unit) * resources.Unit
		tasks.Needs = job.needs.With("gpus", gpus)
	}
	node := f.nodeSize(job.models)
	if node < resources.Unit || gpus <= node {
		return tasks
	}
	if gpus%node != 0 {
		f.tally.Add("jobs that ask for parts of several nodes, which take those whole", job.name)
	}
	nodes := divideUp(gpus, node)
	for name, amount := range job.needs.All() {
		tasks.Needs = tasks.Needs.With(name, divideUp(amount, nodes))
	}
	tasks.Needs = tasks.Needs.With("gpus", node)
	tasks.Gang = true
	tasks.Count = int(nodes)
	tasks.Batch = int(nodes)
	return tasks
}

// nodeSize returns the most GPUs of one of some models that a node has. If none has any, the model does not count.
func (f *jobFitter) nodeSize(models []string) (gpus resources.Scalar) {
	for _, model := range models {
		gpus = max(gpus, f.largest.Get(vector.ModelName("gpus", model)))
	}
	if gpus == 0 {
		return f.largest.Get("gpus")
	}
	return gpus
}

// divideUp takes an amount above zero.
func divideUp(amount, divisor resources.Scalar) resources.Scalar { return (amount-1)/divisor + 1 }
