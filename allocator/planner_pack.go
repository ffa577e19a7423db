package allocator

import (
	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/pack"
)

// This file joins package pack to the planner, for the agent order LeastStranding.

func (c *Config) packs() bool { return c.AgentOrder == LeastStranding && c.RankAgent == nil }

// measureRoom gives the firm room that is free and not kept.
func measureRoom(ag *agent, room *pack.Room) {
	free := ag.free.Resources
	for _, pt := range ag.parts() {
		free = pt.room.Leaves(free)
	}
	choose.MeasureRoom(free, room)
}

// learnShape is for a request that is new, not one that only changes its priority or count.
func (p *planner) learnShape(r *request) {
	if s := p.state; s.config.packs() {
		p.agents.Packing.Learn(pack.Shape{Amounts: r.Shape, Models: r.Models}, r.Count, p.agents.Packing.Agents(), s.total)
	}
}

// repriceIfDue follows each event and each grant to a request. So it is never due
// between events, and a restored allocator prices at the same moments as the first.
func (p *planner) repriceIfDue() {
	s := p.state
	if !p.agents.Packing.IsDue(s.total) {
		return
	}
	cluster := pack.Cluster{Agents: p.agents.Packing.Agents()}
	for ag := range s.arrivals.All() {
		if ag.active {
			total := ag.total.Firm().Counts()
			cluster.Total, cluster.Largest = cluster.Total.Add(total), cluster.Largest.Max(total)
		}
	}
	p.agents.Packing.Reprice(cluster, s.total)
}
