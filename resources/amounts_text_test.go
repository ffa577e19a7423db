package resources_test

import (
	"encoding/json"
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/resources"
)

func TestParseQuantities(t *testing.T) {
	want := resources.Quantities{}.With("cpus", 1500).With("mem", 1024*resources.Unit).With("ports", resources.Unit)
	for _, text := range []string{
		"ports:1;mem:1G;cpus(*):1;cpus:500m;gpus:0",
		`{"cpus":1.5,"mem":1024,"ports":1}`,
		`{"cpus":{"value":1.5},"mem":{"value":1024},"ports":{"value":1}}`,
	} {
		assert.Equal(t, want, quantities(text), text)
	}
}

func TestAmountMistakes(t *testing.T) {
	for text, cause := range map[string]string{
		"ports:[1-5]": "must be a scalar", "ports:[]": "must be a scalar", "nics:{}": "must be a scalar",
		"cpus(a):1": "reserved", "cpus{REV}:1": "revocable", "disk[MOUNT]:1": "disk source", `{"a b":1}`: "cannot be in a name",
		`{"cpus":{}}`: "missing", "cpus:-1": "negative",
	} {
		_, err := resources.ParseQuantities(text)
		assert.ErrorContains(t, err, cause, text)
		_, err = resources.ParseLimits(text)
		assert.ErrorContains(t, err, cause, text)
		_, err = resources.ParseMinimum(text)
		assert.ErrorContains(t, err, cause, text)
		assert.ErrorIs(t, err, resources.ErrInvalid)
	}
	_, err := resources.ParseQuantities("x:5e15;x:5e15")
	assert.ErrorContains(t, err, "too large")
	_, err = resources.ParseLimits("cpus:1;mem:1;cpus:2")
	assert.ErrorContains(t, err, `"cpus": it is given twice`)
}

func TestALimitOfZeroSurvives(t *testing.T) {
	none := limits("cpus:2;gpus:0")
	assert.False(t, none.Equal(limits("cpus:2")))
	assert.Equal(t, "cpus:2;gpus:0", none.String())
	data, err := json.Marshal(none)
	require.NoError(t, err)
	assert.JSONEq(t, `{"cpus":{"value":2},"gpus":{"value":0}}`, string(data))
	assertSurvives(t, none)
}

func TestParseMinimum(t *testing.T) {
	either := resources.MinimumOf(quantities("disk:1"), quantities("cpus:1;mem:32;ports:1"))
	for text, want := range map[string]resources.Minimum{
		"disk:1|cpus:1;mem:32;ports:1":               either,
		"\ufeff'| disk:1 ||cpus:1\nmem:32;ports:1|'": either,
		`["disk:1",{"cpus":1,"mem":32,"ports":1}]`:   either,
		"": resources.NoMinimum(), "[]": resources.NoMinimum(), "none": resources.NoMinimum(), "cpus:0|mem:1": resources.NoMinimum(),
		"default\n": {},
	} {
		assert.Equal(t, want, resources.MustParseMinimum(text), text)
		assertSurvives(t, want)
	}
	for text, met := range map[string]bool{"disk:1": true, "cpus:1;mem:32;ports:[80]": true, "cpus:1;mem:32": false, "disk:0.5": false, "": false} {
		assert.Equal(t, met, either.MetBy(parse(text)), text)
	}
	for text, met := range map[string]bool{"cpus:0.001": true, "ports:[1-9]": false, "disk(a)[v]<SHARED>:9": false, "disk(a)[v]:9": true} {
		assert.Equal(t, met, resources.Minimum{}.MetBy(parse(text)), text)
		assert.True(t, resources.NoMinimum().MetBy(parse(text)), text)
	}
}

func TestUnmarshalJSON(t *testing.T) {
	for data, want := range map[string]string{
		`"cpus:1\nmem:2"`: "cpus:1;mem:2", `"cpus:1"`: "cpus:1", `"{\"cpus\":3}"`: "cpus:3", `{"cpus":3}`: "cpus:3", `""`: "", `null`: "gpus:9",
	} {
		r := parse("gpus:9")
		require.NoError(t, json.Unmarshal([]byte(data), &r))
		assert.Equal(t, parse(want), r, data)
	}
	for _, data := range []string{`"cpus:1;mem"`, `7`, `true`, "\"\xff:1\""} {
		r := parse("gpus:9")
		assert.ErrorIs(t, json.Unmarshal([]byte(data), &r), resources.ErrInvalid, data)
		assert.Equal(t, parse("gpus:9"), r)
	}
}

func TestAsFlags(t *testing.T) {
	var r resources.Resources
	var m resources.Minimum
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.TextVar(&r, "resources", parse("cpus:1"), "")
	flags.TextVar(&m, "minimum", resources.Minimum{}, "")
	require.NoError(t, flags.Parse([]string{"-resources", "mem:1G"}))
	assert.Equal(t, parse("mem:1024"), r)
	assert.True(t, m.IsDefault())
}
