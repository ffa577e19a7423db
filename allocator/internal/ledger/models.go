package ledger

import "github.com/allot/allot/internal/vector"

// earmark keeps the part of a guarantee that names a model from being spent on another. Say a role is
// guaranteed gpus:2, both A100. If it took two T4s for that, the A100s would still be kept for it, and
// another role's guarantee could find nothing that it may have.
func earmark(amount, entitled *vector.Vector) {
	named := sumOfModels(entitled)
	if named.IsEmpty() {
		return
	}
	models := amount.Models()
	for counted, most := range models.Custom() {
		name, _ := vector.SplitModel(counted)
		unnamed := max(amount.Get(name)-named.Get(name), 0)
		amount.Put(counted, min(most, entitled.Get(counted)+unnamed))
	}
}

// sumOfModels returns the amounts of v's models, each under the name that it is a model of.
func sumOfModels(v *vector.Vector) (sum vector.Vector) {
	for counted, part := range v.Custom() {
		if name, model := vector.SplitModel(counted); model != "" {
			sum.Put(name, sum.Get(name)+part)
		}
	}
	return sum
}

// raiseToModels has a role that is owed an A100 be owed a gpu too, however many others it uses.
func raiseToModels(owed *vector.Vector) {
	if owed.HasCustom() {
		sum := sumOfModels(owed)
		owed.Raise(&sum)
	}
}

// withoutOtherModels takes off unused what is guaranteed of the models that a charge does not use, if it names any.
// But a charge may have some devices of any model beside those that it names, and these can use the others.
func withoutOtherModels(unused vector.Vector, charge *vector.Vector) vector.Vector {
	if !unused.HasCustom() || !charge.HasCustom() {
		return unused
	}
	others := unused
	others.Sub(charge)
	earmarked, named := sumOfModels(&others), sumOfModels(charge)
	earmarked.KeepNamesOf(&named)
	ofAnyModel := *charge
	ofAnyModel.Sub(&named)
	earmarked.Sub(&ofAnyModel)
	unused.Sub(&earmarked)
	return unused
}

// assuredOf returns the part of an amount that is within a guarantee. One that names no model is good for any, and one that does for no other.
func assuredOf(amount vector.Vector, guarantee *vector.Vector) vector.Vector {
	named, models := sumOfModels(guarantee), amount.Models()
	amount.Lower(guarantee)
	for counted, most := range models.Custom() {
		name, _ := vector.SplitModel(counted)
		unnamed := max(guarantee.Get(name)-named.Get(name), 0)
		amount.Put(counted, min(most, guarantee.Get(counted)+unnamed))
	}
	return amount
}

// modelsBeyond takes off each model of an amount the part of a credit that names no model, as that is good for any.
func modelsBeyond(amount vector.Vector, credit *vector.Vector) vector.Vector {
	models := amount.Models()
	covered := assuredOf(models, credit)
	for counted, part := range models.Custom() {
		byName := max(covered.Get(counted)-credit.Get(counted), 0)
		amount.Put(counted, part-byName)
	}
	return amount
}

// clampBeyond cuts an amount to an allowance, but not below a guarantee.
func clampBeyond(amount *vector.Vector, allowance *vector.Bounds, guarantee *vector.Vector) {
	assured, models := assuredOf(*amount, guarantee), amount.Models()
	amount.Clamp(allowance)
	for counted := range models.Custom() {
		name, _ := vector.SplitModel(counted)
		amount.Put(counted, min(amount.Get(counted), amount.Get(name)))
	}
	amount.Raise(&assured)
}

// dropWithModels is for a claim that is part of a guarantee. What it lacks of that in models is no claim to any others of their name.
func dropWithModels(claim, guarantee *vector.Vector) {
	if !guarantee.HasCustom() {
		return
	}
	lost := *guarantee
	lost.Sub(claim)
	byName := sumOfModels(&lost)
	most := *guarantee
	most.Sub(&byName)
	claim.Lower(&most)
}
