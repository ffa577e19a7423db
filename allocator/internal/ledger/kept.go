package ledger

import (
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// A plan keeps quota as well as room, or a role's small tasks would use up its limit or guarantee
// again and again while its large one waits. So the ledger has a second set of figures, worked out
// as if all that is kept had been granted. They only ever narrow the real ones: a plan may fail, and
// the headroom for its role's guarantee must then still be there.
type withKept struct {
	kept            vector.Vector
	owed, owedBelow vector.Vector
}

func (a *Account) changeKept(change func(sum, amount *vector.Vector), amount resources.Quantities) {
	a.ledger.startKeeping()
	for p := a; p != nil; p = p.parent {
		change(&p.withKept.kept, vectorOf(&amount))
		if p.hasGuarantee {
			p.updateOwedWithKept()
		}
	}
}

func (l *Ledger) startKeeping() {
	if l.hasKept {
		return
	}
	l.hasKept = true
	l.requiredWithKept = l.required
	for _, a := range l.withQuota {
		a.withKept.owed = a.owed
		a.withKept.owedBelow = a.owedBelow
	}
}

func (a *Account) updateOwedWithKept() {
	above := &a.ledger.requiredWithKept
	if a.parent != nil {
		above = &a.parent.withKept.owedBelow
	}
	k := &a.withKept
	above.Sub(&k.owed)
	k.owed.Set(&a.guarantee)
	k.owed.Sub(&a.charged)
	k.owed.Sub(&k.kept)
	k.owed.Raise(&k.owedBelow)
	raiseToModels(&k.owed)
	above.Add(&k.owed)
}

// addUnkept is addUnused, less what plans keep.
func (a *Account) addUnkept(sum *vector.Vector) {
	if !a.ledger.hasKept {
		a.addUnused(sum)
		return
	}
	unused := a.withKept.owed
	unused.Sub(&a.withKept.owedBelow)
	sum.Add(&unused)
}

// UnmetBesideKept is Unmet, less what plans keep.
func (a *Account) UnmetBesideKept() resources.Quantities {
	var sum vector.Vector
	for q := a; q != nil; q = q.parent {
		q.addUnkept(&sum)
	}
	return resources.Quantities(sum)
}

// SurplusBesideKept is Surplus, less what plans keep. Idle is the kept room that is part of the available headroom.
func (l *Ledger) SurplusBesideKept(idle resources.Quantities) resources.Quantities {
	if !l.hasKept {
		return l.Surplus()
	}
	var surplus resources.Quantities
	l.fillSurplus(vectorOf(&surplus), &l.requiredWithKept)
	return surplus.Sub(idle).Min(l.Surplus())
}

// LeaveKept narrows a budget so that it leaves plans what they keep. No plan stands against another role's guarantee.
func (a *Account) LeaveKept(b *Budget, idle resources.Quantities) {
	if !a.ledger.hasKept {
		return
	}
	b.Entitled = b.Entitled.Min(a.UnmetBesideKept())
	most := b.Entitled.Add(a.ledger.SurplusBesideKept(idle))
	if l := a.ledger; b.reach >= Firm && l.lends {
		credit := a.credit(b.reach, nil)
		idle = resources.Quantities(modelsBeyond(vector.Vector(idle), &credit))
		supply, required := l.Available().Add(a.UnmetBesideKept()), idle.Add(resources.Quantities(l.requiredWithKept))
		most = resources.Quantities(a.withCredit(b.reach, supply, required))
		most = most.Max(resources.Quantities(a.inPlaceOfRecallable(supply, required, true)))
	}
	whole := vector.Vector(b.Amount)
	b.Amount = b.Amount.Min(most)
	var unused vector.Vector
	for p := a; p != nil; p = p.parent {
		p.addUnkept(&unused)
		if !p.hasLimits || p.withKept.kept.IsEmpty() {
			continue
		}
		owedToOthers := p.withKept.owed
		owedToOthers.Sub(&unused)
		credit := a.credit(b.reach, p)
		owedToOthers.Sub(&credit)
		allowance := vector.Bounds(p.UnusedLimits())
		allowance.Sub(&p.withKept.kept)
		allowance.Sub(&owedToOthers)
		// The guarantees up to here are the least that is left. One above the limit is no claim within it.
		clampBeyond(vectorOf(&b.Amount), &allowance, &unused)
		clampBeyond(vectorOf(&b.Entitled), &allowance, &unused)
	}
	b.Amount = b.Amount.Max(resources.Quantities(assuredOf(whole, vectorOf(&b.Entitled))))
	a.leaveOwnKept(b)
}

// leaveOwnKept has a role leave its own plans their part of each limit. Its guarantee is no claim against those.
func (a *Account) leaveOwnKept(b *Budget) {
	if a.withKept.kept.IsEmpty() {
		return
	}
	for p := a; p != nil; p = p.parent {
		left := p.UnusedLimits().Sub(resources.Quantities(a.withKept.kept))
		b.Amount, b.Entitled = left.Clamp(b.Amount), left.Clamp(b.Entitled)
	}
}
