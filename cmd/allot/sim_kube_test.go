package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
)

const dumps = "testdata/dumps/"

// dumpRun is a result, with the node of each pod that runs at the end.
type dumpRun struct {
	sim.Result
	nodeOf map[string]string
}

func runDump(t *testing.T, args ...string) dumpRun {
	t.Helper()
	placements := filepath.Join(t.TempDir(), "placements.csv")
	r := dumpRun{simJSON[sim.Result](t, append(args, "-placements", placements)...), map[string]string{}}
	for _, row := range strings.Fields(string(input.Must(os.ReadFile(placements)))) {
		if cells := strings.Split(row, ","); cells[4] == "" {
			r.nodeOf[cells[0]] = cells[1]
		}
	}
	return r
}

func runPair(t *testing.T, name string, args ...string) dumpRun {
	t.Helper()
	return runDump(t, append(args, "-nodes", dumps+name+".nodes.json", "-pods", dumps+name+".pods.json")...)
}

func (r dumpRun) use(name string) sim.ResourceResult {
	for _, use := range r.Resources {
		if use.Name == name {
			return use
		}
	}
	return sim.ResourceResult{}
}

func (r dumpRun) warnings() string { return strings.Join(r.Warnings, "\n") }

func TestSeveralFilesOfPodsAddUp(t *testing.T) {
	r := runDump(t, "-nodes", dumps+"two.nodes.json", "-pods", dumps+"two-a.pods.json", "-pods", dumps+"two-b.pods.json")
	assert.Equal(t, []int{2, 1}, []int{r.Tasks, r.Placed})
}

func TestAPodThatBelongsToItsNodeStaysThere(t *testing.T) {
	for _, settings := range []string{"default", "advised", "batch"} {
		r := runPair(t, "daemon", "-settings", settings)
		assert.Equal(t, 8, r.Running, settings)
		assert.Subset(t, r.nodeOf, map[string]string{"kube-system/agent-n1": "n1", "kube-system/agent-n2": "n2"})
	}
}

func TestPriorityCountsAcrossNamespaces(t *testing.T) {
	for _, args := range [][]string{{"-bound"}, {"-bound", "-settings", "advised"}} {
		assert.Equal(t, map[string]string{"prod/run": "n1", "prod/urgent": "n1"}, runPair(t, "prio", args...).nodeOf)
	}
}

func TestAGroupStartsWholeOrNotAtAll(t *testing.T) {
	r := runPair(t, "gang", "-bound")
	assert.Equal(t, []int{4, 0}, []int{r.Tasks, r.Placed})
	const second = "kind: Node\nmetadata: {name: n2}\nstatus: {capacity: {cpu: 8, pods: 9, nvidia.com/gpu: 4}}"
	r = runPair(t, "gang", "-bound", "-nodes", fileOf(t, []byte(second)))
	assert.Len(t, r.nodeOf, 4)
	assert.Contains(t, r.nodeOf, "a/train-3")
}

func TestSharedGPUs(t *testing.T) {
	assert.Zero(t, runPair(t, "fraction", "-bound").Placed)
	r := runDump(t, "-bound", "-nodes", dumps+"gang.nodes.json", "-pods", dumps+"fraction.pods.json")
	assert.Equal(t, 0.5, r.use("gpus").AllocatedAtEnd)
	gpus := runPair(t, "sliced", "-bound").use("gpus")
	assert.Equal(t, []float64{1, 0.25}, []float64{gpus.Total, gpus.AllocatedAtEnd})
}

func TestAPodThatHasEndedTakesNoRoom(t *testing.T) {
	for _, flag := range []string{"-at-once", "-never-end", "-bound"} {
		assert.Equal(t, map[string]string{"a/web": "n1"}, runPair(t, "done", flag).nodeOf, flag)
	}
}

func TestTheSummaryOfADumpIsOfTheClusterAsItIs(t *testing.T) {
	r := runPair(t, "old")
	assert.True(t, r.AtEnd)
	assert.Equal(t, []float64{0.8875, 0.8875}, []float64{r.use("cpus").Utilisation, r.Roles[0].Share})
}

