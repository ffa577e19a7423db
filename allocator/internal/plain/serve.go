package plain

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/resources"
)

// round says which requests are tried, and on what.
type round uint8

const (
	guaranteedRound round = iota // those within a guarantee, on firm resources
	firmRound                    // all, on firm resources
	revocableRound               // those that take revocable resources, on any
)

// spot is where one task goes.
type spot struct {
	agent     *agent
	resources resources.Resources
}

// serve grants the first request in fair order that fits, over and over, and reports whether there was any.
// If rival is not nil, only those ahead of it are tried.
func (c *cycle) serve(in round, rival *holder) (hasGranted bool) {
	for c.serveFirst(in, rival) {
		hasGranted = true
	}
	return hasGranted
}

func (c *cycle) serveFirst(in round, rival *holder) bool {
	if !c.hasRequests {
		return false
	}
	order := c.orderOf(in == revocableRound)
	for _, role := range c.rolesUnder(order, "", c.wanted()) {
		for _, h := range c.frameworkOrder(order, role, c.listeners[role]) {
			if rival != nil && h == *rival {
				return false
			}
			fw := c.frameworks[h.framework]
			for _, r := range fw.waitingIn(role) {
				if spots := c.spotsFor(fw, r, in); spots != nil {
					c.grantTasks(fw, r, spots)
					c.sendBehindEquals(fw.ID, role, order, len(spots))
					return true
				}
			}
		}
	}
	return false
}

func (c *cycle) wanted() wanted {
	w := wanted{}
	for role, listeners := range c.listeners {
		for _, id := range listeners {
			for _, r := range c.frameworks[id].waitingIn(role) {
				for _, above := range lineage(role) {
					w[above] = w[above].Add(r.Shape)
				}
			}
		}
	}
	return w
}

// spotsFor returns room for a whole gang or for one task, or else nil. Without a time limit, an agent with a window is the last resort.
func (c *cycle) spotsFor(fw *framework, r *request, in round) []spot {
	if r.TimeLimit > 0 {
		return c.spotsAmong(fw, r, in, func(w allocator.Window) bool { return r.TimeLimit <= w.Start-c.now })
	}
	if spots := c.spotsAmong(fw, r, in, func(allocator.Window) bool { return false }); spots != nil {
		return spots
	}
	return c.spotsAmong(fw, r, in, func(w allocator.Window) bool { return c.now < w.Start })
}

// spotsAmong passes over the agents with a window that is not over, unless the tasks may go before it.
func (c *cycle) spotsAmong(fw *framework, r *request, in round, mayGoBefore func(allocator.Window) bool) (spots []spot) {
	isClosed := func(w *allocator.Window) bool {
		isOver := w == nil || w.Duration > 0 && c.now-w.Start >= w.Duration
		return !isOver && !mayGoBefore(*w)
	}
	tasks := 1
	if r.Gang {
		tasks = r.waiting
	}
	takesRevocable := r.Revocable && fw.Capabilities.Has(allocator.Revocable)
	if in == guaranteedRound && !c.isWithinGuarantee(r.Role, r.Shape.Times(tasks)) || in == revocableRound && !takesRevocable {
		return nil
	}
	var spent resources.Quantities
	budgetOf := func(name string) scalar { return c.ledger(name).budget(r.Role, true) - spent.Get(name) }
	for _, ag := range c.agentsFor(r) {
		if !c.mayPlace(fw, r, ag) || isClosed(ag.window) {
			continue
		}
		room := usable(fw, r.Role, ag.free())
		if in != revocableRound {
			room = room.Firm()
		}
		for task, fits := pick(room, r.Shape, budgetOf); fits; task, fits = pick(room, r.Shape, budgetOf) {
			spots = append(spots, spot{ag, task})
			if len(spots) == tasks {
				return spots
			}
			room = room.Sub(task)
			spent = spent.Add(task.PlainQuantities())
		}
	}
	return nil
}

func (c *cycle) mayPlace(fw *framework, r *request, ag *agent) bool {
	hasRefused := slices.ContainsFunc(ag.filters, func(f filter) bool {
		return f.framework == fw.ID && f.role == r.Role && f.refused.Counts().Contains(r.Shape)
	})
	mustWait := !c.isSecondTurn && ag.turns[holder{role: r.Role, framework: fw.ID}]
	return !c.skips(fw, r.Role, ag) && r.Constraints.Allows(ag.site()) && !hasRefused && !mustWait
}

// agentsFor is the agent order as it stands now. At random, the agents form a ring, and each start is drawn a place on it.
func (c *cycle) agentsFor(r *request) []*agent {
	agents := c.agentOrder()
	if c.config.AgentOrder == allocator.RandomOrder {
		start := mix.Pair(mix.Pair(c.config.Seed, r.age), uint64(r.waiting))
		distance := func(ag *agent) uint64 { return mix.Pair(c.config.Seed, mix.Text(string(ag.ID))) - start }
		slices.SortFunc(agents, func(a, b *agent) int { return cmp.Compare(distance(a), distance(b)) })
	}
	return agents
}

func (c *cycle) grantTasks(fw *framework, r *request, spots []spot) {
	if !c.isOnOffer(r) {
		r.hasStarted = false
	}
	for _, s := range spots {
		if s.agent.turns[holder{role: r.Role, framework: fw.ID}] {
			c.turnsUsedUp = append(c.turnsUsedUp, s.agent)
		}
		o := c.grant(fw, r.Role, s.agent, s.resources)
		o.placements = append(o.placements, placement{request: r, resources: s.resources})
		r.waiting--
	}
}

// sendBehindEquals raises the counts of grants of a framework that has been served to that of all placements so far.
func (c *cycle) sendBehindEquals(id allocator.FrameworkID, role string, in order, tasks int) {
	c.placed += tasks
	for _, h := range holdersOf(id, role) {
		c.grants[ranked{h, in}] = max(c.grants[ranked{h, in}], c.placed)
	}
}

// pick takes one task out of room. Of each name it takes divisible items if they
// are enough, and otherwise the smallest indivisible disk that is enough by itself.
func pick(room resources.Resources, shape resources.Quantities, budgetOf func(name string) scalar) (task resources.Resources, fits bool) {
	for name, want := range shape.All() {
		named := room.Filter(func(item resources.Resource) bool { return item.Name() == name && item.VolumeID() == "" })
		if named.Has(hasMembers) {
			want = (want + resources.Unit - 1) / resources.Unit * resources.Unit
		}
		divisible := cut(named.Sub(named.Filter(resources.Resource.IsIndivisible)), budgetOf)
		if divisible.Counts().Get(name) >= want {
			task = task.Add(divisible.Cap(resources.Limits{}.With(name, want)))
			continue
		}
		disks := slices.Collect(named.Filter(func(item resources.Resource) bool {
			return item.IsIndivisible() && item.Amount() >= want && (!item.IsPlain() || item.Amount() <= budgetOf(name))
		}).All())
		if len(disks) == 0 {
			return task, false
		}
		smallest := slices.MinFunc(disks, func(a, b resources.Resource) int { return cmp.Compare(a.Amount(), b.Amount()) })
		task = task.Add(resources.Of(smallest))
	}
	return task, true
}
