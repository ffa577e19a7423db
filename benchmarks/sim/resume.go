package sim

import (
	"maps"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// resumeJobs has agents report the jobs that already run when the run starts.
func (w *world) resumeJobs() {
	reports := map[*agent][]allocator.Allocation{}
	var resumed []*job
	for _, j := range w.jobs {
		if !j.ranAtStart() {
			continue
		}
		tasks := w.tasksAtStart(j)
		for i, t := range tasks {
			reports[t.agent] = append(reports[t.agent], t.report(j.Running[i]))
		}
		w.meter.jobCame(j)
		w.occupy(j, tasks)
		resumed = append(resumed, j)
	}
	for _, ag := range w.agents {
		if len(reports[ag]) > 0 {
			w.apply(allocator.ReregisterAgent{Agent: ag.Agent, Running: reports[ag]})
			w.deactivateIfInactive(ag)
		}
	}
	for _, j := range resumed {
		if j.isQueued() {
			w.adopt(j)
		}
	}
}

func (w *world) tasksAtStart(j *job) []*task {
	p := placed{job: j}
	counts := make([]int, len(j.line.parts))
	for i, a := range j.Running {
		p.add(w.agentOf[a.Agent], a.Resources)
		t := p.tasks[i]
		if len(j.Parts) > 0 {
			t.part = j.line.partNamed(a.Part)
		}
		t.index = counts[t.part]
		counts[t.part]++
	}
	return p.tasks
}

// report is what its agent says of a task that was given as running.
func (t *task) report(given allocator.Allocation) allocator.Allocation {
	j, launch := t.job, t.launch()
	a := allocator.Allocation{
		ID: launch.ID, Framework: j.line.framework.id, Role: j.line.framework.role(), Resources: launch.Resources,
		Priority: launch.Priority, Group: launch.Group, Protected: launch.Protected,
		TimeLimit: launch.TimeLimit, Set: launch.Set, MaxAway: launch.MaxAway, Part: t.spec().Name,
		Borrowed: given.Borrowed, Recallable: given.Recallable, SaveEvery: j.Checkpoint, RestartCost: j.Restart,
	}
	if j.line.parts.areElastic() {
		a.MinCount = t.spec().MinCount
	}
	return a
}

func (w *world) adopt(j *job) {
	var ids []allocator.AllocationID
	for _, t := range j.tasks {
		ids = append(ids, t.id)
	}
	j.named = len(ids)
	w.callQueue(func() { w.fail(w.queue.Adopt(jobs.Job{Request: j.request()}, ids...)) })
}

func (t *Tasks) ranAtStart() bool { return len(t.Running) > 0 }

// runsWhole reports whether Running has an entry for each task of a stream's only job.
func (t *Tasks) runsWhole() bool {
	if len(t.Parts) == 0 {
		return len(t.Running) == max(t.Count, 1)
	}
	lacking := map[string]int{}
	for _, part := range t.shapes() {
		lacking[part.Name] = part.Count
	}
	for _, a := range t.Running {
		lacking[a.Part]--
	}
	maps.DeleteFunc(lacking, func(_ string, tasks int) bool { return tasks == 0 })
	return len(lacking) == 0
}

// isLive reports whether the scenario starts from a cluster at work.
func (s Scenario) isLive() bool {
	return slices.ContainsFunc(s.Frameworks, func(f Framework) bool {
		return f.Status != nil || slices.ContainsFunc(f.Tasks, func(t Tasks) bool { return t.ranAtStart() })
	})
}

// keepTerms gives a description what a live framework had in its role.
func keepTerms(d *allocator.Framework, live *allocator.FrameworkStatus) {
	role := d.Roles[0]
	d.Capabilities = d.Capabilities&^allocator.RegionAware | live.Capabilities
	d.Minimums = entryOf(live.Minimums, role)
	d.MaxGrants = entryOf(live.MaxGrants, role)
	d.Constraints = entryOf(live.Constraints, role)
	if live.OnRequest && d.OnRequest && slices.Contains(live.Suppressed, role) {
		d.Suppressed = d.Roles
	}
}

func entryOf[V any](byRole map[string]V, role string) map[string]V {
	if value, found := byRole[role]; found {
		return map[string]V{role: value}
	}
	return nil
}
