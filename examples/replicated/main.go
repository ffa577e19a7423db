// Replicated runs an allocator on three Raft replicas, and stops their leader while
// frameworks launch tasks. It then restarts that replica from its disk, and compares the three.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot/allot/allocator"
)

var members = []raft.ServerID{"r1", "r2", "r3"}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	err := run(ctx, os.Stdout)
	cancel()
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "replicated")
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	l := newLoad()
	g := newGroup(replicaConfig{dir: dir, members: members, settings: allocator.Advised(), deliver: l.deliver})
	defer func() {
		fail(nil)
		err = errors.Join(err, g.stop(members...), os.RemoveAll(dir))
	}()
	if err := g.start(members...); err != nil {
		return err
	}
	if err := l.start(ctx, g, fail); err != nil {
		return err
	}

	first, err := work(ctx, g, l, out)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "stopping", first)
	if err := g.stop(first); err != nil {
		return err
	}
	if _, err := work(ctx, g, l, out); err != nil {
		return err
	}
	fmt.Fprintln(out, "restarting", first, "from its disk")
	if err := g.start(first); err != nil {
		return err
	}
	if err := l.finish(ctx, g); err != nil {
		return err
	}
	state, err := g.agree(ctx)
	if err == nil {
		fmt.Fprintf(out, "all %d replicas have state %x at index %d\n", len(g.running()), state.sum[:6], state.index)
	}
	return err
}

// work lets the frameworks launch a hundred tasks, and returns who then leads.
func work(ctx context.Context, g *group, l *load, out io.Writer) (raft.ServerID, error) {
	if err := l.launchMore(ctx, 100); err != nil {
		return "", err
	}
	leader, err := g.leader(ctx)
	if err != nil {
		return "", err
	}
	stats := leader.state().Stats()
	fmt.Fprintf(out, "%s leads on %s: %d tasks launched, %d running, %d offers rescinded\n",
		leader.id, leader.transport.LocalAddr(), stats.Launches, stats.Allocations, stats.Rescinds)
	return leader.id, nil
}
