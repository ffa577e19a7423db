package input

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseTime(f *testing.F) {
	for _, text := range []string{"90", "1h 30m", "2.5d12h", "18250d", "18251d", "-1m", "1e3", "NaN", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseTime(text)
		if err != nil {
			require.ErrorContains(t, err, Quote(text))
			return
		}
		require.True(t, d >= 0 && d <= MaxTime, d)
		again, err := ParseTime(d.String())
		require.NoError(t, err)
		require.Equal(t, d, again)
	})
}
