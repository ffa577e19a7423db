package allocator

import (
	"iter"

	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file joins package pack to the planner, for the agent order LeastStranding.

func (c *Config) packs() bool { return c.AgentOrder == LeastStranding && c.RankAgent == nil }

func (r *request) packShape() pack.Shape { return pack.Shape{Amounts: r.Shape, Models: r.Models} }

// measureRoom gives the firm room that is free and not kept.
func measureRoom(ag *agent, room *pack.Room) {
	free := ag.free.Resources
	for _, pt := range ag.parts() {
		free = pt.room.Leaves(free)
	}
	free = free.Firm()
	room.Amounts = free.Counts()
	for _, device := range devicesOf(free) {
		room.AddDevice(device)
	}
}

// devicesOf yields the id and the free part of each device in firm room. A device may be in several items.
func devicesOf(room resources.Resources) iter.Seq2[string, pack.Device] {
	return func(yield func(string, pack.Device) bool) {
		var id string
		var device pack.Device
		for item := range room.All() {
			if !item.IsDevice() || item.IsRevocable() {
				continue
			}
			if next := item.Device(); next.ID != id || next.Model != device.Model || item.Name() != device.Name {
				if id != "" && !yield(id, device) {
					return
				}
				id, device = next.ID, pack.Device{Name: item.Name(), Model: next.Model}
			}
			device.Free += item.Amount()
		}
		if id != "" {
			yield(id, device)
		}
	}
}

// learnShape is for a request that is new, not one that only changes its priority or count.
func (p *planner) learnShape(r *request) {
	if s := p.state; s.config.packs() {
		p.packing.Learn(r.packShape(), r.Count, p.packing.Agents(), s.total)
	}
}

// repriceIfDue follows each event and each grant to a request. So it is never due
// between events, and a restored allocator prices at the same moments as the first.
func (p *planner) repriceIfDue() {
	s := p.state
	if !p.packing.IsDue(s.total) {
		return
	}
	cluster := pack.Cluster{Agents: p.packing.Agents()}
	for ag := range s.arrivals.All() {
		if ag.active {
			total := ag.total.Firm().Counts()
			cluster.Total, cluster.Largest = cluster.Total.Add(total), cluster.Largest.Max(total)
		}
	}
	p.packing.Reprice(cluster, s.total)
}

// mayPack reports false if there are no prices, or if a rule to be together or to spread chooses the agents.
func (a *attempt) mayPack() bool {
	return !a.atBest && a.planner.packing.HasPrices() && !a.gathers() && !a.spreads()
}

// fillPacked puts the tasks where they strand least. It knows only the room that is open to all, and leaves
// some of that unused. So if the tasks do not all fit, it takes back its spots, for the full search to have its try.
//
// Agents only speeds it up: it may try others, which fill must refuse.
func (a *attempt) fillPacked(agents place.Agents[*agent], need *place.Need) bool {
	// Among few agents it is cheaper to value each than to wait for one of them to come up.
	const few, mostPassedOver = 32, 512
	p, r := a.planner, a.taker.request
	start := a.progress()
	isNarrowed := agents != p.now.All() || !r.Exact.IsEmpty() || len(r.Rules) > 0
	var members []*pack.Member[*agent]
	if isNarrowed {
		agents.Each(need, p.state.now, 0, func(ag *agent) bool {
			members = append(members, &ag.view.packing)
			return len(members) < few
		})
	}
	if !isNarrowed || len(members) == few {
		var tried int
		p.packing.Each(r.packShape(), a.Tasks-start.spots, func(choice pack.Choice[*agent]) bool {
			tried++
			return a.fillChosen(choice) && (!isNarrowed || tried < len(a.Spots)+mostPassedOver)
		})
	}
	if isNarrowed && !a.IsComplete() {
		a.goBackTo(start)
		p.packing.EachOf(members, r.packShape(), a.Tasks-start.spots, a.fillChosen)
	}
	if !a.IsComplete() {
		a.goBackTo(start)
	}
	return a.IsComplete()
}

// fillChosen reports whether any task is left.
func (a *attempt) fillChosen(choice pack.Choice[*agent]) bool {
	a.chosen = choice
	a.fillUnplanned(choice.Agent)
	a.chosen, a.task.Device = pack.Choice[*agent]{}, ""
	return !a.IsComplete()
}

// deviceLike returns the id of the first device in room that is like one, or nothing.
func deviceLike(like pack.Device, room resources.Resources) string {
	if like.Free == 0 {
		return ""
	}
	for id, device := range devicesOf(room) {
		if device == like {
			return id
		}
	}
	return ""
}
