package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot/allot/allocator"
)

// errMaybeApplied comes with the refusal of a repeated event: its first try may be why it is refused.
var errMaybeApplied = errors.New("an earlier try may have been applied")

// group runs the replicas in one process, and is their client. It stands in for a
// supervisor, for service discovery, and for the calls that frameworks would make over a network.
type group struct {
	config   replicaConfig
	mu       sync.Mutex
	replicas map[raft.ServerID]*replica // those that run
}

func newGroup(config replicaConfig) *group {
	return &group{config: config, replicas: map[raft.ServerID]*replica{}}
}

// start starts replicas that are not running.
func (g *group) start(ids ...raft.ServerID) error {
	for _, id := range ids {
		r, err := startReplica(id, g.config, g)
		if err != nil {
			return err
		}
		g.mu.Lock()
		g.replicas[id] = r
		g.mu.Unlock()
	}
	return nil
}

func (g *group) stop(ids ...raft.ServerID) (err error) {
	for _, id := range ids {
		g.mu.Lock()
		r := g.replicas[id]
		delete(g.replicas, id)
		g.mu.Unlock()
		if r != nil {
			err = errors.Join(err, r.stop())
		}
	}
	return err
}

func (g *group) running() []*replica {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.replicas))
}

// ServerAddr tells Raft where a replica listens. For a stopped one Raft falls back on its id, which has no port to dial.
func (g *group) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r := g.replicas[id]; r != nil {
		return r.transport.LocalAddr(), nil
	}
	return "", fmt.Errorf("%s is not running", id)
}

// onLeader calls try with each new leader, until it gets a verdict.
func (g *group) onLeader(ctx context.Context, try func(*replica) error) error {
	var err error
	timeout := waitFor(ctx, "a leader", func() bool {
		for _, r := range g.running() {
			if r.raft.State() == raft.Leader {
				if err = try(r); !errors.Is(err, errNoVerdict) {
					return true
				}
			}
		}
		return false
	})
	if timeout != nil {
		return timeout
	}
	return err
}

// leader returns a replica whose state has all that was acknowledged before the call.
func (g *group) leader(ctx context.Context) (leader *replica, err error) {
	err = g.onLeader(ctx, func(r *replica) error {
		leader = r
		return r.catchUp()
	})
	return leader, err
}

// submit repeats an event until it gets a verdict, so it is only for those that do no harm twice.
// An event that adds, answers or releases something by its id is such: the second is refused.
func (g *group) submit(ctx context.Context, event allocator.Event) error {
	tries := 0
	return g.onLeader(ctx, func(r *replica) error {
		_, err := r.submit(event)
		if tries++; err != nil && tries > 1 {
			return fmt.Errorf("%w: %w", errMaybeApplied, err)
		}
		return err
	})
}

// agree has all running replicas hash their state at one index of the log, and returns an error if any differs.
func (g *group) agree(ctx context.Context) (digest, error) {
	var want digest
	err := g.onLeader(ctx, func(r *replica) (err error) {
		_, want.index, err = r.propose([]byte(digestEntry))
		want.sum = r.machine.digest.Load().sum
		return err
	})
	if err != nil {
		return want, err
	}
	for _, r := range g.running() {
		if err := waitFor(ctx, string(r.id)+" to catch up", func() bool { return r.machine.digest.Load().index >= want.index }); err != nil {
			return want, err
		}
		if got := *r.machine.digest.Load(); got != want {
			return want, fmt.Errorf("%s has state %x at index %d, and the leader %x at %d", r.id, got.sum, got.index, want.sum, want.index)
		}
	}
	return want, nil
}

// waitFor polls until done is true or ctx ends.
func waitFor(ctx context.Context, what string, done func() bool) error {
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case <-poll.C:
		}
	}
	return nil
}
