package resources_test

import "github.com/allot/allot/resources"

var (
	parse      = resources.MustParse
	quantities = resources.MustParseQuantities
	limits     = resources.MustParseLimits
)
