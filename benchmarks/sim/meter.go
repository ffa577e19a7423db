package sim

import (
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// meter keeps the state of the cluster as amounts, and their history as fractions of the agents that are up.
type meter struct {
	// names are the scalars that agents have, in the order of every vector.
	names []string
	// smallest has, for each name, the needs with some of it that contain no other such needs.
	smallest [][]resources.Quantities

	total, allocated, revocable, stranded resources.Quantities
	used                                  map[string]float64
	waiting                               int

	root   *roleLoad
	roles  []*roleLoad // by name
	roleOf map[string]*roleLoad

	levels  []float64
	peaks   []float64
	changed bool
	history history
}

// The levels are the number of waiting tasks, then these for each resource, then a share and an entitlement for each role.
const (
	allocatedLevel = iota
	revocableLevel
	usedLevel
	strandedLevel
	levelsPerResource
)

const waitingLevel = 0

func resourceLevel(resource, level int) int { return 1 + resource*levelsPerResource + level }

// shareLevel is followed by the role's entitlement.
func (m *meter) shareLevel(role int) int { return resourceLevel(len(m.names), 0) + 2*role }

func newMeter(s Scenario) *meter {
	m := &meter{roleOf: map[string]*roleLoad{}, changed: true, history: newHistory(s.Duration)}
	var all resources.Quantities
	for _, group := range s.Agents {
		all = all.Max(group.Resources.Firm().Quantities())
	}
	for name := range all.All() {
		m.names, m.smallest = append(m.names, name), append(m.smallest, smallestNeeds(s, name, all))
	}
	m.plantRoles(s)
	m.levels, m.peaks = make([]float64, m.shareLevel(len(m.roles))), make([]float64, len(m.names))
	return m
}

// smallestNeeds keeps of each task's needs only the scalars that agents have.
func smallestNeeds(s Scenario, name string, scalars resources.Quantities) []resources.Quantities {
	var smallest []resources.Quantities
	for _, f := range s.Frameworks {
		for _, tasks := range f.Tasks {
			var needs resources.Quantities
			for scalar := range scalars.All() {
				needs = needs.With(scalar, tasks.Needs.Get(scalar))
			}
			if needs.Get(name) > 0 && !slices.ContainsFunc(smallest, needs.Contains) {
				smallest = slices.DeleteFunc(smallest, func(other resources.Quantities) bool { return other.Contains(needs) })
				smallest = append(smallest, needs)
			}
		}
	}
	return smallest
}

func (m *meter) agentCame(ag *agent) {
	m.total = m.total.Add(ag.total)
	m.setFree(ag, ag.total)
}

func (m *meter) agentLeft(ag *agent) {
	m.total = m.total.Sub(ag.total)
	m.setFree(ag, resources.Quantities{})
}

// setFree also works out what is stranded: wanted by some kind of task, but by none that fits.
func (m *meter) setFree(ag *agent, free resources.Quantities) {
	var stranded resources.Quantities
	for i, name := range m.names {
		if len(m.smallest[i]) > 0 && !slices.ContainsFunc(m.smallest[i], free.Contains) {
			stranded = stranded.With(name, free.Get(name))
		}
	}
	m.stranded = m.stranded.Sub(ag.stranded).Add(stranded)
	ag.free, ag.stranded, m.changed = free, stranded, true
}

func (m *meter) taskStarted(t *task) {
	m.allocated, m.revocable = m.allocated.Add(t.firm), m.revocable.Add(t.revocable)
	m.setFree(t.agent, t.agent.free.Sub(t.firm))
	for r := t.job.line.framework.load; r != nil; r = r.parent {
		r.held = r.held.Add(t.firm)
	}
}

func (m *meter) taskStopped(t *task) {
	m.allocated, m.revocable = m.allocated.Sub(t.firm), m.revocable.Sub(t.revocable)
	m.setFree(t.agent, t.agent.free.Add(t.firm))
	for r := t.job.line.framework.load; r != nil; r = r.parent {
		r.held = r.held.Sub(t.firm)
	}
}

func (m *meter) jobCame(j *job) {
	own := j.line.framework.load.own
	own.demand, m.changed = own.demand.Add(j.Needs.Times(j.size)), true
}

func (m *meter) jobLeft(j *job) {
	own := j.line.framework.load.own
	own.demand, m.changed = own.demand.Sub(j.Needs.Times(j.size)), true
}

func (m *meter) addWaiting(tasks int) { m.waiting, m.changed = m.waiting+tasks, true }

func (m *meter) setUsed(cpus, mem float64) {
	m.used, m.changed = map[string]float64{"cpus": cpus, "mem": mem}, true
}

// pass notes that the present state has stood for d.
func (m *meter) pass(d time.Duration) {
	m.refresh()
	m.history.add(m.levels, d)
}

func (m *meter) refresh() {
	if !m.changed {
		return
	}
	m.changed = false
	m.levels[waitingLevel] = float64(m.waiting)
	total := m.vector(m.total)
	for i, name := range m.names {
		levels := m.levels[resourceLevel(i, 0):]
		levels[allocatedLevel] = ratio(m.allocated.Get(name).Float64(), total[i])
		levels[revocableLevel] = ratio(m.revocable.Get(name).Float64(), total[i])
		levels[usedLevel] = ratio(m.used[name], total[i])
		levels[strandedLevel] = ratio(m.stranded.Get(name).Float64(), total[i])
		m.peaks[i] = max(m.peaks[i], levels[allocatedLevel])
	}
	m.entitle(total)
	for i, r := range m.roles {
		m.levels[m.shareLevel(i)], m.levels[m.shareLevel(i)+1] = r.held.DominantShare(m.total), r.entitled
	}
}

func (m *meter) vector(q resources.Quantities) []float64 {
	v := make([]float64, len(m.names))
	for i, name := range m.names {
		v[i] = q.Get(name).Float64()
	}
	return v
}