func TestBoundPodsThatOverfillANodeGetAWarning(t *testing.T) {
	assert.Contains(t, runPair(t, "over", "-bound").warnings(), `which are overfilled: 1, such as "n1"`)
	assert.Empty(t, runPair(t, "daemon", "-bound").Warnings)
}

func TestAPodsLimitStandsInForItsRequest(t *testing.T) {
	assert.Equal(t, 4.0, runPair(t, "podlimit", "-bound").use("cpus").AllocatedAtEnd)
}

func TestYAMLBelowDashesIsRead(t *testing.T) {
	args := []string{"-nodes", dumps + "dashes.nodes.yaml", "-pods", dumps + "two-a.pods.json"}
	_, _, stderr := runSim(args...)
	assert.Contains(t, stderr, `none of its nodes, such as "n1", has any allocatable resources`)
	r := runDump(t, append(args, "-nodes", dumps+"fraction.nodes.json")...)
	assert.Equal(t, map[string]string{"a/p": "cpu-only"}, r.nodeOf)
}

func TestNodesAloneShowTheCluster(t *testing.T) {
	for _, nodes := range []string{kubeNodes, simData + "nodes.csv"} {
		code, stdout, stderr := runSim("-nodes", nodes, "-report", filepath.Join(t.TempDir(), "page.html"))
		require.Equal(t, exitOK, code, stderr)
		assert.Regexp(t, `(?s)3 agents.*\ngpus +[1-9]`, stdout)
		assert.NotContains(t, stdout, "wait")
	}
}

func TestMesosWeightsAndUnlistedUse(t *testing.T) {
	weights := map[string]float64{}
	for _, role := range runDump(t, "-mesos", dumps+"mesos-weights.json").Roles {
		weights[role.Name] = role.Weight
	}
	assert.Equal(t, map[string]float64{"web": 3, "batch": 1}, weights)
	const unlisted = "use more than their listed tasks"
	assert.Contains(t, runDump(t, "-mesos", dumps+"mesos-old-executor.json").warnings(), unlisted)
	assert.NotContains(t, runDump(t, "-mesos", mesosState).warnings(), unlisted)
}

func TestNoFlagIsDroppedSilently(t *testing.T) {
	for _, line := range []string{
		"sim -swf a -swf b", "sim -seed 1 -seed 2", "sim -decimal point -decimal comma", "sim -mesos a -mesos b",
		"replay -cpuprofile a trace -cpuprofile b", "explain -role a -role b", "estimate -budget 0.1 -budget 0.2",
		"sim -pods " + simData + "pods.csv -pods " + kubePods + " -nodes " + kubeNodes,
	} {
		var stdout, stderr strings.Builder
		args := strings.Fields(line)
		assert.Equal(t, exitUsage, run(subcommands, args, &stdout, &stderr), line)
		assert.Contains(t, stderr.String(), args[1]+" is given more than once")
	}
}

func asYAML(t *testing.T, text string) string {
	var value any
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	require.NoError(t, encoder.Encode(value))
	return "---\n" + out.String()
}

func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
	return folder
}

