package allocator_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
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
		{start: propAgainstPlain(1), scope: eventgen.Scope{Contended: true}},
		{start: propNewHost, scope: propContended},
		{start: propTwins(propRestore), scope: propContended},
		{start: propNewSleeper, scope: propContended},
		{start: propNewTracer, scope: propContended},
	}
	for seed := range propSeeds(2) * len(runs) {
		dice, choices := eventgen.Seeded(uint64(seed)), make([]byte, 800)
		for i := range choices {
			choices[i] = byte(dice.IntN(256))
		}
		f.Add(uint8(seed), choices)
	}
	f.Fuzz(func(t *testing.T, property uint8, choices []byte) {
		run, dice := runs[int(property)%len(runs)], eventgen.Bytes(choices)
		run.events = min(len(choices)/12, 200)
		require.NoError(t, run.play(&dice, propTally{}))
	})
}

var fuzzScope = eventgen.Scope{Agents: 2, Frameworks: 3, Roles: []string{"a", "a/x", "b"}, Extended: true}

// fuzzSnapshots returns snapshots of small allocators that have been through random events.
func fuzzSnapshots(scope eventgen.Scope, firstSeed uint64, count int) (snapshots [][]byte) {
	for i := range uint64(count) {
		g := eventgen.New(eventgen.Seeded(firstSeed+i), scope)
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
	for _, snapshot := range fuzzSnapshots(fuzzScope, 1, 4) {
		f.Add(snapshot)
		f.Add(snapshot[:len(snapshot)/2])
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) { require.NoError(t, fuzzRestore(snapshot)) })
}

// A snapshot is a magic line, a version, the length of the body, the body and a checksum.
const (
	fuzzLengthAt = len("allot-snapshot\n") + 4
	fuzzBodyAt   = fuzzLengthAt + 8
)

func fuzzBodyOf(snapshot []byte) []byte { return snapshot[fuzzBodyAt : len(snapshot)-crc32.Size] }

// fuzzWithBody returns snapshot with another body, and the right length and checksum for that.
func fuzzWithBody(snapshot, body []byte) []byte {
	data := append(binary.BigEndian.AppendUint64(bytes.Clone(snapshot[:fuzzLengthAt]), uint64(len(body))), body...)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// FuzzRestoreBody gets past the checksum, so that the decoder sees the damage.
func FuzzRestoreBody(f *testing.F) { fuzzBodies(f, fuzzSnapshots(fuzzScope, 1, 40)) }

// FuzzRestoreBusyBody starts from snapshots with gangs of parts, replacements, evictions, bookings and windows.
func FuzzRestoreBusyBody(f *testing.F) {
	gangs, calendar := fuzzScope, fuzzScope
	gangs.Contended, gangs.Gangs = true, true
	calendar.Contended, calendar.Calendar = true, true
	fuzzBodies(f, append(fuzzSnapshots(gangs, 1, 15), fuzzSnapshots(calendar, 1, 15)...))
}

func fuzzBodies(f *testing.F, snapshots [][]byte) {
	for _, snapshot := range snapshots {
		require.Equal(f, snapshot, fuzzWithBody(snapshot, fuzzBodyOf(snapshot)))
		f.Add(fuzzBodyOf(snapshot))
	}
	f.Fuzz(func(t *testing.T, body []byte) { require.NoError(t, fuzzRestore(fuzzWithBody(snapshots[0], body))) })
}

// A byte that is off by one often still decodes, which a fuzzer's larger changes seldom do.
func TestPropertyRestoreOfNearlyRightSnapshots(t *testing.T) {
	if testing.Short() {
		t.Skip("it restores twice for each byte")
	}
	t.Parallel()
	for n, snapshot := range fuzzSnapshots(fuzzScope, *propFirst, *propScale) {
		for at := range fuzzBodyOf(snapshot) {
			for _, change := range []byte{1, 255} {
				body := bytes.Clone(fuzzBodyOf(snapshot))
				body[at] += change
				err := fuzzRestore(fuzzWithBody(snapshot, body))
				require.NoError(t, err, "-property.seed=%d, byte %d plus %d", *propFirst+uint64(n), at, int8(change))
			}
		}
	}
}

// fuzzRestore wants a typed error from Restore, or else an allocator that is sound and stays so.
func fuzzRestore(snapshot []byte) error {
	a, err := allocator.Restore(snapshot, allocator.Config{})
	if errors.Is(err, allocator.ErrDamaged) || errors.Is(err, allocator.ErrVersion) || errors.Is(err, allocator.ErrInvalid) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := a.CheckInvariants(); err != nil {
		return err
	}
	again, err := propRestore(a)
	if err != nil {
		return fmt.Errorf("its own snapshot: %w", err)
	}
	if !bytes.Equal(propSnapshot(a), propSnapshot(again)) {
		return errors.New("its own snapshot restores to another state")
	}
	_, err = propAskEverything(a)
	g := eventgen.New(eventgen.Seeded(1), fuzzScope)
	for range 12 {
		_ = a.Apply(g.Next(a)) // some are meant to be refused
	}
	err = errors.Join(err, a.CheckInvariants())
	for _, fw := range a.Frameworks() {
		err = errors.Join(err, a.RemoveFramework(fw.ID))
	}
	for _, ag := range a.Agents() {
		err = errors.Join(err, a.RemoveAgent(ag.ID))
	}
	return errors.Join(err, a.CheckInvariants())
}
