package preempt

import (
	"slices"

	"github.com/allot/allot/resources"
)

// Scope is the roles among which priorities are compared. Unless the settings say otherwise, each role has its own.
type Scope struct {
	// IsListed is false if it is the frameworks of one role.
	IsListed bool
	// Root has all of it within, and Due is the dominant share that Root is due.
	// They are set only if it is listed, and is not the whole cluster.
	Root *Role
	Due  float64

	// lowest and highest are the priorities of its victims that are not leaving.
	lowest, highest int
	hasTasks        bool
}

func (sc *Scope) notePriority(priority int) {
	if !sc.hasTasks {
		sc.hasTasks = true
		sc.lowest, sc.highest = priority, priority
	}
	sc.lowest, sc.highest = min(sc.lowest, priority), max(sc.highest, priority)
}

func (sc *Scope) hasOnePriority() bool { return sc.lowest == sc.highest }

func (v *Victim) scope() *Scope { return v.role().Scope }

// isAllIn reports whether all the roles that it runs under are in one scope.
func (v *Victim) isAllIn(sc *Scope) bool {
	return !slices.ContainsFunc(v.Stakes, func(stake Stake) bool { return stake.Role.Scope != sc })
}

// party is who stands for a role in a question of fair share. Within its scope that is its own frameworks.
// Against an outsider it is the whole scope, as priorities and not dues have divided what that has.
type party struct {
	held    resources.Quantities
	due     float64
	isScope bool
}

func (r *Role) partyAgainst(other *Role) party {
	if sc := r.Scope; sc.Root != nil && sc != other.Scope {
		return party{held: sc.Root.Held, due: sc.Due, isScope: true}
	}
	return party{held: r.OwnHeld, due: r.Due}
}

func (p party) isAboveDue(total resources.Quantities) bool {
	return p.held.DominantShare(total) > p.due
}

func (p party) partOfDue(total resources.Quantities) float64 {
	return p.held.DominantShare(total) / max(p.due, rounding)
}

// putForward adds a role's first victim to those of other roles, so that each scope has only its first there.
func (rk *ranking) putForward(firsts []*Victim, v *Victim) []*Victim {
	for i := 0; v.scope().IsListed && i < len(firsts); i++ {
		if firsts[i].scope() != v.scope() {
			continue
		}
		if rk.compare(v, firsts[i]) < 0 {
			firsts[i] = v
		}
		return firsts
	}
	return append(firsts, v)
}
