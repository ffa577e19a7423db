package sim

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/mesos"
)

// WithAllocator returns the scenario with a live cluster added: its agents, weights, quota and frameworks, its
// allocations as running tasks, and its requests as tasks that arrive at once. Each runs until its time limit, or
// else for ever. It does not change alloc, which may have a million tasks.
//
// The scenario's own Roles replace those of the same name, and its Settings replace the allocator's unless they are zero.
// A framework with several roles becomes one for each, named "ID (ROLE)". If the scenario has a framework of the same
// name and no other role, that one takes over its tasks.
func (s Scenario) WithAllocator(alloc *allocator.Allocator) (Scenario, error) {
	if err := checkLoadOf(alloc); err != nil {
		return s, err
	}
	copied, err := alloc.Clone(allocator.Config{})
	if err != nil {
		return s, err
	}
	// What is on offer for a request waits again.
	var offers []allocator.OfferID
	for _, offer := range copied.Offers(allocator.Selector{}) {
		offers = append(offers, offer.ID)
	}
	if err := copied.Rescind(offers...); err != nil {
		return s, err
	}
	if reflect.ValueOf(s.Settings).IsZero() {
		s.Settings = copied.Config()
	}
	return s.withCluster(copied, nil), nil
}

// WithMesos is [Scenario.WithAllocator] for a Mesos cluster. Frameworks go by their names, where those are unique.
func (s Scenario) WithMesos(state mesos.State) (Scenario, error) {
	alloc, err := allocator.New(allocator.Config{})
	if err != nil {
		return s, err
	}
	for _, event := range state.Events() {
		if err := alloc.Apply(event); err != nil {
			return s, invalidError{err}
		}
	}
	uses := map[string]int{}
	for _, f := range state.Frameworks {
		uses[f.Name]++
		uses[string(f.Framework.ID)]++
	}
	names := map[allocator.FrameworkID]string{}
	for _, f := range state.Frameworks {
		if uses[f.Name] == 1 && checkName(f.Name) == nil {
			names[f.Framework.ID] = f.Name
		}
	}
	s.Settings.Domain = cmp.Or(s.Settings.Domain, state.Domain)
	return s.withCluster(alloc, names), nil
}

func (s Scenario) withCluster(alloc *allocator.Allocator, names map[allocator.FrameworkID]string) Scenario {
	var tally dump.Tally
	s.Agents = slices.Clone(s.Agents)
	for _, status := range alloc.Agents() {
		s.addAgent(agentsOf(status.Agent, status.Active), &tally)
		if status.Maintenance != nil {
			tally.Add("agents with a maintenance window, which is ignored", string(status.ID))
		}
	}
	for _, status := range alloc.Bookings() {
		tally.Add("bookings, which are ignored", string(status.ID))
	}
	s.Roles = slices.Clone(s.Roles)
	given := len(s.Roles)
	for _, status := range alloc.Roles() {
		role := Role{Name: status.Role, Weight: status.Weight, Guarantees: status.Guarantees, Limits: status.Limits, Lends: status.Lends}
		if status.PastShare > 0 {
			tally.Add("roles with past use, which is forgotten", role.Name)
		}
		if (role.Weight != 1 || role.hasQuota()) && !slices.ContainsFunc(s.Roles[:given], func(r Role) bool { return r.Name == status.Role }) {
			s.Roles = append(s.Roles, role)
		}
	}
	agents := s.agentIDs()
	var frameworks []Framework
	for _, status := range alloc.Frameworks() {
		running := slices.DeleteFunc(alloc.Allocations(allocator.Selector{Framework: status.ID}), func(a allocator.Allocation) bool {
			if !agents[a.Agent] {
				tally.Add("tasks on an agent that is left out", string(a.ID))
			}
			return !agents[a.Agent]
		})
		name := cmp.Or(names[status.ID], string(status.ID))
		frameworks = append(frameworks, frameworksOf(name, &status, liveTasks(status, running, alloc.Now(), &tally))...)
		if !status.OnRequest {
			tally.Add("frameworks that work by offers or claims, whose waiting tasks are not known", name)
		}
	}
	return s.withFrameworks(frameworks).warned(&tally)
}

