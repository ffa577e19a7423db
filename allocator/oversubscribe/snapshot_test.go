package oversubscribe

import (
	"flag"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/sealed"
	"github.com/allot/allot/revocable"
)

var update = flag.Bool("update", false, "write the snapshot in testdata if it is missing")

var (
	calm    = usage{"x": {CPUs: 2, Mem: math.NaN()}, "b": {CPUs: 1, Mem: 100}}
	pressed = usage{"x": {CPUs: 7.5, Mem: math.Inf(1)}, "b": {CPUs: 8, Mem: 100}}
)

func cluster(t testing.TB) *host {
	h := newHost(t, allocator.Config{}, Config{})
	h.addAgent("a", firm("x", machine), borrower("b", "cpus:8;mem:100"))
	return h
}

// seasoned has history and a throttle in force.
func seasoned(t testing.TB) (*host, []byte) {
	h := cluster(t)
	h.watch("a", calm)
	h.advance(time.Minute)
	require.Len(t, h.observe("a", pressed), 1)
	snapshot, err := h.loop.Snapshot()
	require.NoError(t, err)
	return h, snapshot
}

func (h *host) restore(snapshot []byte, config Config) {
	var err error
	h.loop, err = Restore(h.alloc, snapshot, h.listen(config))
	require.NoError(h, err)
}

func TestARestoredLoopGoesOnAlike(t *testing.T) {
	for name, clock := range map[string]time.Duration{"same clock": 181 * time.Minute, "new clock": 0} {
		t.Run(name, func(t *testing.T) {
			original, snapshot := seasoned(t)
			h := newHost(t, allocator.Config{}, Config{})
			x, b := firm("x", machine), borrower("b", "cpus:8;mem:100")
			x.Start = clock - original.alloc.Now()
			h.addAgent("a", x, b)
			h.advance(clock)
			h.restore(snapshot, Config{})
			var all []string
			for step := range 30 {
				used := []usage{pressed, calm, calm}[step/10]
				h.advance(time.Minute)
				original.advance(time.Minute)
				told := h.observe("a", used)
				require.Equal(t, original.observe("a", used), told)
				all = append(all, told...)
				want, _ := original.loop.Status("a")
				got, _ := h.loop.Status("a")
				require.Equal(t, want.Estimate.String(), got.Estimate.String())
			}
			assert.Contains(t, all, "unthrottle b: pressure eased")
			assert.Positive(t, h.cpus("a"))
		})
	}
}

func TestASnapshotKeepsUnreportedCorrections(t *testing.T) {
	s := &script{corrections: []revocable.Correction{evict("b"), evict("c")}}
	h := newHost(t, allocator.Config{}, s.config())
	h.addAgent("a", borrower("b", "cpus:1"), borrower("c", "cpus:1"))
	var snapshot []byte
	h.react = func(Correction) {
		snapshot, _ = h.loop.Snapshot()
		h.react = nil
	}
	h.observe("a", nil)
	h.restore(snapshot, s.config())
	assert.Equal(t, []string{"evict c: test"}, h.observe("a", nil))
}

func TestVersion1StaysReadable(t *testing.T) {
	const path = "testdata/v1.snapshot"
	if _, err := os.Stat(path); err != nil && *update {
		_, snapshot := seasoned(t)
		require.NoError(t, os.WriteFile(path, snapshot, 0o644))
	}
	snapshot, err := os.ReadFile(path)
	require.NoError(t, err)
	h := cluster(t)
	h.advance(181 * time.Minute)
	h.restore(snapshot, Config{})
	status, _ := h.loop.Status("a")
	assert.Equal(t, "6.9", status.Throttles["b"].String())
	h.advance(time.Minute)
	h.observe("a", calm)
	assert.Greater(t, h.cpus("a"), 4.0, "no new warm-up")
}

func TestBadSnapshots(t *testing.T) {
	h, good := seasoned(t)
	restore := func(data []byte, config Config) error {
		_, err := Restore(h.alloc, data, config)
		return err
	}
	for i := range good {
		require.ErrorIs(t, restore(good[:i], Config{}), allocator.ErrDamaged)
		require.ErrorContains(t, restore(good[:i], Config{}), "cut short")
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		require.Error(t, restore(flipped, Config{}))
	}
	assert.ErrorIs(t, restore(append(slices.Clone(good), '\n'), Config{}), allocator.ErrDamaged)
	assert.ErrorIs(t, restore(sealed.Format{Kind: format.Kind, Version: format.Version + 1}.Seal(nil), Config{}), allocator.ErrVersion)
	assert.ErrorIs(t, restore(good, new(script).config()), allocator.ErrDamaged)
	assert.ErrorContains(t, restore(good, new(script).config()), "another kind")
	ofAllocator, err := h.alloc.Snapshot()
	require.NoError(t, err)
	assert.ErrorContains(t, restore(ofAllocator, Config{}), "another kind: snapshot, not loop")
	assert.ErrorIs(t, restore(good, Config{Silence: -1}), allocator.ErrInvalid)
	for _, body := range badBodies {
		assert.ErrorIs(t, restore(format.Seal([]byte(body)), Config{}), allocator.ErrDamaged, body)
	}
}

var badBodies = []string{
	`[`, `{"now":-1}`, `{"offset":1}`, `{"agents":[{}]}`, `{"agents":[{"id":"a"},{"id":"a"}]}`,
	`{"agents":[{"id":"a","checked":1}]}`, `{"agents":[{"id":"a","throttles":{"b":{}}}]}`,
	`{"agents":[{"id":"a","estimator":"AAAA"}]}`, `{"evictions":[{"told":1}]}`, `{"orders":[{"action":"throttle"}]}`,
}

// FuzzRestore also frames its input, as the checksum would keep it from the rest of the decoder.
func FuzzRestore(f *testing.F) {
	_, good := seasoned(f)
	body, err := format.Open(good)
	require.NoError(f, err)
	f.Add(good)
	f.Add(body)
	for _, bad := range badBodies {
		f.Add([]byte(bad))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, snapshot := range [][]byte{data, format.Seal(data)} {
			h := cluster(t)
			loop, err := Restore(h.alloc, snapshot, Config{OnCorrection: func(c Correction) { assert.True(t, c.Allocation.IsRevocable()) }})
			if err != nil {
				continue
			}
			h.advance(time.Minute)
			require.NoError(t, loop.Observe(Sample{Agent: "a", Used: pressed}))
			again, err := loop.Snapshot()
			require.NoError(t, err)
			h.restore(again, Config{})
		}
	})
}
