package sim_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

func TestVersion1StillReads(t *testing.T) {
	s := load(t, "testdata/version1.yaml", sim.ReadScenario)
	settings := allocator.Advised()
	settings.AgentOrder, settings.OfferTimeout, settings.FairnessExclude = allocator.EmptiestFirst, 20*time.Second, []string{"gpus"}
	assert.Equal(t, settings, s.Settings)
	assert.Equal(t, sim.Agents{
		Name: "plain", Count: 4, Resources: resources.MustParse("cpus:16;mem:65536;ports:[31000-31009]"),
		Attributes: domain.MustParseAttributes("rack:r1"), Domain: domain.Domain{Region: "eu", Zone: "eu-1"},
		FailAfter: sim.Exponential(2 * time.Hour), RepairTime: sim.Uniform(5*time.Minute, 10*time.Minute),
	}, s.Agents[0])
	assert.Equal(t, sim.Framework{
		Name: "train", Role: "eng/ml", Mode: sim.ByRequests, ThinkTime: sim.Fixed(2 * time.Second),
		Tasks: []sim.Tasks{{
			Needs: resources.MustParseQuantities("cpus:4;mem:8192;gpus:2"), Count: 18, Batch: 3, Gang: true,
			Every: sim.Exponential(20 * time.Minute), RunTime: sim.Fixed(15 * time.Minute),
		}},
	}, s.Frameworks[1])
	assert.Equal(t, `(attribute:rack equals "r1")`, s.Frameworks[0].Tasks[0].Constraints.String())
	assert.Nil(t, s.Variants[0].Settings)
	assert.Equal(t, &allocator.Config{}, s.Variants[1].Settings)
}

