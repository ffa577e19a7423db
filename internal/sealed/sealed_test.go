package sealed_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/internal/sealed"
)

var note = sealed.Format{Kind: "note", Version: 2}

func TestOpensItsOwnAndEarlierVersions(t *testing.T) {
	for _, written := range []sealed.Format{note, {Kind: "note", Version: 1}} {
		body, err := note.Open(written.Seal([]byte("hello")))
		require.NoError(t, err)
		assert.Equal(t, "hello", string(body))
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	good := note.Seal([]byte("hello"))
	altered := slices.Clone(good)
	altered[len(good)-5]++
	for message, data := range map[string][]byte{
		"cut short after 0 bytes":       nil,
		"cut short by 2 bytes":          good[:len(good)-2],
		"1 bytes follow its end":        append(slices.Clone(good), 0),
		"checksum":                      altered,
		"does not start as a note does": []byte("{}"),
		"another kind: list, not note":  sealed.Format{Kind: "list", Version: 3}.Seal(nil),
		"no version 0":                  sealed.Format{Kind: "note"}.Seal(nil),
	} {
		_, err := note.Open(data)
		assert.ErrorIs(t, err, sealed.ErrDamaged)
		assert.ErrorContains(t, err, message)
	}
	_, err := note.Open(sealed.Format{Kind: "note", Version: 3}.Seal(nil))
	assert.ErrorIs(t, err, sealed.ErrVersion)
	assert.ErrorContains(t, err, "version 3, and this release reads up to 2")
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	good := note.Seal([]byte("hello"))
	for bit := range 8 * len(good) {
		data := slices.Clone(good)
		data[bit/8] ^= 1 << (bit % 8)
		_, err := note.Open(data)
		require.Error(t, err, "bit %d", bit)
	}
}
