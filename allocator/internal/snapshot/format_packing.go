package snapshot

import (
	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/wire"
)

// This file is the format of what packing has learnt.

func codePacking(c *wire.Coder, learnt *pack.Learnt) {
	wire.List(c, &learnt.Mix, func(c *wire.Coder, seen *pack.Seen) {
		codePackShape(c, &seen.Shape)
		wire.Float(c, &seen.Weight)
	})
	wire.List(c, (*[]pack.Price)(&learnt.Prices), codePrice)
	wire.Int(c, &learnt.Schedule.Asked)
	wire.Int(c, &learnt.Schedule.Placed)
	wire.Int(c, &learnt.Schedule.Wait)
	wire.Int(c, &learnt.Schedule.Unfaded)
	wire.Text(c, &learnt.Schedule.Ceiling)
}

func codePackShape(c *wire.Coder, shape *pack.Shape) {
	wire.Text(c, &shape.Amounts)
	wire.List(c, &shape.Models, wire.Name)
}

func codePrice(c *wire.Coder, price *pack.Price) {
	wire.Name(c, &price.Name)
	wire.Float(c, &price.Weight)
	wire.List(c, &price.Needs, wire.Float)
	wire.List(c, &price.Models, func(c *wire.Coder, model *pack.Model) {
		wire.Name(c, &model.Name)
		wire.List(c, &model.Used, wire.Float)
	})
	wire.List(c, &price.Large, func(c *wire.Coder, large *pack.Large) {
		codePackShape(c, &large.Shape)
		wire.Float(c, &large.Bonus)
	})
}