func TestSpellingsOfOneScenario(t *testing.T) {
	want := parse(t, `agents: [{name: a, count: 2, resources: "cpus:1"}, {name: b, count: 2, resources: "cpus:1"}]`)
	for _, file := range []string{
		"{\n\t\"version\": 1,\n\t\"agents\": [{\"name\": \"a\", \"count\": 2.0, \"resources\": {\"cpus\": 1}},\n\t{\"name\": \"b\", \"count\": \"2\", \"resources\": \"cpus:1\"}]\n}",
		"\ufeff---\r\nagents:\r\n- &a {name: a, count: 2, resources: 'cpus:1'}\r\n- {<<: *a, name: b}\r\nroles:\r\nversion: 1\r\n---\r\n",
		"version: 1\nagents:\n- &a {name: a, count: 02, resources: 'cpus:1'}\n- {<<: [{name: b}, *a]}",
		`{"version": 1, "agents": [{"name": "a", "count": 2, "resources": "cpus:1"}, {"name": "b", "count": 2, "resources": "cpus:1"},],} # not quite JSON`,
	} {
		got, err := sim.ReadScenario(strings.NewReader(file), "file")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestJSONKeepsItsEscapesAndSpellings(t *testing.T) {
	const file = `{"version": 1, "name": "\ud83d\udc69", "seed": 18446744073709551615, "duration": 90,
		"agents": [{"name": "a", "resources": "cpus:1", "attributes": {"os": 14.10}}],
		"frameworks": [{"name": "f", "role": "eng\/web", "revocable": true, "tasks": null}]}`
	want := sim.Scenario{
		Name: "👩", Seed: math.MaxUint64, Duration: 90 * time.Second,
		Agents:     []sim.Agents{{Name: "a", Resources: resources.MustParse("cpus:1"), Attributes: domain.MustParseAttributes("os:14.10")}},
		Frameworks: []sim.Framework{{Name: "f", Role: "eng/web", Revocable: true}},
	}
	inUTF16, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+file)))
	require.NoError(t, err)
	for _, saved := range []string{file, "\ufeff" + file, string(inUTF16)} {
		got, err := sim.ReadScenario(strings.NewReader(saved), "f")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

var badScenarios = map[string]string{
	"":                       `f: it is empty`,
	"agents: []":             `f: a scenario file must have the field "version: 1"`,
	"novelty: 1\nversion: 2": `f:2: newer format: the scenario is of version 2, and this release reads up to 1`,
	"{\"version\": 1,\n\"seed\": 1,\n\"seed\": 2}":                             `f:3: mapping key "seed" already defined at line 2`,
	"{\"version\": 1,\n\"roles\": [\n{\"name\": \"a\\/b\",\n\"weight\": -1}]}": `f:4: roles[0].weight: -1 is not from`,
	"{\"version\": 1,\n\"name\": \"a\\/b\",}":                                  `f: broken JSON at line 2, column 16`,
	"{\"version\": 1, \"name\": \"caf\xe9\"}":                                  `UTF-8`,
	`{"seed": ` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}":      `too deep`,
	strings.Repeat("name: a\n", 2000):                                          `over 1000 fields in one place`,
	"version: 1\nagnets:\n- name: a":                                           `f:2: unknown field "agnets"`,
	"version: 1\nframeworks: [{name: f, revocable: maybe}]":                    `f:2: frameworks[0].revocable: "maybe" is not true or false`,
	"version: one":                                                          `f:1: there is no version "one"`,
	"version: 1\n---\nversion: 1":                                           `f:2: a second document`,
	"version: 1\nseed: 1\nseed: 2":                                          `f:3: mapping key "seed" already defined at line 2`,
	"version: 1\nagents:\n\t- a":                                            `f:3: broken YAML`,
	"version: 1\nagents: &a [*a]":                                           `too large or too deep`,
	"version: 1\nagents: 3":                                                 `f:2: agents: want a list`,
	"version: 1\nduration: [1]":                                             `f:2: duration: want one value`,
	"version: 1\nduration: 1 week":                                          `f:2: duration: "1 week" is not a time`,
	"version: 1\nsettings: best":                                            `f:2: settings: the preset is "best"`,
	"version: 1\nsettings:\n  seed: 1\n  turns: true":                       `f:4: settings: `,
	"version: 1\nagents:\n- name: a\n  cuont: 2":                            `f:4: agents[0]: unknown field "cuont"; the fields here are name, count,`,
	"version: 1\nagents:\n- name: a\n  count: 2.5":                          `f:4: agents[0].count: "2.5" is not a whole number`,
	"version: 1\nagents:\n- name: a\n  count: 999999999":                    `f:4: agents[0].count: 999999999 is negative, or makes more than`,
	"version: 1\nagents:\n- name: a":                                        `f:3: agents[0].resources: an agent needs`,
	"version: 1\nagents:\n- {name: a, resources: 'cpus:1', fail_after: 1h}": `f:3: agents[0].fail_after: this could go on for ever`,
	"version: 1\nagents:\n- {name: a, resources: 'cpus:1', count: 2}\n- {name: a-2, resources: 'cpus:1'}": `f:4: agents[1].name: two agents are named "a-2"`,
	"version: 1\nagents: [{name: a, resources: 'cpus:1'}]\nroles: [{name: r, guarantees: 'cpu:1'}]":       `f:3: roles[0].guarantees: it names "cpu", which no agent has: did you mean "cpus"?`,
	"version: 1\nroles:\n- {name: r, weight: -1}":                                                         `f:3: roles[0].weight: -1 is not from`,
	"version: 1\nframeworks:\n- {name: \"\\e[2J\"}":                                                       `f:3: frameworks[0].name: the name "\x1b[2J" is not plain text`,
	"version: 1\nframeworks:\n- {name: f, mode: bids}":                                                    `f:3: frameworks[0].mode: the mode is "bids"`,
	"version: 1\nframeworks:\n- name: f\n  tasks:\n  - {needs: 'cpus:1', count: 4, gang: true}":           `f:5: frameworks[0].tasks[0].gang: a gang needs a batch`,
	"version: 1\nframeworks:\n- name: f\n  tasks:\n  - {needs: 'cpus:1', usage: {cpus: 40}}":              `f:5: frameworks[0].tasks[0].usage: 40 is not a fraction`,
	"version: 1\nduration: 1h\noversubscription: {estimator: psychic}":                                    `f:3: oversubscription.estimator: the estimator is "psychic"`,
	"version: 1\noversubscription: {every: 1m}":                                                           `f:2: oversubscription: it names no estimator`,
	"version: 1\ncompare: [{name: a}, {name: a}]":                                                         `f:2: compare[1].name: the name "a" is used twice`,
}

