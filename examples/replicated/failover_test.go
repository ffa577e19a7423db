package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// bounded ends every wait of a test that has hung. It is far above what a slow machine needs.
func bounded(t *testing.T) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return context.WithCancelCause(ctx)
}

// deliveries notes who delivered each offer.
type deliveries struct {
	mu     sync.Mutex
	by     map[allocator.OfferID][]raft.ServerID
	silent int // offers to the framework that never answers
}

func (d *deliveries) note(leader raft.ServerID, offers []allocator.Offer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, offer := range offers {
		d.by[offer.ID] = append(d.by[offer.ID], leader)
		if offer.Framework == "silent" {
			d.silent++
		}
	}
}

func (d *deliveries) reachedSilent() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.silent > 0
}

func TestFailoverUnderLoad(t *testing.T) {
	t.Parallel()
	ctx, fail := bounded(t)
	l, seen := newLoad(), &deliveries{by: map[allocator.OfferID][]raft.ServerID{}}
	settings := allocator.Advised()
	settings.OfferTimeout = 0 // so only a new leader can end an unanswered offer
	g := newGroup(replicaConfig{dir: t.TempDir(), members: members, settings: settings,
		deliver: func(ctx context.Context, leader raft.ServerID, record allocator.Record) {
			seen.note(leader, record.Offers)
			l.deliver(ctx, leader, record)
		}})
	t.Cleanup(func() { assert.NoError(t, g.stop(members...)) })
	require.NoError(t, g.start(members...))
	require.NoError(t, l.start(ctx, g, fail))

	// Each disk gets a snapshot, and then a stretch of log after it.
	require.NoError(t, l.launchMore(ctx, 50))
	_, err := g.agree(ctx)
	require.NoError(t, err)
	for _, r := range g.running() {
		require.NoError(t, r.raft.Snapshot().Error())
	}
	require.NoError(t, l.launchMore(ctx, 50))

	// An offer is sure to be outstanding when the leader stops, beside those of the load.
	if err := g.submit(ctx, allocator.AddFramework{Framework: allocator.Framework{ID: "silent", Roles: []string{"silent"}}}); err != nil {
		require.ErrorIs(t, err, errMaybeApplied)
	}
	require.NoError(t, waitFor(ctx, "an offer that goes unanswered", seen.reachedSilent))
	require.NoError(t, g.submit(ctx, allocator.Suppress{Framework: "silent"}))
	first, err := g.leader(ctx)
	require.NoError(t, err)
	require.NoError(t, g.stop(first.id))

	require.NoError(t, l.launchMore(ctx, 30))
	require.NoError(t, g.start(first.id))
	require.NoError(t, l.launchMore(ctx, 10))
	require.NoError(t, l.finish(ctx, g))
	checkReplicas(ctx, t, g, l)

	// With all three stopped, there is nothing to go on from but the disks.
	require.NoError(t, g.stop(members...))
	require.NoError(t, g.start(members[0]))
	assert.GreaterOrEqual(t, g.running()[0].state().Stats().Launches, uint64(50), "alone, it has its snapshot")
	require.NoError(t, g.start(members[1:]...))
	checkReplicas(ctx, t, g, l)

	require.NoError(t, g.stop(members...))
	leaders := map[raft.ServerID]bool{}
	for offer, by := range seen.by {
		assert.Len(t, by, 1, "offer %d is delivered once: not by followers, and not again from the log", offer)
		leaders[by[0]] = true
	}
	assert.GreaterOrEqual(t, len(leaders), 2)
}

// checkReplicas wants three equal replicas that hold just the acknowledged tasks, each resource once, and no offer.
func checkReplicas(ctx context.Context, t *testing.T, g *group, l *load) {
	t.Helper()
	_, err := g.agree(ctx)
	require.NoError(t, err)
	acknowledged, launched := l.acknowledged()
	require.NotEmpty(t, acknowledged)
	require.Len(t, g.running(), 3)
	for _, r := range g.running() {
		require.NoError(t, r.state().CheckInvariants())
		stats := r.state().Stats()
		assert.EqualValues(t, launched, stats.Launches)
		assert.Zero(t, stats.OutstandingOffers)
		assert.Positive(t, stats.Rescinds)

		allocations := r.state().Allocations(allocator.Selector{})
		assert.Len(t, allocations, len(acknowledged))
		held := map[allocator.AgentID]resources.Resources{}
		for _, a := range allocations {
			assert.Equal(t, acknowledged[a.ID].agent, a.Agent, a.ID)
			assert.Equal(t, acknowledged[a.ID].uses.String(), a.Resources.String(), a.ID)
			assert.True(t, agentTotal.Sub(held[a.Agent]).Contains(a.Resources), "%s holds what another does", a.ID)
			held[a.Agent] = held[a.Agent].Add(a.Resources)
		}
	}
}

func TestRefusalsAndOtherSettingsAreReported(t *testing.T) {
	t.Parallel()
	ctx, fail := bounded(t)
	defer fail(nil)
	g := newGroup(replicaConfig{dir: t.TempDir(), members: members, deliver: newLoad().deliver})
	t.Cleanup(func() { assert.NoError(t, g.stop(members...)) })
	require.NoError(t, g.start("r1", "r2"))

	assert.ErrorIs(t, g.submit(ctx, allocator.RemoveAgent{Agent: "unknown"}), allocator.ErrUnknownAgent)
	assert.Error(t, g.submit(ctx, nil))
	_, err := g.agree(ctx)
	require.NoError(t, err)

	g.config.settings.Seed++
	require.NoError(t, g.start("r3"))
	_, err = g.agree(ctx)
	assert.ErrorContains(t, err, "has state")
}

func TestADamagedLogKeepsAReplicaFromStarting(t *testing.T) {
	g := newGroup(replicaConfig{dir: t.TempDir(), members: members})
	require.NoError(t, os.Mkdir(filepath.Join(g.config.dir, "r1"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(g.config.dir, "r1", "log.db"), []byte(strings.Repeat("no log", 10_000)), 0o600))
	assert.ErrorContains(t, g.start("r1"), "start r1")
	assert.Empty(t, g.running())
}

func TestTheCommand(t *testing.T) {
	t.Parallel()
	ctx, fail := bounded(t)
	defer fail(nil)
	var out strings.Builder
	require.NoError(t, run(ctx, &out))
	assert.Regexp(t, `^r\d leads .*\nstopping r\d\nr\d leads .*\nrestarting r\d from its disk\nall 3 replicas have state \w+ at index \d+\n$`, out.String())
}
