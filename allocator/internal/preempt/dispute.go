package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// dispute weighs the claimant against another that has a stake in a victim.
// Only the roles below common count, on either side.
type dispute struct {
	*Claimant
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
	if d.HasGoneRound && d.leavesAClaim() {
		return false
	}
	taken := amounts.InNamesOf(d.stake.Counted, d.short)
	if d.isCovered(amounts.InNamesOf(claim, taken)) {
		return true
	}
	if d.isBroughtByOwnGuarantee() {
		// The cluster has enough for both, but not where both need it.
		return d.isShortCounted() && d.isBroughtToClaimant(claim, taken) && d.staysBelowIn(d.short)
	}
	return d.isBroughtToClaimant(claim, taken) || d.staysBelowIn(d.short)
}

// isShortCounted is false if a name is short that counts toward no share, such as ports.
func (d *dispute) isShortCounted() bool {
	return amounts.InNamesOf(d.short, d.Cluster.Total).Equal(d.short)
}

// Dues has one for a claim within the role's scope, and one for a claim against an outsider if the scope has a root.
type Dues struct{ Own, OfScope Due }

// Due says how far a role may take for fair share.
type Due struct {
	// Share is the dominant share below which it may.
	Share float64
	// Amount lets it take what stays within that, although it has more than its due of another name.
	Amount resources.Quantities
}

// Allows reports whether a role that holds that much may take more. Tasks are whole, so it may end up above
// its due, but only from well below it: past use makes a due of 4 one of 4.003, which is no ground for a fifth task.
func (d Due) Allows(held, more, total resources.Quantities) bool {
	const wellBelow = 0.95
	after := amounts.InNamesOf(amounts.InNamesOf(held.Add(more), more), total)
	if d.Amount.IsEmpty() {
		return held.DominantShare(total) < d.Share
	}
	return held.DominantShare(total) < d.Share*wellBelow || !after.IsEmpty() && d.Amount.Contains(after)
}

// rounding is more than the error in a sum of shares.
const rounding = 1e-9

// isWonByShare is for a claimant below its due, against a role above its own.
func (d *dispute) isWonByShare() bool {
	mine, theirs, total := d.Role.partyAgainst(d.stake.Role), d.stake.Role.partyAgainst(d.Role), d.Cluster.Total
	held, gain, due := mine.held.Sub(d.settled), d.gain(d.stake).Add(d.settled), d.Dues.Own
	if mine.isScope {
		due = d.Dues.OfScope
	}
	if !due.Allows(held, gain, total) || !theirs.isAboveDue(total) && !d.keepsMoreOfItsDue(mine, theirs) {
		return false
	}
	return !d.isProtected(d.short) && d.staysBelowIn(total) && !d.wouldBeWonBack()
}

// isWonByPriority is for a claimant that outranks the victim. Only a guarantee stands against that.
func (d *dispute) isWonByPriority() bool { return !d.isProtected(d.short) && !d.wouldBeWonBack() }

// keepsMoreOfItsDue is for dues that cannot be met, as they count on room that is idle and of no
// use to the claimant: gpus of another model, say, or pieces that are too small. The other role
// then yields while it keeps as large a part of its due.
func (d *dispute) keepsMoreOfItsDue(mine, theirs party) bool {
	needed := amounts.InNamesOf(d.gain(d.stake), d.short)
	if needed.IsEmpty() || !d.Cluster.Idle.Contains(needed) {
		return false
	}
	kept := theirs.held.Sub(d.stake.Counted).DominantShare(d.Cluster.Total)
	taken := mine.held.Add(d.gain(d.stake)).DominantShare(d.Cluster.Total)
	const slack = 1.05 // dues that differ only by a little past use count as equal
	return float64(kept*mine.due)*slack >= float64(taken*theirs.due)
}

// wouldBeWonBack reports whether the other role's guarantee would take the same names back.
func (d *dispute) wouldBeWonBack() bool {
	isOwedByAnotherName := d.isProtected(d.stake.Charge) && !d.staysBelowIn(d.short)
	return isOwedByAnotherName || d.isBroughtByOwnGuarantee() || d.leavesAClaim()
}

// leavesAClaim reports whether the stake would take its role so far below its guarantee that a
// smaller task of its own is within it.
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

// lowerPriorities returns the charge of the tasks that the victim outranks, if the claimant has given up some of its
// own. Those may well start again elsewhere. So the other role is taken to give up its own too, or the two could take
// the same room from each other in turn.
func (d *dispute) lowerPriorities() (charge resources.Quantities) {
	if !slices.ContainsFunc(d.victims, func(own *Victim) bool { return own.Ground == ForPriority && own.isTaken }) {
		return charge
	}
	for _, v := range d.stake.Role.victims {
		counts := v.isRunning() && !v.isGone() && len(v.members) == 0 // an elastic gang counts by its tasks
		if counts && v.Priority < d.victim.Priority {
			charge = charge.Add(v.Stakes[0].Charge)
		}
	}
	return charge
}

// claimWithStake returns what the claimant stands to be charged. Tasks that take any model would get that of the stake.
func (d *dispute) claimWithStake() resources.Quantities {
	anyModel := d.model
	if anyModel.IsEmpty() && amounts.Overlap(amounts.ByName(amounts.Models(d.stake.Charge)), d.short) {
		anyModel = amounts.Models(d.stake.Charge)
	}
	return d.Parts.claim(d.Part, d.lacking.Min(d.stake.Counted), anyModel)
}

