package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

func (s *Search) budget() resources.Quantities {
	var b ledger.Budget
	reach := s.Reach
	if s.MayNotBorrow {
		reach = reach.WithoutBorrowing()
	}
	s.Role.Account.FillBudget(&b, reach)
	if s.WithinGuarantee != nil {
		return s.WithinGuarantee(b.Amount)
	}
	return b.Amount
}

// lackOfQuota returns what the role may not be given of a stake.
func (s *Search) lackOfQuota(want *Stake) resources.Quantities {
	lack := want.Charge.Sub(s.budget())
	if want.OnLoan.IsEmpty() {
		return lack
	}
	return lack.Max(s.Role.Account.AllowanceFor(s.Reach).Excess(want.Charge.Add(want.OnLoan)))
}

// freeQuota takes victims on any agents until the role may be given a stake. It returns what is still lacking.
func (s *Search) freeQuota(want *Stake) resources.Quantities {
	short := s.lackOfQuota(want)
	if short.IsEmpty() {
		return short
	}
	before, shortFor := len(s.victims), func(*Victim) resources.Quantities { return short }
	s.takeForQuota(want, s.Cluster.inOrder, shortFor)
	if len(s.victims) > before && !s.lackOfQuota(want).IsEmpty() {
		// Small victims may have brought a role to its line, where a large one would have been enough.
		s.spareFrom(before)
		s.takeForQuota(want, s.Cluster.largestFirst, shortFor)
	}
	return s.lackOfQuota(want)
}

// takeForQuota takes victims in order, while quota is lacking and one could lessen that.
// ShortFor says what one would go for, or nothing if it is to stay.
func (s *Search) takeForQuota(want *Stake, lineOf func(*Role) []*Victim, shortFor func(*Victim) resources.Quantities) {
	if s.terms.BreaksBudgets {
		s.takeInTurn(want, lineOf, func(v *Victim) (short resources.Quantities) {
			if v.breaksBudget() {
				return short
			}
			return shortFor(v)
		})
	}
	s.takeInTurn(want, lineOf, shortFor)
}

// takeInTurn is takeForQuota, with no regard to who breaks a budget.
func (s *Search) takeInTurn(want *Stake, lineOf func(*Role) []*Victim, shortFor func(*Victim) resources.Quantities) {
	// One line for each role, as a role's excess falls with every victim that it yields.
	var lines [][]*Victim
	model := amounts.Models(want.Charge)
	for _, r := range s.Cluster.byRole {
		lines = append(lines, lineOf(r))
		s.Cluster.Steps += len(r.victims)
	}
	for lack := s.lackOfQuota(want); !lack.IsEmpty(); lack = s.lackOfQuota(want) {
		helps := func(v *Victim) bool {
			if !s.couldTake(v) || !s.easesQuota(v, want, lack) {
				return false
			}
			short := shortFor(v)
			return !short.IsEmpty() && s.mayTake(v, need{short: short, model: model})
		}
		var firsts []*Victim
		for i, line := range lines {
			lines[i] = nil
			if at := slices.IndexFunc(line, helps); at >= 0 {
				lines[i] = line[at:]
				firsts = s.ranking.putForward(firsts, line[at])
			}
		}
		if len(firsts) == 0 {
			return
		}
		next := slices.MinFunc(firsts, s.ranking.compare)
		s.take(next, need{short: shortFor(next), model: model})
	}
}

// easesQuota reports whether a victim frees any of what is lacking: under the lowest limit that is
// in the way, or else as headroom.
func (s *Search) easesQuota(v *Victim, want *Stake, lack resources.Quantities) bool {
	if v.Tier == Leaving {
		return false // it is counted already
	}
	for limiter := s.Role; limiter != nil; limiter = limiter.Parent {
		over := s.Role.Account.AllowanceUnder(limiter.Account, s.Reach).Excess(want.Charge.Add(want.OnLoan))
		if slices.ContainsFunc(v.Stakes, func(stake Stake) bool {
			return stake.Role.IsWithin(limiter) && amounts.Overlap(stake.Charge.Add(stake.OnLoan), over)
		}) {
			return true
		}
		lack = lack.Sub(amounts.InNamesOf(lack, over))
	}
	return slices.ContainsFunc(v.Stakes, func(stake Stake) bool { return amounts.Overlap(stake.Headroom, lack) })
}

// Pieces frees as much of want as it may, in any pieces, for a role that has not said what its tasks are.
// IsEnough reports whether that much room on an agent is worth offering to it.
func (s *Search) Pieces(terms Terms, want resources.Quantities, isEnough func(*Agent, resources.Resources) bool) Plan {
	before := want.Sub(s.budget())
	s.Part = &s.Parts[0]
	s.begin(terms, before)
	s.lacking = before
	// The role has the pieces so far only by its budget, so its share must be told of them.
	s.takeForQuota(&Stake{Charge: want}, s.Cluster.inOrder, func(v *Victim) (short resources.Quantities) {
		s.lacking = want.Sub(s.budget())
		s.Role.changeHeld(resources.Quantities.Sub, s.settled)
		s.settled = before.Sub(s.lacking)
		s.Role.changeHeld(resources.Quantities.Add, s.settled)
		if slices.ContainsFunc(v.agents, s.Allows) {
			short = s.lacking
		}
		return short
	})
	lack := want.Sub(s.budget())
	s.spareIf(func(*Victim) bool { return lack.Contains(want.Sub(s.budget())) })
	s.spareIf(func(v *Victim) bool {
		return !slices.ContainsFunc(v.agents, func(ag *Agent) bool {
			return s.Allows(ag) && isEnough(ag, s.roomOn(ag, v))
		})
	})
	return Plan{s.victims, s.piecesFreed(before.Sub(want.Sub(s.budget())))}
}

// spareIf spares the plan's victims in turn, dearest first, and takes each again unless it turns out to be needless.
func (s *Search) spareIf(isNeedless func(*Victim) bool) {
	for i, v := range slices.Backward(s.victims) {
		s.Cluster.spare(v)
		if isNeedless(v) {
			s.victims = slices.Delete(s.victims, i, i+1)
		} else {
			s.Cluster.take(v)
		}
	}
}

// piecesFreed says where the victims free that much.
func (s *Search) piecesFreed(gain resources.Quantities) (pieces []place.Spot[*Agent]) {
	for _, v := range s.victims {
		for _, ag := range v.agents {
			i := slices.IndexFunc(ag.plots, func(p plot) bool { return p.victim == v })
			frees := ag.plots[i].frees.Filter(resources.Resource.IsPlain)
			piece := frees.CutPlain(amounts.OfAnyModel(gain, frees))
			if !piece.IsEmpty() && s.Allows(ag) {
				pieces = append(pieces, place.Spot[*Agent]{Agent: ag, Resources: piece})
				gain = gain.Sub(piece.Quantities())
			}
		}
	}
	return pieces
}

// KeepsQuota reports whether the plan in hand would still have its quota, if the tasks
// that other searches have placed since were to start before it.
func (s *Search) KeepsQuota() bool {
	var all Stake
	for _, spot := range s.spots {
		stake := s.stakeIn(spot.Resources)
		s.Cluster.unplan(stake)
		defer s.Cluster.Plan(stake)
		all.add(stake)
	}
	return s.lackOfQuota(&all).IsEmpty()
}