func TestSupportBundles(t *testing.T) {
	const (
		node  = `{"metadata":{"name":"n"},"status":{"allocatable":{"cpu":"8","pods":"9"}}}`
		event = `{"metadata":{"name":"e"},"involvedObject":{"kind":"Pod"}}`
		log   = "==== START logs for container c of pod a/p ====\n{\"kind\": \"Pod\"\n---\nno line end" +
			"==== END logs for container c of pod a/p ====\n"
	)
	pod := func(namespace string) string {
		return fmt.Sprintf(`{"metadata":{"name":"p","namespace":%q,"uid":%[1]q},"spec":{"nodeName":"n"}}`, namespace)
	}
	listOf := func(kind, items string) string { return `{"kind":"` + kind + `List","items":[` + items + "]}\n" }
	withKind := func(kind, item string) string { return `{"kind":"` + kind + `",` + item[1:] }
	stream := func(spell func(string) string) string {
		return spell(listOf("Node", node)) + spell(listOf("Event", event)) +
			spell(listOf("Service", `{"metadata":{"name":"s"},"spec":{"priority":"high"}}`)) +
			spell(listOf("Pod", pod("a"))) + log + spell(listOf("Pod", pod("b"))) + log
	}
	for name, path := range map[string]string{
		"cluster-info dump":         fileOf(t, []byte(stream(strings.Clone))),
		"cluster-info dump -o yaml": fileOf(t, []byte(stream(func(text string) string { return asYAML(t, text) }))),
		"cluster-info dump to a folder": folderOf(t, map[string]string{
			"nodes.json": listOf("Node", node), "a/pods.json": listOf("Pod", pod("a")), "a/p/logs.txt": log,
			"a/events.json": listOf("Event", event), "b/pods.yaml": asYAML(t, listOf("Pod", pod("b"))),
			"c/pods.json": listOf("Pod", ""),
		}),
		"must-gather": folderOf(t, map[string]string{
			"image/cluster-scoped-resources/core/nodes/n.yaml": asYAML(t, withKind("Node", node)),
			"image/cluster-scoped-resources/config.openshift.io/nodes/cluster.yaml": "apiVersion: config.openshift.io/v1\n" +
				"kind: Node\nmetadata: {name: cluster}\n",
			"image/namespaces/a/core/pods.yaml": asYAML(t, listOf("Pod", withKind("Pod", pod("a")))),
			"image/namespaces/a/pods/p/p.yaml":  asYAML(t, withKind("Pod", pod("a"))),
			"image/namespaces/b/core/pods.yaml": "",
			"image/namespaces/b/pods/p/p.yaml":  asYAML(t, withKind("Pod", pod("b"))),
			"image/monitoring/cut-short.json":   `{"status":`,
		}),
		"troubleshoot.sh": folderOf(t, map[string]string{
			"cluster-resources/nodes.json": listOf("Node", node), "cluster-resources/pods-errors.json": `["forbidden"]`,
			"cluster-resources/pods/a.json": listOf("Pod", pod("a")), "cluster-resources/pods/b.json": "[" + pod("b") + "]",
			"cluster-resources/events/a.json": "[" + event + "]", "version.yaml": "kind: SupportBundle\n",
		}),
	} {
		r := runDump(t, "-nodes", path, "-pods", path, "-bound")
		assert.Equal(t, map[string]string{"a/p": "n", "b/p": "n"}, r.nodeOf, name)
		assert.Equal(t, []int{1, 2}, []int{r.Agents, r.Tasks}, name)
		assert.Empty(t, r.Warnings, name)
	}
	for want, path := range map[string]string{
		"pods.json: invalid dump: line 1: the JSON is cut short": folderOf(t, map[string]string{"a/pods.json": `{"items":[`}),
		"it lists no pods": folderOf(t, map[string]string{"nodes.json": listOf("Node", node)}),
		"unpack it":        fileOf(t, []byte(strings.Repeat("\x00", 257)+"ustar")),
	} {
		code, _, stderr := runSim("-nodes", kubeNodes, "-pods", path)
		assert.Equal(t, exitFailure, code)
		assert.Contains(t, stderr, want)
	}
}

func TestAFileWithTooMuchIsRefusedBeforeItIsDecoded(t *testing.T) {
	// These nodes have no names, which decoding would find at the first.
	crowded := `{"items": [` + strings.Repeat(`{"kind": "Node"},`, 100_000) + `{"kind": "Node"}]}`
	huge := fileOf(t, []byte(`{"items": [{"kind": "Node"}]}`))
	require.NoError(t, os.Truncate(huge, dump.MaxSize+1)) // which takes no room on the disk
	for _, c := range [][3]string{
		{"-nodes", fileOf(t, gzipOf(t, []byte(crowded))), "it may have 100000 Nodes"},
		{"-nodes", folderOf(t, map[string]string{"nodes.json": crowded}), "it may have 100000 Nodes"},
		{"-nodes", huge, "a dump may have 16 GiB"},
		{"-mesos", huge, "a dump may have 16 GiB"},
	} {
		code, _, stderr := runSim(c[0], c[1])
		assert.Equal(t, exitFailure, code)
		assert.Contains(t, stderr, c[2])
	}
}
