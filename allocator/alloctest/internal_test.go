package alloctest

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestUpdateFlag(t *testing.T) {
	for args, want := range map[string][2]bool{ // updating, and the test's own flag
		"":                        {false, false},
		"-update":                 {true, true},
		"-run X --update=true":    {true, true},
		"-update=false":           {false, false},
		"-run -update":            {false, false},
		"-alloctest.update":       {true, false},
		"-alloctest.update=false": {false, false},
	} {
		for _, hasOwn := range []bool{false, true} {
			flags, own := flag.NewFlagSet("test", flag.ContinueOnError), false
			flags.String("run", "", "")
			newArgs, updating := installUpdate(flags, strings.Fields("x.test "+args))
			if hasOwn {
				flags.BoolVar(&own, "update", false, "")
			}
			require.NoError(t, flags.Parse(newArgs[1:]), args)
			assert.Equal(t, [2]bool{want[0], want[1] && hasOwn}, [2]bool{updating(), own}, args)
		}
	}
}

func TestDiffLines(t *testing.T) {
	want, got := strings.Split("abcdefghijklm", ""), strings.Split("abcXefghijlmn", "")
	assert.Equal(t, "@ line 2|  b|  c|- d|+ X|  e|  f|@ line 9|  i|  j|- k|  l|  m|+ n", strings.Join(diffLines(want, got), "|"))
}

func TestADiffIsEmptyOnlyForEqualTexts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c"}))
		want, got := text.Draw(t, "want"), text.Draw(t, "got")
		diff := diffLines(want, got)
		require.Equal(t, slices.Equal(want, got), len(diff) == 0)
		all := strings.Join(diff, "")
		require.Equal(t, len(got)-len(want), strings.Count(all, "+")-strings.Count(all, "-"))
	})
}
