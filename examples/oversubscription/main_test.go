package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/revocable"
)

func TestSlackIsUsedAndFirmWorkIsShortForOneSampleAtMost(t *testing.T) {
	r, err := simulate(oversubscribe.Config{})
	require.NoError(t, err)
	total, spike := r.total(), r.at(spikeStart)
	assert.InDelta(t, 0.26, total.firm, 0.01)
	assert.Greater(t, total.use(), 0.7)
	assert.Positive(t, spike.throttles)
	assert.Positive(t, spike.evictions)
	assert.Equal(t, 1, r.longestShort)
}

func TestWithoutAControllerTheSpikeHurtsForLonger(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates three days")
	}
	r, err := simulate(oversubscribe.Config{NewController: func(allocator.AgentID) revocable.Controller { return revocable.None{} }})
	require.NoError(t, err)
	assert.Greater(t, r.longestShort, 10)
}

func TestOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates three days")
	}
	var out strings.Builder
	require.NoError(t, run(&out))
	assert.Regexp(t, `batch tasks finished +0 +\d{4}\n`, out.String())
	assert.Regexp(t, `most of those in a row +0 +1\n`, out.String())
}
