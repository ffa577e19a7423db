package amounts

import (
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// SameDevice reports whether two items are parts of one device, whatever their reservations.
func SameDevice(a, b resources.Resource) bool {
	return a.IsDevice() && a.Device().ID == b.Device().ID && a.Name() == b.Name()
}

// ChargeOf returns what quota counts for that much of a scalar item: under its name, and under its model's.
func ChargeOf(item resources.Resource, amount resources.Scalar) (charge resources.Quantities) {
	charge = charge.With(item.Name(), amount)
	if model := item.Device().Model; model != "" {
		charge = charge.With(vector.ModelName(item.Name(), model), amount)
	}
	return charge
}

// WithModels is r.Quantities, with devices under their models' names too.
func WithModels(r resources.Resources) resources.Quantities {
	if !r.Has(resources.Resource.IsDevice) {
		return r.Quantities()
	}
	var models vector.Builder
	for item := range r.All() {
		if item.IsDevice() && item.Device().Model != "" {
			models.Add(vector.Custom, vector.ModelName(item.Name(), item.Device().Model), int64(item.Amount()))
		}
	}
	return r.Quantities().Add(resources.Quantities(models.Vector()))
}

// Models returns the amounts of q that are of models.
func Models(q resources.Quantities) resources.Quantities {
	return resources.Quantities(InPlace(&q).Models())
}

// WithoutModels returns the other amounts, in which each device counts once.
func WithoutModels(q resources.Quantities) resources.Quantities {
	if !InPlace(&q).HasCustom() {
		return q
	}
	return q.Sub(Models(q))
}

// OfAnyModel widens a budget that says nothing of models to all those that r has.
func OfAnyModel(budget resources.Quantities, r resources.Resources) resources.Quantities {
	if !r.Has(resources.Resource.IsDevice) {
		return budget
	}
	return budget.Max(Models(r.PlainQuantities()))
}

// ByName returns q with the amount of each model under the name that it is a model of, where that is more.
func ByName(q resources.Quantities) resources.Quantities {
	byName := WithoutModels(q)
	for counted, amount := range Models(q).All() {
		name, _ := vector.SplitModel(counted)
		byName = byName.With(name, max(byName.Get(name), amount))
	}
	return byName
}

// OfModels returns a charge whose devices are all of one model. That is the first of models, by their names as quota has them.
func OfModels(charge, models resources.Quantities) resources.Quantities {
	for counted := range models.All() {
		if name, model := vector.SplitModel(counted); model != "" && charge.Get(name) > 0 {
			return WithoutModels(charge).With(counted, charge.Get(name))
		}
	}
	return charge
}
