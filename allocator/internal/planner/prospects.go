package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
)

// This file has the questions that tell what a request waits for. Each goes by the indexes, and changes nothing.

// claimToHeldRoom is what lets one request of a kind into held room, and not another.
type claimToHeldRoom struct {
	limit    time.Duration
	isGuest  bool
	priority int // of a guest
}

// FitsNow reports whether one of some rounds would start a request of some kind, if it came first.
func (p *Planner) FitsNow(r *job.Request, k *Kind, rounds []*Round) bool {
	if p.Plans.Has(r) || p.Plans.MayPassAny(r) {
		return p.fitsInAny(r, rounds)
	}
	var claim claimToHeldRoom
	if !p.Plans.IsEmpty() {
		claim.limit = r.Limit()
		if r.MayBeGuest() {
			claim.isGuest, claim.priority = true, r.Priority
		}
	}
	if k.fitsNow == nil {
		k.fitsNow = map[claimToHeldRoom]bool{}
	}
	if _, isKnown := k.fitsNow[claim]; !isKnown {
		k.fitsNow[claim] = p.fitsInAny(r, rounds)
	}
	return k.fitsNow[claim]
}

func (p *Planner) fitsInAny(r *job.Request, rounds []*Round) bool {
	var a attempt
	return slices.ContainsFunc(rounds, func(in *Round) bool {
		return p.Lines.Has(r, in.Line) && a.begin(p, r, *in) && a.fits()
	})
}

// FreeSpots returns where a request's next start would go among the agents that pass a test, if
// quota, kept room and placement rules did not count. It returns nil if too little is free there.
func (p *Planner) FreeSpots(r *job.Request, mayUse func(*books.Agent) bool) []Spot {
	task := r.BorrowingTask(r.TakesRevocable())
	f := fitting{Task: &task, Tasks: r.AtOnce()}
	need := place.Need{Size: r.Size, Tasks: int32(f.Tasks), Far: true}
	if candidates := r.AgentsIn(&p.agents.now.Free); candidates.MayFit(&need, p.books.Now()) {
		candidates.Each(&need, p.books.Now(), 0, func(ag *books.Agent) bool {
			if r.Allows(ag) && mayUse(ag) {
				f.Fill(ag, r.Seat.UsableFor(&task, ag, ag.Free().Resources))
			}
			return !f.IsComplete()
		})
	}
	if !f.IsComplete() {
		return nil
	}
	return f.Spots
}

// RulesAllowFreeRoom reports whether a request's next start could obey its rules, if quota and kept room did not count.
func (p *Planner) RulesAllowFreeRoom(r *job.Request) bool {
	if len(r.Rules) == 0 {
		return true
	}
	task, rules := r.BorrowingTask(r.TakesRevocable()), p.Plans.RulesForStart(r, nil)
	candidates := r.AllowedAmong(r.AgentsIn(&p.agents.now.Free), &place.Need{Size: r.Size, Far: true})
	_, widest := rules.Levels()
	return slices.ContainsFunc(rules.Areas(widest, candidates, nil), func(area place.Area[*books.Agent]) bool {
		rules.Restart()
		f := fitting{Task: &task, Tasks: r.AtOnce(), Rules: rules}
		for _, ag := range area.Agents {
			f.Fill(ag, r.Seat.UsableFor(&task, ag, ag.Free().Resources))
		}
		return f.IsComplete()
	})
}
