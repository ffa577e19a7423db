package allocator

import "github.com/allot/allot/allocator/internal/agenda"

// stage is one way in which a cycle hands resources out: a pass over the agents for plain offers, and the rounds of requests that go with it.
type stage struct {
	pass        pass
	visitAgents func(*state, *stage)
	// secondRounds are the same as rounds, for those who have had their turn.
	rounds, secondRounds []*round
}

// pass says what a visit hands out, and within what budget.
type pass uint8

const (
	guaranteePass pass = iota // to roles with an unmet guarantee
	fairPass                  // to all, out of the surplus
	revocablePass             // revocable resources, under Config.SeparateRevocable
	lendingPass               // idle guarantees and reservations, under Config.LendIdle
)

// stagesFor returns the stages of every cycle under those settings, in order.
func stagesFor(config *Config) []stage {
	stages := []stage{newStage(guaranteePass, visitForGuarantees, round{line: guaranteedLine})}
	firm, revocable := round{line: firmLine}, round{line: revocableLine}
	if config.SeparateRevocable {
		stages = append(stages, newStage(fairPass, visitForFairShares, firm), newStage(revocablePass, visitForRevocable, revocable))
	} else {
		stages = append(stages, newStage(fairPass, visitForFairShares, firm, revocable))
	}
	if config.LendIdle {
		stages = append(stages, newStage(lendingPass, visitForLoans, round{line: firmLine, borrows: true}))
	}
	return stages
}

func newStage(p pass, visitAgents func(*state, *stage), rounds ...round) stage {
	in := stage{pass: p, visitAgents: visitAgents}
	for _, first := range rounds {
		second := first
		second.ignoresTurns = true
		in.rounds = append(in.rounds, &first)
		in.secondRounds = append(in.secondRounds, &second)
	}
	return in
}

func visitForGuarantees(s *state, in *stage) {
	if !s.anyoneIsEntitled() {
		return
	}
	for ag := range s.agenda.InOrder() {
		s.visit(ag, guaranteePass, in.rounds)
		if !s.anyoneIsEntitled() {
			return
		}
	}
}

func visitForFairShares(s *state, in *stage) {
	mayTopUp := s.minimums.topUps && len(s.made) > 0
	if !s.anyoneHasAllowance(mayTopUp) {
		return
	}
	for ag := range s.agenda.InOrder() {
		s.visit(ag, fairPass, in.rounds)
		if ag.ticket.Shelf() == agenda.Due {
			s.visited = append(s.visited, ag)
		}
		if !s.anyoneHasAllowance(mayTopUp) {
			return
		}
	}
}

func visitForRevocable(s *state, in *stage) {
	if s.work.specialAgents == 0 || s.minimums.revocableSeats == 0 {
		return
	}
	for ag := range s.agenda.InOrder() {
		s.visit(ag, revocablePass, in.rounds)
	}
}

func visitForLoans(s *state, in *stage) {
	if s.minimums.revocableSeats == 0 || !s.order.HasListeners() {
		return
	}
	for ag := range s.agenda.InOrder() {
		if s.work.specialAgents == 0 && s.loanPool().IsEmpty() {
			return
		}
		s.visit(ag, lendingPass, in.rounds)
		if ag.ticket.Shelf() == agenda.Due {
			ag.blockedIn = s.cycle // the fair pass may have ended before it, for want of a budget
			s.visited = append(s.visited, ag)
		}
	}
}
