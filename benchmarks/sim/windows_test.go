package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOutageWithNoticeEvictsNoTaskWithATimeLimit(t *testing.T) {
	for notice, evictions := range map[string]int{"0s": 1, "1h": 0} {
		r := play(t, parse(t, `
agents: [{name: a, resources: "cpus:1", outages: [{at: 100s, for: 50s, notice: `+notice+`}, {at: 400s, for: 50s, notice: `+notice+`}]}]
frameworks: [{name: f, mode: requests, tasks: [{needs: "cpus:1", count: 1, run_time: 200s, time_limit: 210s}]}]`))
		assert.Equal(t, []int{1, evictions}, []int{r.Finished, r.Evictions}, notice)
	}
}
