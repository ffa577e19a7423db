package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/quota"
)

func TestListings(t *testing.T) {
	r := newRig(t, jobs.Config{}, 4, 4)
	r.ok(r.alloc.SetQuota(quota.Quota{Role: "lab", Guarantees: gpus(8)}))
	r.submit(job("train", 4, gang(2), in("lab/vision"), by("ann"), limit(time.Hour), priority(1)))
	r.want(time.Minute, "start train[0 1]")
	r.submit(job("score", 1, after("train"), in("lab/vision")), job("tune", 4, in("lab/vision"), by("bob\t\x1b[2J")))
	r.submit(job("nightly", 1, in("lab/speech"), func(j *jobs.Job) { j.Held = true }))
	r.want(time.Minute)

	listing, err := r.List()
	r.ok(err)
	assert.Equal(t, `
JOB      ROLE        USER            STATE    TASKS  TIME  PLACE  STARTS IN  AGENTS OR REASON
nightly  lab/speech  -               blocked  0/1    1m0s  -      -          held
train    lab/vision  ann             running  2/2    2m0s  -      -          a1,a2
tune     lab/vision  "bob\t\x1b[2J"  waiting  0/1    1m0s  1      58m0s      too little is free on the agents that it may use
score    lab/vision  -               blocked  0/1    1m0s  -      -          follows train
`, "\n"+listing.String())
	shares, err := r.Shares()
	r.ok(err)
	assert.Equal(t, `
ROLE        WEIGHT  GUARANTEE  DUE     HELD    BORROWED  SHARE   PAST  RUNNING  WAITING
lab         1       gpus:8     gpus:8  gpus:8  -         100.0%  0.0%  1        3
lab/speech  1       -          -       -       -         0.0%    0.0%  0        1
lab/vision  1       -          gpus:8  gpus:8  -         100.0%  0.0%  1        2
`, "\n"+shares.String())
}
