package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// encodeSquares returns the first n squares, and their encoding as a stream.
func encodeSquares(t *testing.T, n int) (squares []uint64, data []byte) {
	t.Helper()
	for i := range uint64(n) {
		squares = append(squares, i*i)
	}
	stream := StreamOf(squares)
	data, err := Write(nil, func(c *Coder) { Later(c, &stream, Uint) })
	require.NoError(t, err)
	return squares, data
}

// readStream stops after most elements.
func readStream(data []byte, most int) (got []uint64, err error) {
	err = Read(data, func(c *Coder) {
		var stream Stream[uint64]
		Later(c, &stream, Uint)
		for element := range stream.All() {
			if got = append(got, *element); len(got) == most {
				break
			}
		}
	})
	return got, err
}

func TestStreamYieldsAllInOrder(t *testing.T) {
	for _, n := range []int{0, 1, batchSize - 1, batchSize, batchSize + 1, 2 * batchSize, 5*batchSize + 7} {
		want, data := encodeSquares(t, n)
		got, err := readStream(data, n+1)
		require.NoError(t, err, n)
		assert.Equal(t, want, got, n)
	}
}

func TestStreamEndsAtTheFirstDamagedElement(t *testing.T) {
	for _, n := range []int{batchSize, batchSize + 1, 3*batchSize + 7} {
		want, data := encodeSquares(t, n)
		got, err := readStream(data[:len(data)-1], n)
		require.ErrorContains(t, err, "cut short", n)
		assert.Equal(t, want[:n-1], got, n)
	}
}

// Under the race detector, this also shows that nothing reads on once the loop has ended.
func TestStreamCanBeLeftEarly(t *testing.T) {
	want, data := encodeSquares(t, 4*batchSize)
	got, err := readStream(data, batchSize+1)
	require.ErrorContains(t, err, "left over")
	assert.Equal(t, want[:batchSize+1], got)
}
