package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
)

const simJobs, simTeams = simData + "jobs.csv", simData + "teams.csv"

func TestSimOfJobsAndTeams(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, "job,team,submit,duration,gpus\n=wide,vision,100,3600,24\nowner,speech,2100,60,8\n")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	path := writeFile(t, "schedule.csv", "old")

	r := simJSON[sim.Result](t, "-jobs", fileOf(t, zipped.Bytes()), "-teams", simTeams,
		"-checkpoint", "30m", "-restart", "60", "-settings", "batch", "-placements", path)
	assert.Equal(t, []int{3, 2, 1}, []int{r.Agents, r.Jobs, r.MostEvictions})
	assert.InDelta(t, 60+1800, r.Duration-r.Teams[0].Delay.Mean-2060, 0.1, "the last run is a restart and the unsaved half")
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(written), "\n'=wide/0,node-")
}

func TestSimOfJobsOnOtherMachines(t *testing.T) {
	r := simJSON[sim.Result](t, "-jobs", simJobs, "-nodes", simData+"nodes.csv")
	assert.Equal(t, []int{3, 5, 0}, []int{r.Agents, r.Jobs, len(r.Teams)})

	scenario := writeFile(t, "s.yaml", "version: 1\nroles: [{name: speech, weight: 3}]\nframeworks: [{name: replaced}]")
	r = simJSON[sim.Result](t, "-jobs", simJobs, "-teams", simTeams, "-scenario", scenario)
	assert.Equal(t, []any{3, 2, 3.0}, []any{r.Agents, len(r.Frameworks), r.Roles[0].Weight})
}

func TestSimNamesWhatIsWrongWithJobs(t *testing.T) {
	scratch := fileOf(t, nil)
	dated := fileOf(t, []byte("job,submit,duration,gpus\n1,45244.5,60,1\n"))
	for want, args := range map[string][]string{
		"give -teams, -nodes or both":    {"-jobs", simJobs},
		"-teams needs -jobs":             {"-teams", simTeams},
		"each give the tasks":            {"-jobs", simJobs, "-pods", "p.csv"},
		"its own machine":                {"-jobs", simJobs, "-swf", "log"},
		"only one file can be -":         {"-jobs", "-", "-teams", "-"},
		"would replace the input":        {"-jobs", simJobs, "-teams", scratch, "-placements", scratch},
		`"-1m" is not a time`:            {"-restart", "-1m"},
		"no column job, submit":          {"-jobs", simTeams, "-teams", simTeams},
		"give it with -time-unit":        {"-jobs", dated, "-teams", simTeams},
		"guaranteed 24 GPUs, and the no": {"-jobs", simJobs, "-teams", simTeams, "-nodes", simData + "nodes.csv"},
	} {
		code, _, stderr := runSim(args...)
		assert.NotEqual(t, exitOK, code, want)
		assert.Contains(t, stderr, want)
	}
}