// frameworksOf returns a framework for each role.
func frameworksOf(name string, status *allocator.FrameworkStatus, byRole map[string][]Tasks) []Framework {
	var frameworks []Framework
	for _, role := range slices.Sorted(maps.Keys(byRole)) {
		f := Framework{Name: name, Role: role, Status: status, Revocable: status.Capabilities.Has(allocator.Revocable), Tasks: byRole[role]}
		if len(byRole) > 1 {
			f.Name = fmt.Sprintf("%s (%s)", name, role)
		}
		if status.OnRequest {
			f.Mode = ByRequests
		}
		f.Name = plainName(f.Name)
		frameworks = append(frameworks, f)
	}
	return frameworks
}

// liveTasks returns what a framework runs and waits for, with an entry for each of its roles.
func liveTasks(status allocator.FrameworkStatus, running []allocator.Allocation, now time.Duration, tally *dump.Tally) map[string][]Tasks {
	byRole := map[string][]Tasks{}
	for _, role := range status.Roles {
		byRole[role] = nil
	}
	for _, group := range groupsOf(running) {
		tasks := runningTasks(group, status.OnRequest, now)
		if slices.ContainsFunc(group, func(a allocator.Allocation) bool { return a.Recalled != 0 }) {
			tally.Add("jobs that have been recalled, which run on until they are recalled again", tasks.Name)
		}
		byRole[group[0].Role] = append(byRole[group[0].Role], tasks)
	}
	for _, request := range status.Waiting {
		tasks := Tasks{
			Name: plainName(string(request.ID)), Needs: request.Shape, Count: request.Count,
			Models: request.Models, Exact: request.Exact, Constraints: request.Constraints, FirmOnly: !request.Revocable, QueuePriority: request.Priority, Kind: plainLabel(request.Kind),
			Rules: request.Rules, Set: plainLabel(request.Set), MaxAway: request.MaxAway,
			Checkpoint: min(request.SaveEvery, maxTime), Restart: min(request.RestartCost, maxTime),
			ReplaceWithin: min(request.ReplaceWithin, maxTime), Guaranteed: request.Protected,
		}
		tasks.runToLimit(request.TimeLimit)
		for _, p := range request.Parts {
			tasks.Parts = append(tasks.Parts, Part{
				Name: plainName(p.Name), Needs: p.Shape, Models: p.Models, Exact: p.Exact,
				Count: p.Count, MinCount: min(p.MinCount, p.Count), Constraints: p.Constraints, Rules: p.Rules,
			})
		}
		if request.Gang && len(request.Parts) == 0 {
			tasks.Gang = true
			tasks.Batch = request.Count
			tasks.MinCount = min(request.MinCount, request.Count)
		}
		byRole[request.Role] = append(byRole[request.Role], tasks)
	}
	return byRole
}

// groupsOf gathers one framework's allocations that end together, oldest first.
func groupsOf(running []allocator.Allocation) (groups [][]allocator.Allocation) {
	slices.SortStableFunc(running, func(a, b allocator.Allocation) int { return cmp.Compare(a.Start, b.Start) })
	indexOf := map[[2]string]int{}
	for _, a := range running {
		key := [2]string{a.Role, a.Group}
		if i, found := indexOf[key]; found && a.Group != "" {
			groups[i] = append(groups[i], a)
		} else {
			indexOf[key] = len(groups)
			groups = append(groups, []allocator.Allocation{a})
		}
	}
	return groups
}

