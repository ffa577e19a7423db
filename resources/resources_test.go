package resources_test

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/resources"
)

// The vectors hold the answers of Apache Mesos's Resources class.
func TestMesosVectors(t *testing.T) {
	file, err := os.Open("testdata/arithmetic.jsonl.gz")
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	line := 0
	for decoder := json.NewDecoder(unzipped); decoder.More(); {
		line++
		var v struct {
			A, B, Sum, Difference resources.Resources
			Contains              bool
		}
		require.NoError(t, decoder.Decode(&v), "line %d", line)
		require.Empty(t, cmp.Diff(v.Sum, v.A.Add(v.B)), "sum on line %d", line)
		require.Empty(t, cmp.Diff(v.Difference, v.A.Sub(v.B)), "difference on line %d", line)
		require.Equal(t, v.Contains, v.A.Contains(v.B), "line %d", line)
		assertSurvives(t, v.Sum)
	}
	assert.Equal(t, 1500, line)
}

func TestValuesCompareInTests(t *testing.T) {
	a, b := parse("cpus(a):1;ports:[1-9];x:2"), parse("x:1;ports:[1-4];cpus(a):3").Add(parse("x:1;ports:[5-9]")).Sub(parse("cpus(a):2"))
	assert.Equal(t, a, b)
	assert.Empty(t, cmp.Diff(a, b))
	assert.Equal(t, resources.Resources{}, a.Sub(b))
	assert.Equal(t, resources.Quantities{}, a.Counts().Sub(b.Counts()))
	for _, other := range []string{"cpus(b):1;ports:[1-9];x:2", "cpus(a):1;ports:[2-10];x:2"} {
		assert.NotEqual(t, a, parse(other))
		assert.NotEmpty(t, cmp.Diff(a, parse(other)))
	}
}

func TestOnlyTheIDOfAVolumeIsItsIdentity(t *testing.T) {
	assert.True(t, parse("disk(a)[v:data]:1").Equal(parse("disk(a)(creator: me)[v:logs:ro]:1")))
	assert.False(t, parse("disk(a)[v:data]:1").Equal(parse("disk(a)[w:data]:1")))
}

func TestSpecsAreCopied(t *testing.T) {
	const text = "ports(reservations: [(DYNAMIC,a,{k: v})]):[1-2]"
	specs := specsOf(parse(text))
	r, err := resources.New(specs...)
	require.NoError(t, err)
	for _, spec := range append(specs, specsOf(r)...) {
		spec.Ranges[0].End, spec.Reservations[0].Labels[0].Key = 9, "changed"
	}
	assert.Equal(t, text, r.String())
}

func TestAllocations(t *testing.T) {
	whole, equal, part := parse(typicalText), parse(typicalText), parse("cpus:1;mem:128")
	port, many, fewer := parse("ports:[31500]"), parse(portRanges(1000, 0, 5)), parse(portRanges(1000, 0, 2))
	q, l := whole.Quantities(), limits("cpus:1")
	for name, c := range map[string]struct {
		most float64
		run  func() bool
	}{
		"Contains":          {0, func() bool { return whole.Contains(part) && whole.Contains(port) && many.Contains(fewer) }},
		"Equal":             {0, func() bool { return whole.Equal(equal) }},
		"Sub of all":        {0, func() bool { return whole.Sub(equal).IsEmpty() }},
		"Filter, unchanged": {0, func() bool { return whole.Firm().Len() == 4 && whole.Revocable().IsEmpty() }},
		"CutPlain, fits":    {0, func() bool { return whole.CutPlain(q).Len() == 4 }},
		"Quantities":        {0, func() bool { return q.Add(part.Quantities()).Sub(q).Min(q).DominantShare(q) == 0.5 }},
		"Limits":            {0, func() bool { return l.Sub(q).Add(q).Clamp(q).Equal(q) }},
		"MetBy":             {0, func() bool { return resources.Minimum{}.MetBy(whole) }},
		"Add":               {1, func() bool { return whole.Add(part).Len() == 4 }},
		"Sub":               {1, func() bool { return whole.Sub(part).Len() == 4 }},
		"Sub of a port":     {2, func() bool { return whole.Sub(port).Len() == 4 }},
	} {
		var right bool
		assert.LessOrEqual(t, testing.AllocsPerRun(20, func() { right = c.run() }), c.most, name)
		assert.True(t, right, name)
	}
}