// contestedByModel returns the names that are short, with a model in place of its name where the
// stake has one that the claimant is owed.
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
		if r.Account.Protects(d.stake.Charge, names, d.unusedBy(r)) {
			return true
		}
	}
	return false
}

// unusedBy returns what the guarantee of a role is judged without. An offer may never become a task,
// so none exposes a task that runs.
func (d *dispute) unusedBy(r *Role) resources.Quantities {
	if d.victim.Tier == Offered {
		return r.planned.Add(d.setAside)
	}
	return r.Account.Charged(ledger.Offered).Add(d.setAside) // which has all that is planned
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
	for r := d.stake.Role; r != d.common; r = r.Parent {
		if r.Account.Quota().Guarantees.IsEmpty() {
			continue
		}
		held := amounts.InNamesOf(r.Held.Sub(d.setAside), taken)
		if d.isShortCounted() && !d.Cluster.brought(r).Contains(held) {
			continue
		}
		if r.Account.Protects(charge, charge, d.unusedBy(r)) || d.stake.Role.HasClaim(d.stop()) {
			return true
		}
	}
	return false
}

// staysBelowIn reports whether the claimant is below the other role now, and will not be above it
// afterwards, in some names.
func (d *dispute) staysBelowIn(names resources.Quantities) bool {
	total := amounts.InNamesOf(d.Cluster.Total, names)
	if total.IsEmpty() {
		return true
	}
	mine, theirs := d.Role.sidesAgainst(d.rivalFor(d.stake, d.short), total)
	mineAfter, theirsAfter := mine.held.Add(d.gain(d.stake)), theirs.held.Sub(d.stake.Counted)
	// Dues fill from the guarantees up, so those come before any comparison of shares.
	if mine.isWithinGuarantee(mineAfter) {
		return !theirs.isWithinGuarantee(theirs.held)
	}
	if theirs.isBelowGuarantee(theirsAfter) {
		return false
	}
	theirShare := theirs.shareOf(theirsAfter)
	return mine.shareOf(mine.held) < theirShare && mine.shareOf(mineAfter) <= theirShare
}

// rival is a role that is taken from.
type rival struct {
	role *Role
	// names are those at stake, and main is those of them by which ancestors are compared.
	names, main resources.Quantities
}

// rivalFor goes by the names that are short.
// If none of those counts toward a share, it goes by all that either side has at stake.
func (c *Claimant) rivalFor(stake *Stake, short resources.Quantities) rival {
	counted := amounts.InNamesOf(amounts.InNamesOf(c.names(), short), c.Cluster.Total)
	if counted.IsEmpty() {
		all := c.names().Max(stake.Counted)
		return rival{role: stake.Role, names: all, main: all}
	}
	return rival{role: stake.Role, names: counted, main: dominantOf(counted, c.Cluster.Total)}
}

// dominantOf returns the names of an amount in which it is the largest part of a total.
func dominantOf(amount, total resources.Quantities) (dominant resources.Quantities) {
	most := amount.DominantShare(total)
	for name, part := range amount.All() {
		if one := (resources.Quantities{}).With(name, part); one.DominantShare(total) == most {
			dominant = dominant.Add(one)
		}
	}
	return dominant
}

// staysBelowAll reports whether it is above none of the roles that it has taken from for fair share.
func (r *Role) staysBelowAll(total resources.Quantities) bool {
	return !slices.ContainsFunc(r.yielded, func(other rival) bool {
		mine, theirs := r.sidesAgainst(other, total)
		return !mine.isWithinGuarantee(mine.held) && mine.shareOf(mine.held) > theirs.shareOf(theirs.held)
	})
}

// side is one of two roles, or the ancestor of it that stands against the other where their paths part.
type side struct {
	held, total resources.Quantities
	weight      float64
	// guarantee is that of the names at stake.
	guarantee resources.Quantities
}

// isWithinGuarantee is false if it has none.
func (s side) isWithinGuarantee(held resources.Quantities) bool {
	return !s.guarantee.IsEmpty() && s.guarantee.Contains(amounts.InNamesOf(held, s.guarantee))
}

func (s side) isBelowGuarantee(held resources.Quantities) bool { return !held.Contains(s.guarantee) }

func (s side) shareOf(held resources.Quantities) float64 {
	return held.DominantShare(s.total) / s.weight
}

func (r *Role) sidesAgainst(other rival, total resources.Quantities) (mine, theirs side) {
	common := r.commonWith(other.role)
	return r.sideBelow(common, total, other), other.role.sideBelow(common, total, other)
}

// sideBelow judges an ancestor only on the main names at stake, or a role would lose one name
// because its sibling has all of another.
func (r *Role) sideBelow(common *Role, total resources.Quantities, atStake rival) side {
	if r == common {
		return side{held: r.OwnHeld, total: total, weight: 1}
	}
	if r.Parent != common {
		total = amounts.InNamesOf(total, atStake.main)
	}
	for r.Parent != common {
		r = r.Parent
	}
	guarantee := amounts.InNamesOf(amounts.WithoutModels(r.Account.Quota().Guarantees), atStake.names)
	return side{held: r.Held, total: total, weight: r.Weight, guarantee: guarantee}
}
