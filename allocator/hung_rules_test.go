package allocator_test

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

func TestNobodyIsEvictedForATaskThatMustBeAwayFromOneThatHasHung(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f")
	r.runJob("hung", "gpus:1", job{Set: "noisy", TimeLimit: time.Minute})
	r.runJob("low", "gpus:3", job{})
	r.after(2 * time.Minute)
	r.after(2 * time.Hour)
	away := []domain.Rule{{Kind: domain.AwayFrom, Set: "noisy"}}
	r.send("high", "gpus:3", job{Priority: 1, Rules: away})
	r.restored()
	r.evicts("hung/0", allocator.OutOfTime)

	r.finish("hung/0")
	r.evicts("low/0", allocator.Outranked)
}
