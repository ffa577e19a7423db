package referee

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

// contrary wants the opposite of each of the allocator's own answers.
var contrary = allocator.Policy{
	RequestOrder: func(r allocator.Arrival) time.Duration { return -r.Default },
	VictimCost:   func(v allocator.Victim) float64 { return 1 / (1 + v.Default) },
	AgentCost:    func(c allocator.Candidate) float64 { return -c.Default },
}

// agreeing returns each of them.
var agreeing = allocator.Policy{
	RequestOrder: func(r allocator.Arrival) time.Duration { return r.Default },
	VictimCost:   func(v allocator.Victim) float64 { return v.Default },
	AgentCost:    func(c allocator.Candidate) float64 { return c.Default },
}

// All checks are made but two, which rest on the policy: the longest wait, and whether a gang was too much to lose.
func TestPromisesUnderAContraryPolicy(t *testing.T) {
	t.Parallel()
	config := allocator.Batch()
	config.Policy = contrary
	checks := []*check{evictionBuysStart, noVictimIsSpare, evictionsEnd, booksAgree}
	playPromises(t, Generate, config, checks, policyEffort)
}