func TestBadScenarios(t *testing.T) {
	for file, want := range badScenarios {
		_, err := sim.ReadScenario(strings.NewReader(file), "f")
		require.ErrorIs(t, err, sim.ErrInvalid, file)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, strings.Contains(want, "newer format"), errors.Is(err, sim.ErrVersion), file)
	}
}

func TestParseVariant(t *testing.T) {
	base := allocator.Config{NoHolds: true}
	v, err := sim.ParseVariant("agent_order=id, fairness_exclude=[gpus,disk], priority_scopes=[a,b/c], max_grant=cpus:4;mem:8G, mode=claims", base)
	require.NoError(t, err)
	assert.Equal(t, sim.ByClaims, v.Mode)
	assert.Equal(t, &allocator.Config{
		PriorityScopes: []string{"a", "b/c"},
		NoHolds:        true, AgentOrder: allocator.IDOrder, FairnessExclude: []string{"gpus", "disk"}, MaxGrant: resources.MustParseLimits("cpus:4;mem:8G"),
	}, v.Settings)

	v, err = sim.ParseVariant("advised", base)
	require.NoError(t, err)
	assert.Equal(t, allocator.Advised(), *v.Settings)

	for _, bad := range []string{"", "best", "seed=1,advised", "colour=red", "agent_order=", "agent_order=best", "mode=bids", "interval_seconds=-1"} {
		_, err := sim.ParseVariant(bad, base)
		assert.ErrorIs(t, err, sim.ErrInvalid, bad)
	}
}

// playBriefly requires that what a reader has accepted is refused as invalid at worst.
func playBriefly(t *testing.T, scenario sim.Scenario) {
	size := 0
	for _, group := range scenario.Agents {
		size += group.Count
	}
	for _, f := range scenario.Frameworks {
		for _, tasks := range f.Tasks {
			size += tasks.Count
		}
	}
	if size > 500 {
		return
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	looks := 0
	_, err := sim.Run(ctx, scenario, sim.Options{OnProgress: func(sim.Progress) {
		if looks++; looks == 10 {
			cancel()
		}
	}})
	if err != nil && ctx.Err() == nil {
		require.ErrorIs(t, err, sim.ErrInvalid)
	}
}

func FuzzReadScenario(f *testing.F) {
	f.Add(text(f, "testdata/version1.yaml"))
	f.Add(text(f, "testdata/drf.yaml"))
	f.Add(text(f, "testdata/calendar.yaml"))
	for file := range badScenarios {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if scenario, err := sim.ReadScenario(strings.NewReader(file), "f"); err != nil {
			require.ErrorIs(t, err, sim.ErrInvalid)
		} else {
			playBriefly(t, scenario)
		}
	})
}

func FuzzParseVariant(f *testing.F) {
	f.Add("advised,max_grant=cpus:4;mem:8G,fairness_exclude=[gpus,disk],mode=claims")
	f.Add("min_offer=[cpus:1],interval_seconds=0.5,domain={region: eu}")
	scenario := load(f, "testdata/drf.yaml", sim.ReadScenario)
	f.Fuzz(func(t *testing.T, line string) {
		if variant, err := sim.ParseVariant(line, allocator.Config{}); err != nil {
			require.ErrorIs(t, err, sim.ErrInvalid)
		} else {
			playBriefly(t, scenario.With(variant))
		}
	})
}

func TestTheManualsScenarioRuns(t *testing.T) {
	_, file, _ := strings.Cut(text(t, "../../docs/simulation.md"), "```yaml")
	file, _, _ = strings.Cut(file, "```")
	scenario, err := sim.ReadScenario(strings.NewReader(file), "simulation.md")
	require.NoError(t, err)
	scenario.Duration = 10 * time.Minute
	r := play(t, scenario)
	assert.Positive(t, r.Placed)
	assert.Empty(t, r.Warnings)
}

func TestAScenarioOfTooManyValuesIsRefusedUnparsed(t *testing.T) {
	// The list has no end, so a parser would call it broken.
	_, err := sim.ReadScenario(strings.NewReader("version: 1\nagents: ["+strings.Repeat("1,", 2_100_000)), "long")
	assert.ErrorIs(t, err, sim.ErrInvalid)
	assert.ErrorContains(t, err, "it may have 2097152 values")
}
