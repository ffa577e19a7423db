package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// dispute weighs the searching role, the claimant, against another that has a stake in a victim.
// Only the roles below common count, on either side.
type dispute struct {
	*Search
	victim *Victim
	stake  *Stake
	common *Role
	short  resources.Quantities // without models
	// model is that of the claimant's task, if that is known.
	model resources.Quantities
	// setAside is what the other role's guarantee is judged without.
	setAside resources.Quantities
}

// isWonByGuarantee is for a claimant that stays within its guarantee. That is a claim to the names that it has. To
// the other names it is a claim as far as it brings them, and beyond that the two roles stand as equals.
func (d dispute) isWonByGuarantee() bool {
	d.setAside = d.lowerPriorities()
	claim := d.claimWithStake()
	if !d.isCovered(claim) || d.isProtected(d.contestedByModel(claim)) {
		return false
	}
	taken := amounts.InNamesOf(d.stake.Counted, d.short)
	if d.isCovered(amounts.InNamesOf(claim, taken)) {
		return true
	}
	return !d.isBroughtByOwnGuarantee() && (d.isBroughtToClaimant(claim, taken) || d.staysBelowIn(d.short))
}

// Due says how far a role may take for fair share.
type Due struct {
	// Share is the dominant share below which it may.
	Share float64
	// Amount lets it take what stays within that, although it has more than its due of another name.
	Amount resources.Quantities
}

// Allows reports whether a role that holds that much may take more.
func (d Due) Allows(held, more, total resources.Quantities) bool {
	after := amounts.InNamesOf(amounts.InNamesOf(held.Add(more), more), total)
	return held.DominantShare(total) < d.Share || !after.IsEmpty() && d.Amount.Contains(after)
}

// isWonByShare is for a claimant below its due, against a role above its own.
func (d *dispute) isWonByShare() bool {
	held, gain := d.Role.OwnHeld.Sub(d.settled), d.gain(d.stake).Add(d.settled)
	if !d.Due.Allows(held, gain, d.Cluster.Total) || !d.isAboveDue(d.stake.Role) {
		return false
	}
	return !d.isProtected(d.short) && d.staysBelowIn(d.Cluster.Total) && !d.wouldBeWonBack()
}

// wouldBeWonBack reports whether the other role's guarantee would take the same names back.
func (d *dispute) wouldBeWonBack() bool {
	return d.isProtected(d.stake.Charge) && !d.staysBelowIn(d.short) || d.isBroughtByOwnGuarantee() || d.leavesAClaim()
}

// leavesAClaim reports whether the stake would take its role so far below its guarantee that a smaller task of its own is within it.
func (d *dispute) leavesAClaim() bool {
	r := d.stake.Role
	if !d.stake.straddlesBelow(d.common) {
		return false
	}
	d.Cluster.take(d.victim)
	defer d.Cluster.spare(d.victim)
	isElastic := len(d.victim.members) > 0
	return isElastic || r.HasClaim(d.stop()) || slices.ContainsFunc(r.victims, func(v *Victim) bool {
		return v.isGone() && v.isRunning() && r.Account.Covers(v.Stakes[0].Charge, d.stop())
	})
}

// lowerPriorities returns the charge of the tasks that the victim outranks, if the claimant has given up some of its own. Those may well start
// again elsewhere. So the other role is taken to give up its own too, or the two could take the same room from each other in turn.
func (d *dispute) lowerPriorities() (charge resources.Quantities) {
	if !slices.ContainsFunc(d.victims, func(own *Victim) bool { return own.Ground == ForPriority && own.isTaken }) {
		return charge
	}
	for _, v := range d.stake.Role.victims {
		if v.isRunning() && !v.isGone() && len(v.members) == 0 && v.Priority < d.victim.Priority {
			charge = charge.Add(v.Stakes[0].Charge)
		}
	}
	return charge
}

// claimWithStake returns what the claimant stands to be charged. Tasks that take any model would get that of the stake.
func (d *dispute) claimWithStake() resources.Quantities {
	gain, models := d.gain(d.stake), d.model
	if models.IsEmpty() && amounts.Overlap(amounts.ByName(amounts.Models(d.stake.Charge)), d.short) {
		models = amounts.Models(d.stake.Charge)
	}
	return amounts.OfModels(gain, models)
}

// contestedByModel returns the names that are short, with a model in place of its name where the stake has one that the claimant is owed.
func (d *dispute) contestedByModel(claim resources.Quantities) resources.Quantities {
	owed := amounts.InNamesOf(amounts.Models(claim), d.Role.Account.Unmet().Min(d.stake.Charge))
	replaced := amounts.InNamesOf(d.short, amounts.ByName(owed))
	if replaced.IsEmpty() {
		return d.short
	}
	return d.short.Sub(replaced).Add(owed)
}

