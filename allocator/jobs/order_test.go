package jobs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

func afterEnd(ids ...jobs.ID) func(*jobs.Job) { return func(j *jobs.Job) { j.AfterEnd = ids } }

func TestJobsFollowOthers(t *testing.T) {
	r := newRig(t, jobs.Config{}, 8)
	r.submit(job("fetch", 1), job("train", 1, after("fetch")), job("score", 1, after("fetch", "train")))
	r.submit(job("publish", 1, after("score")), job("tidy", 1, afterEnd("train", "publish")))
	r.want(time.Minute, "start fetch[0]")
	r.endAll("fetch")
	r.want(time.Minute, "fetch succeeded", "start train[0]")
	r.wantState("score", jobs.Blocked, "follows train")
	r.ok(r.Ended(r.task("train", 0), errCrash))
	r.want(0, "train failed", "score skipped", "publish skipped", "start tidy[0]")
	r.wantState("score", jobs.Skipped, "train did not succeed: failed")

	r.submit(job("late", 1, after("fetch")), job("too late", 1, after("train")))
	r.want(0, "too late skipped", "start late[0]")
	require.ErrorIs(t, r.Submit(job("j", 1, after("nobody"))), jobs.ErrUnknownJob)
}

func TestAJobIsNotTiedToALaterOneWithItsLeadersID(t *testing.T) {
	r := newRig(t, jobs.Config{}, 8)
	r.submit(job("a", 1), job("b", 1, after("a")))
	r.ok(r.Hold("b"))
	r.want(0, "start a[0]")
	r.endAll("a")
	r.submit(job("a", 1, after("b")))
	r.ok(r.Release("b"))
	r.want(0, "a succeeded", "start b[0]")
}

func TestACycleIsRefused(t *testing.T) {
	r := newRig(t, jobs.Config{})
	r.submit(job("a", 1), job("b", 1, after("a")), job("c", 1, afterEnd("b")), job("d", 1))
	err := r.Change("a", after("d", "c"))
	require.ErrorIs(t, err, allocator.ErrInvalid)
	require.ErrorContains(t, err, "a after c after b after a")
	require.ErrorContains(t, r.Submit(job("e", 1, after("e"))), "follows itself")
	r.wantState("a", jobs.Waiting, "")

	r.ok(r.Change("b", after()))
	r.ok(r.Change("a", after("c")))
	r.wantState("a", jobs.Blocked, "follows c")
	r.wantState("b", jobs.Waiting, "")
}

func TestALongChainIsSkippedWhole(t *testing.T) {
	r := newRig(t, jobs.Config{Remember: 1})
	r.submit(job("0", 1))
	for i := range 5000 {
		r.submit(job(jobs.ID(fmt.Sprint(i+1)), 1, after(jobs.ID(fmt.Sprint(i)))))
	}
	r.ok(r.Cancel("0"))
	require.Len(t, r.told, 5001)
	r.wantState("5000", jobs.Skipped, "4999 did not succeed: skipped")
	_, err := r.Status("4999")
	require.ErrorIs(t, err, jobs.ErrUnknownJob)
}

func TestAUsersJobsAreCapped(t *testing.T) {
	r := newRig(t, jobs.Config{MaxRunning: 2, MaxWaiting: 4}, 8)
	r.submit(job("a", 1, by("ann")), job("b", 1, by("ann")), job("c", 1, by("ann")))
	r.submit(job("urgent", 1, by("ann"), priority(1)))
	require.ErrorIs(t, r.Submit(job("d", 1, by("ann"))), jobs.ErrTooMany)
	r.submit(job("other", 1, by("bob")))
	r.want(time.Hour, "start urgent[0]", "start a[0]", "start other[0]")
	r.wantState("b", jobs.Blocked, "its user may run 2 at once")

	r.submit(job("d", 1, by("ann")))
	r.ok(r.Hold("b"))
	r.endAll("a")
	r.want(time.Hour, "a succeeded", "start c[0]")
}
