package offers

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/resources"
)

// This file puts the cycle's own questions to one agent, for Explain. It grants nothing.

// Ask returns what a stage would grant a seat on an agent, or why nothing.
func (c *Cycle) Ask(st *books.Seat, ag *books.Agent, in *Stage) (resources.Resources, obstacle.Kind) {
	var l lot
	var g grant
	if !c.findSource(&l, ag, in.pass) || !c.shareOut(&l, st.Role) {
		return resources.Resources{}, obstacle.InUse
	}
	found := c.judge(st, &l, &g)
	return g.Resources, found
}

// FirstOffered returns the seat that a stage would make a plain offer to on an agent, or nil.
func (c *Cycle) FirstOffered(ag *books.Agent, in *Stage) *books.Seat {
	var l lot
	var g grant
	if !c.findSource(&l, ag, in.pass) {
		return nil
	}
	for own := range c.orderFor(ag, in.pass, 0).Roles(fair.Any) {
		if !c.shareOut(&l, own.Value.Role) {
			continue
		}
		for leaf := range own.Children() {
			if c.judge(leaf.Value.Seat, &l, &g) == obstacle.None {
				return leaf.Value.Seat
			}
		}
	}
	return nil
}
