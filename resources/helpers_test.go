package resources_test

import (
	"encoding"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/resources"
)

var (
	parse      = resources.MustParse
	quantities = resources.MustParseQuantities
	limits     = resources.MustParseLimits
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func specsOf(r resources.Resources) []resources.Spec {
	var specs []resources.Spec
	for item := range r.All() {
		specs = append(specs, item.Spec())
	}
	return specs
}

// assertSurvives checks that a value comes back from its text and from its JSON.
func assertSurvives[T interface {
	encoding.TextMarshaler
	Equal(T) bool
}, P interface {
	*T
	encoding.TextUnmarshaler
}](t require.TestingT, value T) {
	var fromText, fromJSON T
	text, err := value.MarshalText()
	require.NoError(t, err)
	require.NoError(t, P(&fromText).UnmarshalText(text), "%s", text)
	require.True(t, value.Equal(fromText), "%s", text)

	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &fromJSON), "%s", data)
	require.True(t, value.Equal(fromJSON), "%s", data)
}
