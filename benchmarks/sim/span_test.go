package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpanText(t *testing.T) {
	for text, want := range map[string]Span{
		"0":                    Fixed(0),
		"1.5":                  Fixed(1500 * time.Millisecond),
		"1d 6h":                Fixed(30 * time.Hour),
		"0.5d":                 Fixed(12 * time.Hour),
		"1s .. 2m":             Uniform(time.Second, 2*time.Minute),
		"Exp( 2h )":            Exponential(2 * time.Hour),
		"lognormal(10m, 1.25)": LogNormal(10*time.Minute, 1.25),
	} {
		got, err := parseSpan(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "-1s", "soon", "1d5", "2m..1m", "exp(1s, 2)", "lognormal(1s)", "lognormal(1s, NaN)", "normal(1s)", "99999d", "1 000 000 000 000"} {
		_, err := parseSpan(text)
		assert.Error(t, err, text)
	}
}

func TestSpanDraws(t *testing.T) {
	const n = 20_000
	// The quartiles of each law, from its formula.
	for span, want := range map[Span][]float64{
		Uniform(time.Second, 5*time.Second): {2, 3, 4},
		Exponential(time.Second):            {0.2877, 0.6931, 1.3863},
		LogNormal(time.Second, 1):           {0.5094, 1, 1.963},
	} {
		random, draws := stream(1, "test", "", 0), make([]float64, n)
		for i := range draws {
			draws[i] = span.draw(random).Seconds()
		}
		slices.Sort(draws)
		assert.InEpsilonSlice(t, want, []float64{draws[n/4], draws[n/2], draws[3*n/4]}, 0.05)
	}
}
