package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/resources"
)

func TestATextThatRepeatsIsParsedOnce(t *testing.T) {
	parses := 0
	codeWord := func(c *Coder, word *string) {
		write := func(word *string) ([]byte, error) { return []byte(*word), nil }
		Through(c, word, write, func(word *string, text []byte) error {
			parses++
			*word = string(text)
			return nil
		})
	}
	words := []string{"a", "b", "a", "a", "b"}
	data, err := Write(nil, func(c *Coder) { List(c, &words, codeWord) })
	require.NoError(t, err)

	var got []string
	require.NoError(t, Read(data, func(c *Coder) { List(c, &got, codeWord) }))
	assert.Equal(t, words, got)
	assert.Equal(t, 2, parses)
}

func TestOneTextCanStandForValuesOfTwoTypes(t *testing.T) {
	type pair struct {
		amounts resources.Quantities
		limits  resources.Limits
	}
	code := func(p *pair) func(*Coder) {
		return func(c *Coder) {
			Text(c, &p.amounts)
			Text(c, &p.limits)
		}
	}
	want := pair{resources.MustParseQuantities("cpus:1"), resources.MustParseLimits("cpus:1")}
	data, err := Write(nil, code(&want))
	require.NoError(t, err)

	var got pair
	require.NoError(t, Read(data, code(&got)))
	assert.Equal(t, want, got)
}
