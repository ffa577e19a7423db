package allocator_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/eventgen"
)

// FuzzEvents lets the fuzzer make the generator's choices, and checks one of the properties on the events.
func FuzzEvents(f *testing.F) {
	runs := []propRun{
		{start: propAgainstPlain(1)},
		{start: propNewHost, scope: propEverything},
		{start: propTwins(propRestore), scope: propEverything},
		{start: propNewInquirer, scope: propEverything},
	}
	for seed := range 3 * len(runs) {
		dice, choices := eventgen.Seeded(uint64(seed)), make([]byte, 800)
		for i := range choices {
			choices[i] = byte(dice.IntN(256))
		}
		f.Add(uint8(seed), choices)
	}
	f.Fuzz(func(t *testing.T, property uint8, choices []byte) {
		run, dice := runs[int(property)%len(runs)], eventgen.Bytes(choices)
		run.events = min(len(choices)/12, 200)
		require.NoError(t, run.play(&dice))
	})
}

// fuzzSnapshots returns snapshots of small allocators that have been through random events.
func fuzzSnapshots() (snapshots [][]byte) {
	for seed := range uint64(40) {
		g := eventgen.New(eventgen.Seeded(seed), eventgen.Scope{Agents: 2, Frameworks: 3, Roles: []string{"a", "a/x", "b"}, Extended: true})
		a := propNew(g.Config(), new(allocator.Record))
		for _, event := range g.Populate(a) {
			_ = a.Apply(event) // some are meant to be refused
		}
		for range 80 {
			_ = a.Apply(g.Next(a))
		}
		snapshots = append(snapshots, propSnapshot(a))
	}
	return snapshots
}

// FuzzRestore damages whole snapshots, which the frame around the body should notice.
func FuzzRestore(f *testing.F) {
	for _, snapshot := range fuzzSnapshots()[:4] {
		f.Add(snapshot)
		f.Add(snapshot[:len(snapshot)/2])
	}
	f.Fuzz(fuzzRestore)
}

// FuzzRestoreBody gives each body a right length and checksum, so that the decoder sees it.
func FuzzRestoreBody(f *testing.F) {
	const lengthAt, bodyAt = len("allot-snapshot\n") + 4, len("allot-snapshot\n") + 4 + 8
	snapshots := fuzzSnapshots()
	frame := func(body []byte) []byte {
		data := append(binary.BigEndian.AppendUint64(bytes.Clone(snapshots[0][:lengthAt]), uint64(len(body))), body...)
		return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
	}
	for _, snapshot := range snapshots {
		body := snapshot[bodyAt : len(snapshot)-crc32.Size]
		require.Equal(f, snapshot, frame(body))
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) { fuzzRestore(t, frame(body)) })
}

// fuzzRestore requires a typed error, or an allocator that is sound and stays so.
func fuzzRestore(t *testing.T, snapshot []byte) {
	a, err := allocator.Restore(snapshot, allocator.Config{})
	if err != nil {
		require.True(t, errors.Is(err, allocator.ErrBadSnapshot) || errors.Is(err, allocator.ErrNewerSnapshot) || errors.Is(err, allocator.ErrInvalid), err)
		return
	}
	require.NoError(t, a.CheckInvariants())
	again, err := propRestore(a)
	require.NoError(t, err)
	require.Equal(t, propSnapshot(a), propSnapshot(again))
	_, err = propAskEverything(a)
	require.NoError(t, err)

	g := eventgen.New(eventgen.Seeded(1), eventgen.Scope{Agents: 2, Frameworks: 3, Roles: []string{"a", "a/x", "b"}, Extended: true})
	for range 12 {
		event := g.Next(a)
		_ = a.Apply(event) // some are meant to be refused
		require.NoError(t, a.CheckInvariants(), propShow(event))
	}
	for _, fw := range a.Frameworks() {
		require.NoError(t, a.RemoveFramework(fw.ID))
	}
	for _, ag := range a.Agents() {
		require.NoError(t, a.RemoveAgent(ag.ID))
	}
	require.NoError(t, a.CheckInvariants())
}
