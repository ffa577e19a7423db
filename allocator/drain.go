package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/check"
)

// Drain is the event of [Allocator.Drain].
type Drain struct {
	Agent AgentID
	Grace time.Duration
}

// Drain empties an agent: it rescinds its offers, makes no more, and recalls its allocations.
// If grace is above zero, those still there after that long are ended. Protected allocations
// and their groups are left to finish. [Config.OnDrained] is told once it is empty.
// ActivateAgent ends the drain, but not that of a [Window].
//
// Tasks with a [Launch.MaxAway] are recalled only as those before them are replaced. The grace period holds for them too.
func (a *Allocator) Drain(id AgentID, grace time.Duration) error { return commit(a, Drain{id, grace}) }

func (e Drain) apply(s *state) error {
	ag, err := s.findAgent(e.Agent)
	if err != nil {
		return err
	}
	if err := check.Duration(e.Grace); err != nil {
		return check.Invalid("grace period", err)
	}
	ag.Drain(e.Grace)
	return nil
}