// runningTasks makes one job of a group. If it must start over, each task needs as much as the largest of its part.
func runningTasks(group []allocator.Allocation, mayHaveParts bool, now time.Duration) Tasks {
	first := group[0]
	tasks := Tasks{
		Name: plainName(cmp.Or(first.Group, string(first.ID))), Running: group, Priority: first.Priority, FirmOnly: true,
		Set: plainLabel(first.Set), MaxAway: first.MaxAway,
		Checkpoint: min(first.SaveEvery, maxTime), Restart: min(first.RestartCost, maxTime),
	}
	if parts := runningParts(group); mayHaveParts && len(parts) > 1 {
		tasks.Parts = parts
	} else if len(group) > 1 {
		tasks.Gang = true
		tasks.Count, tasks.Batch = len(group), len(group)
		tasks.MinCount = min(first.MinCount, len(group))
	}
	left := never
	for i, a := range group {
		if len(tasks.Parts) > 0 {
			group[i].Part = plainName(a.Part)
		} else {
			tasks.Needs = tasks.Needs.Max(a.Resources.Counts())
		}
		if a.TimeLimit > 0 {
			left = min(left, max(a.TimeLimit-(now-a.Start), time.Millisecond))
		}
		tasks.Priority = max(tasks.Priority, a.Priority)
		tasks.Protected = tasks.Protected || a.Protected
		tasks.FirmOnly = tasks.FirmOnly && !a.IsRevocable() && !a.Recallable
	}
	tasks.runToLimit(left)
	return tasks
}

// runningParts sorts a group by part.
func runningParts(group []allocator.Allocation) (parts []Part) {
	for _, a := range group {
		name := plainName(a.Part)
		at := slices.IndexFunc(parts, func(p Part) bool { return p.Name == name })
		if at < 0 {
			at = len(parts)
			parts = append(parts, Part{Name: name})
		}
		p := &parts[at]
		p.Count++
		p.MinCount = min(a.MinCount, p.Count)
		p.Needs = p.Needs.Max(a.Resources.Counts())
	}
	return parts
}

// runToLimit takes a limit for the run time, as a live cluster tells no other. One that no run could reach is none.
func (t *Tasks) runToLimit(limit time.Duration) {
	if limit > 0 && limit <= maxTime {
		t.TimeLimit = limit
		t.RunTime = Fixed(limit)
	}
}

// plainLabel is plainName for one that may be empty.
func plainLabel(label string) string {
	if label == "" {
		return ""
	}
	return plainName(label)
}

// plainName quotes an id that a scenario would not take as a name.
func plainName(id string) string {
	if checkName(id) != nil {
		return input.Quote(id)
	}
	return id
}

func agentsOf(a allocator.Agent, active bool) Agents {
	return Agents{
		Name: string(a.ID), Hostname: a.Hostname, Resources: a.Resources, Attributes: a.Attributes,
		Domain: a.Domain, Providers: a.Providers, Inactive: !active,
	}
}

func (s *Scenario) addAgent(group Agents, tally *dump.Tally) {
	if group.Resources.Firm().Quantities().IsEmpty() {
		tally.Add("agents with no scalar resources, which are left out", group.Name)
	} else {
		s.Agents = append(s.Agents, group)
	}
}

func (s Scenario) agentIDs() map[allocator.AgentID]bool {
	ids := map[allocator.AgentID]bool{}
	for _, group := range s.Agents {
		for _, id := range group.ids() {
			ids[id] = true
		}
	}
	return ids
}

// withFrameworks adds frameworks. One that the scenario has keeps its ways, and gains the tasks.
func (s Scenario) withFrameworks(added []Framework) Scenario {
	s.Frameworks = slices.Clone(s.Frameworks)
	given := len(s.Frameworks)
	for _, f := range added {
		i := slices.IndexFunc(s.Frameworks[:given], func(own Framework) bool {
			return own.Name == f.Name && (own.Role == "" || own.Role == f.role())
		})
		if i < 0 {
			s.Frameworks = append(s.Frameworks, f)
			continue
		}
		own := &s.Frameworks[i]
		own.Role = f.role()
		own.Mode = cmp.Or(own.Mode, f.Mode)
		own.Status = cmp.Or(own.Status, f.Status)
		own.Revocable = own.Revocable || f.Revocable
		own.Tasks = slices.Concat(own.Tasks, f.Tasks)
	}
	return s
}

func (s Scenario) warned(tally *dump.Tally) Scenario {
	s.Warnings = slices.Concat(s.Warnings, tally.Warnings())
	return s
}