// stop returns the account at which guarantees no longer count, or nil.
func (d *dispute) stop() *ledger.Account {
	if d.common == nil {
		return nil
	}
	return d.common.Account
}

func (d *dispute) isCovered(claim resources.Quantities) bool {
	return d.Role.Account.Covers(claim, d.stop())
}

func (d *dispute) isProtected(names resources.Quantities) bool {
	for r := d.stake.Role; r != d.common; r = r.Parent {
		if r.Account.Protects(d.stake.Charge, names, r.planned.Add(d.setAside)) {
			return true
		}
	}
	return false
}

// brought returns what a role's guarantee brings of the names that it lacks: the same part of the cluster.
func (c *Cluster) brought(r *Role) resources.Quantities {
	guarantees := r.Account.Quota().Guarantees
	if guarantees.IsEmpty() {
		return guarantees
	}
	part := amounts.Scaled(c.Total, min(guarantees.DominantShare(c.Total), 1))
	return part.Sub(amounts.InNamesOf(part, guarantees))
}

func (d *dispute) isBroughtToClaimant(claim, taken resources.Quantities) bool {
	for r := d.Role; r != d.common; r = r.Parent {
		after := amounts.InNamesOf(r.Held.Add(claim), taken)
		if d.Role.Account.Covers(claim, r.Account.Parent()) && d.Cluster.brought(r).Contains(after) {
			return true
		}
	}
	return false
}

// isBroughtByOwnGuarantee reports whether the other role has no more of the names that are short than a guarantee
// brings it, and has a use for that guarantee: the stake itself, or a request that waits.
// Names that count toward no share, such as ports, are brought in any amount.
func (d *dispute) isBroughtByOwnGuarantee() bool {
	charge := d.stake.Charge
	taken := amounts.InNamesOf(d.stake.Counted, d.short)
	isUncounted := !amounts.InNamesOf(d.short, d.Cluster.Total).Equal(d.short)
	for r := d.stake.Role; r != d.common; r = r.Parent {
		if r.Account.Quota().Guarantees.IsEmpty() {
			continue
		}
		isBrought := isUncounted || d.Cluster.brought(r).Contains(amounts.InNamesOf(r.Held.Sub(d.setAside), taken))
		if isBrought && (r.Account.Protects(charge, charge, r.planned.Add(d.setAside)) || d.stake.Role.HasClaim(d.stop())) {
			return true
		}
	}
	return false
}

// staysBelowIn reports whether the claimant is below the other role now, and will not be above it afterwards, in some names.
func (d *dispute) staysBelowIn(names resources.Quantities) bool {
	total := amounts.InNamesOf(d.Cluster.Total, names)
	if total.IsEmpty() {
		return true
	}
	mine, theirs := d.sidesAgainst(d.rivalIn(d.stake), total)
	theirsAfter := theirs.shareOf(theirs.held.Sub(d.stake.Counted))
	return mine.shareOf(mine.held) < theirsAfter && mine.shareOf(mine.held.Add(d.gain(d.stake))) <= theirsAfter
}

// rival is a role that is taken from, with the names that either it or the claimant has at stake.
type rival struct {
	role  *Role
	names resources.Quantities
}

func (s *Search) rivalIn(stake *Stake) rival { return rival{stake.Role, s.names().Max(stake.Counted)} }

// staysBelowAll reports whether the claimant is not above any role that it has taken from for fair share.
func (s *Search) staysBelowAll() bool {
	return !slices.ContainsFunc(s.Role.yielded, func(r rival) bool {
		mine, theirs := s.sidesAgainst(r, s.Cluster.Total)
		return mine.shareOf(mine.held) > theirs.shareOf(theirs.held)
	})
}

// side is one of two roles, or the ancestor of it that stands against the other where their paths part.
type side struct {
	held, total resources.Quantities
	weight      float64
}

func (s side) shareOf(held resources.Quantities) float64 {
	return held.DominantShare(s.total) / s.weight
}

func (s *Search) sidesAgainst(r rival, total resources.Quantities) (mine, theirs side) {
	common := s.commonWith(r.role)
	return s.Role.sideBelow(common, total, r.names), r.role.sideBelow(common, total, r.names)
}

// sideBelow judges an ancestor only on the names at stake, or a role would lose one name because its sibling has all of another.
func (r *Role) sideBelow(common *Role, total, atStake resources.Quantities) side {
	switch {
	case r == common:
		return side{r.OwnHeld, total, 1}
	case r.Parent == common:
		return side{r.Held, total, r.Weight}
	}
	for r.Parent != common {
		r = r.Parent
	}
	return side{r.Held, amounts.InNamesOf(total, atStake), r.Weight}
}
