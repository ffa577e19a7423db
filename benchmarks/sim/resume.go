package sim

import (
	"slices"

	"github.com/allot/allot/allocator"
)

// resumeJobs has agents report the jobs that already run when the run starts.
func (w *world) resumeJobs() {
	reports := map[*agent][]allocator.Allocation{}
	for _, j := range w.jobs {
		if !j.ranAtStart() {
			continue
		}
		p, f := newPlaced(j), j.line.framework
		for _, a := range j.Running {
			p.add(w.agentOf[a.Agent], a.Resources)
		}
		for _, t := range p.tasks {
			launch := t.launch(p.attempt)
			reports[t.agent] = append(reports[t.agent], allocator.Allocation{
				ID: launch.ID, Framework: f.id, Role: f.role(), Resources: launch.Resources,
				Priority: launch.Priority, Group: launch.Group, Protected: launch.Protected,
				TimeLimit: launch.TimeLimit, MinCount: launch.MinCount, Set: launch.Set, MaxAway: launch.MaxAway,
				Borrowed: j.Running[t.index].Borrowed, Recallable: j.Running[t.index].Recallable,
				SaveEvery: j.Checkpoint, RestartCost: j.Restart,
			})
		}
		w.meter.jobCame(j)
		w.occupy(j, p.tasks)
	}
	for _, ag := range w.agents {
		if len(reports[ag]) > 0 {
			w.apply(allocator.ReregisterAgent{Agent: ag.Agent, Running: reports[ag]})
			w.deactivateIfInactive(ag)
		}
	}
}

func (t *Tasks) ranAtStart() bool { return len(t.Running) > 0 }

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
