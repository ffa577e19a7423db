package mix_test

import (
	"hash/fnv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator/internal/mix"
)

// SplitMix64 adds its constant to the state and scrambles that; these are its first outputs for seed 0.
func TestBitsIsSplitMix64(t *testing.T) {
	var state uint64
	for _, want := range []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		state += 0x9e3779b97f4a7c15
		assert.Equal(t, want, mix.Bits(state))
	}
}

func TestTextIsFNV1a(t *testing.T) {
	for _, text := range []string{"", "a", "agent-12", "né\x00\xff"} {
		want := fnv.New64a()
		want.Write([]byte(text))
		assert.Equal(t, want.Sum64(), mix.Text(text), text)
	}
}

func TestPairTellsSmallPairsApart(t *testing.T) {
	seen := map[uint64]bool{}
	for a := range uint64(100) {
		for b := range uint64(100) {
			seen[mix.Pair(a, b)] = true
		}
	}
	assert.Len(t, seen, 100*100)
	assert.Equal(t, mix.Bits(0xe220a8397b1dcdaf^7), mix.Pair(0, 7), "stored traces depend on it")
}
