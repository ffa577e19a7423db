package resources_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/resources"
)

func addSeeds(f *testing.F) {
	for _, c := range slices.Concat(spellings, mistakes) {
		f.Add(c[0])
	}
}

func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := resources.Parse(text)
		if err != nil {
			require.ErrorIs(t, err, resources.ErrInvalid)
			return
		}
		assertSurvives(t, r)
	})
}

func FuzzParseAmounts(f *testing.F) {
	addSeeds(f)
	for _, seed := range []string{"disk:1|cpus:1;mem:32", `["cpus:1",{"mem":{"value":2}}]`, "default", `{"name":{"value":1},"a_revocable":{"value":0}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q, quantitiesErr := resources.ParseQuantities(text)
		l, limitsErr := resources.ParseLimits(text)
		m, minimumErr := resources.ParseMinimum(text)
		for _, err := range []error{quantitiesErr, limitsErr, minimumErr} {
			if err != nil {
				require.ErrorIs(t, err, resources.ErrInvalid)
			}
		}
		assertSurvives(t, q)
		assertSurvives(t, l)
		assertSurvives(t, m)
	})
}
