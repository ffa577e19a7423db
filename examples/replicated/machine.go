package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
)

// digestEntry makes each replica hash its state. Every other entry of the log is one event.
const digestEntry = "digest"

// digest is the hash of a replica's whole state at one index of the log.
type digest struct {
	index uint64
	sum   [sha256.Size]byte
}

// machine is an allocator as Raft's state machine. It never runs on the wall clock, so
// the log alone decides its state. It delivers nothing: what an event brings about is the result
// of Apply, which Raft hands only to the leader that proposed it, and only once it is committed.
type machine struct {
	config allocator.Config
	alloc  atomic.Pointer[allocator.Allocator] // others may read it, but only Raft changes it
	digest atomic.Pointer[digest]
	last   allocator.Record
}

func newMachine(settings allocator.Config) (*machine, error) {
	m := &machine{config: settings}
	m.config.Observer = func(record allocator.Record) { m.last = record }
	alloc, err := allocator.New(m.config)
	m.alloc.Store(alloc)
	m.digest.Store(&digest{})
	return m, err
}

// Apply returns an allocator.Record. An event that is refused changes nothing, on every replica alike.
func (m *machine) Apply(entry *raft.Log) any {
	if string(entry.Data) == digestEntry {
		state, err := m.alloc.Load().Snapshot()
		if err == nil {
			m.digest.Store(&digest{entry.Index, sha256.Sum256(state)})
		}
		return allocator.Record{Err: err}
	}
	event, err := trace.UnmarshalEvent(entry.Data)
	if err != nil {
		// Only a newer release can have written it. To skip it would be to drift apart unseen.
		panic(fmt.Sprintf("cannot read entry %d of the log: %v", entry.Index, err))
	}
	if err := m.alloc.Load().Apply(event); err != nil {
		return allocator.Record{Event: event, Err: err}
	}
	return m.last
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	state, err := m.alloc.Load().Snapshot()
	return snapshot(state), err
}

func (m *machine) Restore(from io.ReadCloser) error {
	state, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	alloc, err := allocator.Restore(state, m.config)
	if err == nil {
		m.alloc.Store(alloc)
	}
	return err
}

type snapshot []byte

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(s); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
