package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

// oneTeam has three jobs of two hours, which run one at a time. The first loses half an hour to an outage.
func oneTeam(t *testing.T, name string) *sim.Result {
	t.Helper()
	gpus := resources.MustParseQuantities("gpus:8")
	outage := sim.Outage{At: 90 * time.Minute, For: 30 * time.Minute}
	tasks := sim.Tasks{Needs: gpus, Count: 3, RunTime: sim.Fixed(2 * time.Hour), Checkpoint: time.Hour}
	result, err := sim.Run(t.Context(), sim.Scenario{
		Duration:   8 * time.Hour,
		Agents:     []sim.Agents{{Name: "a", Resources: resources.MustParse("gpus:8"), Outages: []sim.Outage{outage}}},
		Roles:      []sim.Role{{Name: name, Guarantees: gpus}},
		Frameworks: []sim.Framework{{Name: name, Mode: sim.ByRequests, Tasks: []sim.Tasks{tasks}}},
	}, sim.Options{})
	require.NoError(t, err)
	return result
}

func TestTeamsInText(t *testing.T) {
	result := oneTeam(t, "lab")
	text := render(t, Text, result)
	for _, line := range []string{
		`lab +gpus +8 +6\.5 +3 +2\.7 h +3 h +5 h +5 h +1 +7\.69%`,
		`allocated, up to +guarantee +1 h +2 h +3 h +4 h +5 h +6 h +7 h +8 h\nlab +8 +8 +4 +8 +8 +8 +8 +8 +0`,
		`mean delay +3 h`, `most evictions of a job +1`, `  of the gpus allocated +7\.69%`,
	} {
		assert.Regexp(t, "(?m)^"+line+"$", text)
	}
	without := *result
	without.Teams = nil
	assert.Regexp(t, `(?m)^lab mean delay / work lost +3 h / 7\.69% +-$`, render(t, Text, result, &without))
	assert.NotContains(t, render(t, Text, &without), "guarantee")
}

func TestEachTeamHasAChartAndItsNameStaysText(t *testing.T) {
	page := render(t, HTML, oneTeam(t, `"><img>`))
	assert.Equal(t, 7, strings.Count(page, "<svg"))
	assert.Contains(t, page, "<h3>&#34;&gt;&lt;img&gt;</h3><p>In gpus. What it wants goes off the scale, up to 24.</p>")
	assert.NotContains(t, page, "<img")
}

func TestTeamsOfAResultWithoutItsTimeline(t *testing.T) {
	result := oneTeam(t, "lab")
	result.Timeline = sim.Timeline{}
	assert.Contains(t, render(t, Text, result), "7.69%")
	assert.Contains(t, render(t, HTML, result), "7.69%")
}

func TestOnlyATeamWithAGuaranteeHasALineForIt(t *testing.T) {
	const legend = "</i>guarantee</li>"
	result := oneTeam(t, "lab")
	assert.Contains(t, render(t, HTML, result), legend)
	result.Teams[0].Guarantee = 0
	assert.NotContains(t, render(t, HTML, result), legend)
}

func TestOnlyAVeryLongTableScrollsWithinItsCard(t *testing.T) {
	const scrolls = `class="card scroll long"`
	result := oneTeam(t, "lab")
	result.Teams = slices.Repeat(result.Teams, maxRowsInFull)
	assert.NotContains(t, render(t, HTML, result), scrolls)
	result.Teams = append(result.Teams, result.Teams[0])
	assert.Contains(t, render(t, HTML, result), scrolls)
}
