package ledger

import (
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// Reach says what a budget may draw on. Each has all that those before it have.
type Reach uint8

const (
	// SurplusOnly is what no guarantee needs.
	SurplusOnly Reach = iota
	// Guaranteed adds the role's own guarantee.
	Guaranteed
	// Firm is for a request's task that cannot be recalled. It adds the idle guarantees that recalling other tasks would make good.
	Firm
	// Borrowing is for a recallable task. It adds all that others lend.
	Borrowing
)

// WithoutBorrowing is for a task that must not borrow for now. A recallable one does not even keep the reach
// of a firm one, as that may turn other tasks of its role into borrowers.
func (r Reach) WithoutBorrowing() Reach {
	if r == Borrowing {
		return Guaranteed
	}
	return r
}

// Budget is what a role may be given of plain scalars.
type Budget struct {
	Amount resources.Quantities
	// Entitled is the part of Amount that comes out of the role's own guarantee.
	Entitled resources.Quantities

	reach Reach
}

// FillBudget works out the role's budget: min(allowance, entitled + surplus), as far as its reach goes.
// It fills b, where it could return one, as a cycle asks this for every role that it tries.
func (a *Account) FillBudget(b *Budget, reach Reach) {
	a.FillBudgetBeforeLimits(b, reach)
	amount, entitled := vectorOf(&b.Amount), vectorOf(&b.Entitled)
	for p := a; p != nil; p = p.parent {
		if p.hasLimits {
			var allowance vector.Bounds
			a.allowanceUnder(&allowance, p, reach)
			amount.Clamp(&allowance)
			entitled.Clamp(&allowance)
		}
	}
	// A task that can be recalled may use up under a limit what is kept there for a model.
	if entitled.HasCustom() && reach != Borrowing {
		earmark(amount, entitled)
	}
	if reach == Firm && a.ledger.lends {
		inPlace := a.inPlaceOfRecallable(a.ledger.Available().Add(a.Unmet()), a.ledger.Required(), false)
		amount.Raise(&inPlace)
	}
}

// Reach returns that with which it was filled.
func (b *Budget) Reach() Reach { return b.reach }

// FillBudgetBeforeLimits is FillBudget for a role tree that has none.
func (a *Account) FillBudgetBeforeLimits(b *Budget, reach Reach) {
	amount, entitled := vectorOf(&b.Amount), vectorOf(&b.Entitled)
	b.reach = reach
	a.ledger.fillSurplus(amount, &a.ledger.required)
	*entitled = (vector.Vector{})
	if reach >= Guaranteed {
		a.claim(entitled, nil)
		amount.Add(entitled)
	}
	if reach >= Firm && a.ledger.lends {
		*amount = a.withCredit(reach, a.ledger.Available().Add(a.Unmet()), a.ledger.Required())
		amount.Raise(entitled)
		if unmet := vector.Vector(a.Unmet()); unmet.HasCustom() && reach == Firm {
			earmark(amount, &unmet)
			amount.Raise(entitled)
		}
	}
}

// withCredit returns what a supply and the role's credit leave of what is required.
func (a *Account) withCredit(reach Reach, supply, required resources.Quantities) vector.Vector {
	left := a.credit(reach, nil)
	left.Add(vectorOf(&supply))
	left.Sub(vectorOf(&required))
	return left
}

// inPlaceOfRecallable returns what a firm task may have of a guarantee that only recallable tasks use. It is those that then
// borrow, so this holds even while the cluster is short. Supply and required are as for withCredit.
func (a *Account) inPlaceOfRecallable(supply, required resources.Quantities, isBesideKept bool) vector.Vector {
	unused := a.guaranteeBesideFirm(isBesideKept)
	if unused.IsEmpty() {
		return unused
	}
	most := a.withCredit(Borrowing, supply, required)
	most.Lower(&unused)
	dropWithModels(&most, &unused)
	allowance := a.AllowanceFor(Firm)
	most.Clamp((*vector.Bounds)(&allowance))
	return most
}

// guaranteeBesideFirm returns what would be unused of the nearest guarantee, without the tasks that can be recalled.
// One that is shared with children that have their own does not count, as those go first while the cluster is short.
func (a *Account) guaranteeBesideFirm(isBesideKept bool) (unused vector.Vector) {
	q := a
	for q != nil && !q.hasGuarantee {
		q = q.parent
	}
	if q == nil || q.HasGuaranteeBelow() {
		return unused
	}
	unused = q.lending.recallable
	unused.Add(&q.lending.returnableBelow)
	unused.Add(&q.guarantee)
	unused.Sub(&q.charged)
	if isBesideKept {
		unused.Sub(&q.withKept.kept)
	}
	unused.KeepNamesOf(&q.guarantee)
	return unused
}

// fillSurplus sets surplus to the supply beyond what is required.
func (l *Ledger) fillSurplus(surplus, required *vector.Vector) {
	surplus.Set(&l.available)
	if l.hasRecallable {
		*surplus = vector.Vector(l.supply())
	}
	surplus.Sub(required)
}

// supply returns the available headroom, with the idle guarantees that recallable tasks have borrowed.
func (l *Ledger) supply() resources.Quantities {
	return l.Available().Add(l.Lendable().Sub(l.Lent()).Min(l.Returnable()))
}

// Surplus returns what can be handed out for good without touching any guarantee.
func (l *Ledger) Surplus() (surplus resources.Quantities) {
	l.fillSurplus(vectorOf(&surplus), &l.required)
	return surplus
}

// Allowance returns how much more the role may be given under its limits and its
// ancestors', leaving what is guaranteed to others below those limits.
func (a *Account) Allowance() resources.Limits { return a.AllowanceFor(Guaranteed) }

// AllowanceFor is Allowance for a task that may reach into those guarantees.
func (a *Account) AllowanceFor(reach Reach) (allowance resources.Limits) {
	for p := a; p != nil; p = p.parent {
		if p.hasLimits {
			var under vector.Bounds
			a.allowanceUnder(&under, p, reach)
			(*vector.Bounds)(&allowance).Tighten(&under)
		}
	}
	return allowance
}

// AllowanceUnder is AllowanceFor with the limits of one account alone: a itself or an ancestor.
func (a *Account) AllowanceUnder(p *Account, reach Reach) (allowance resources.Limits) {
	a.allowanceUnder((*vector.Bounds)(&allowance), p, reach)
	return allowance
}

// allowanceUnder sets allowance to what p's limits leave beside what others are owed and do not lend, or to the role's claim under p if that is more.
func (a *Account) allowanceUnder(allowance *vector.Bounds, p *Account, reach Reach) {
	allowance.Set(&p.limits)
	allowance.Sub(&p.charged)
	mayOweOthers := !p.owedBelow.IsEmpty() || p != a && !p.owed.IsEmpty()
	if !mayOweOthers && !p.hasOnLoan {
		return
	}
	var claim vector.Vector
	a.claim(&claim, p)
	notOwedToOthers := a.credit(reach, p)
	for q := a; q != p.parent; q = q.parent {
		q.addUnused(&notOwedToOthers)
	}
	owedToOthers := p.owed
	owedToOthers.Sub(&notOwedToOthers)
	// Taking the claim off and adding it again makes it the least that is left.
	allowance.Sub(&owedToOthers)
	allowance.Sub(&claim)
	allowance.Add(&claim)
	// Loans under p give way to a guarantee, so they come out of what is owed to others first. But until they have, they are there.
	if p.hasOnLoan {
		unused := p.UnusedLimits()
		allowance.Tighten((*vector.Bounds)(&unused))
	}
}
