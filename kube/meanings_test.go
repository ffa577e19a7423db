package kube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/kube"
	"github.com/allot/allot/resources"
)

// podOf takes more fields of the metadata and of the spec.
func podOf(name, metadata, spec string) string {
	return fmt.Sprintf(`{"kind":"Pod","metadata":{%s"name":%q,"namespace":"n"},"spec":{%s"priority":0}}`,
		metadata, name, spec)
}

func asking(requests string) string {
	return `"containers":[{"resources":{"requests":{` + requests + `}}}],`
}

func annotated(pairs string) string { return `"annotations":{` + pairs + `},` }

// requestsOf describes each request as its id, and the count and minimum of each part.
func requestsOf(t *testing.T, items ...string) (requests []string, warnings string) {
	nodes, _ := readNodes(t, nodeWith("a", ``, ``, `"cpu":8,"pods":9`))
	pods, podWarnings := readPods(t, list(items...))
	load(t, nodes, pods)
	events, eventWarnings := kube.Events(nodes, pods)
	for _, event := range events {
		if r, ok := event.(allocator.Request); ok {
			text := string(r.ID)
			if r.Gang && len(r.Parts) == 0 {
				r.Parts = []allocator.Part{{Count: r.Count, MinCount: r.MinCount}}
			}
			for _, part := range r.Parts {
				text += fmt.Sprintf(" %d/%d", part.MinCount, part.Count)
			}
			requests = append(requests, text)
		}
	}
	return requests, strings.Join(append(podWarnings, eventWarnings...), "\n")
}

func TestPodGroups(t *testing.T) {
	volcano := annotated(`"scheduling.k8s.io/group-name":"g"`)
	kueue := func(count string) string {
		return `"labels":{"kueue.x-k8s.io/pod-group-name":"g"},` +
			annotated(`"kueue.x-k8s.io/pod-group-total-count":"`+count+`"`)
	}
	group := func(spec string) string {
		return `{"apiVersion":"x/v1","kind":"PodGroup","metadata":{"name":"g","namespace":"n"},"spec":{` + spec + `}}`
	}
	three := func(metadata, spec string, more ...string) []string {
		return append([]string{podOf("a", metadata, spec), podOf("b", metadata, spec), podOf("c", metadata, spec)}, more...)
	}
	const singles, whole = "n/a,n/b,n/c", "n/group:g 0/3"
	for name, c := range map[string]struct {
		items         []string
		want, warning string
	}{
		"Volcano":        {three(volcano, ``), whole, "PodGroup is not listed"},
		"KAI":            {three(annotated(`"pod-group-name":"g"`), ``, group(`"minMember":3`)), whole, ""},
		"a user's label": {three(`"labels":{"pod-group-name":"g"},`, ``), singles, ""},
		"Kueue":          {three(kueue("3"), ``), whole, ""},
		"incomplete":     {three(kueue("4"), ``), whole, "fewer pods than they need"},
		"elastic":        {three(volcano, ``, group(`"minMember":2`)), "n/group:g 2/3", ""},
		"a Deployment":   {three(volcano+`"ownerReferences":[{"kind":"ReplicaSet"}],`, ``), singles, ""},
		"a Job":          {three(volcano+`"ownerReferences":[{"apiVersion":"batch/v1","kind":"Job"}],`, ``), singles, ""},
		"Volcano's Job": {
			three(volcano+`"ownerReferences":[{"apiVersion":"batch.volcano.sh/v1alpha1","kind":"Job"}],`, ``), whole, "not listed",
		},
		"unlike pods": {three(kueue("4"), ``, podOf("d", kueue("4"), asking(`"cpu":1`))), "n/group:g 0/3 0/1", ""},
		"partly bound": {
			three(volcano, ``, podOf("d", volcano, `"nodeName":"a",`), group(`"minMember":3`)), "n/group:g 2/3", "",
		},
		"Kubernetes's own": {
			three(``, `"schedulingGroup":{"podGroupName":"g"},`, group(`"schedulingPolicy":{"gang":{"minCount":3}}`)), whole, "",
		},
		"deleted while it waits": {three(``, ``, podOf("d", `"deletionTimestamp":"2026-01-01T00:00:00Z",`, ``)), singles, ""},
	} {
		requests, warnings := requestsOf(t, c.items...)
		assert.Equal(t, c.want, strings.Join(requests, ","), name)
		assert.Contains(t, warnings, c.warning, name)
		assert.Equal(t, c.warning == "", warnings == "", name)
	}
}

func TestPodsThatBelongToTheirNodeAreProtected(t *testing.T) {
	for metadata, want := range map[string]bool{
		`"ownerReferences":[{"kind":"DaemonSet"}],`:    true,
		annotated(`"kubernetes.io/config.mirror":"x"`): true,
		`"ownerReferences":[{"kind":"Job"}],`:          false,
	} {
		pods, _ := readPods(t, podOf("p", metadata, `"nodeName":"a",`))
		held, _ := pods[0].Allocation()
		assert.Equal(t, want, held.Protected, metadata)
	}
}

func TestAPodsOwnLimitYieldsToItsContainersRequests(t *testing.T) {
	pods, _ := readPods(t, podOf("p", ``, asking(`"cpu":1`)+`"resources":{"limits":{"cpu":4,"memory":"1Gi"}},`))
	assert.Equal(t, "cpus:1;mem:1024;pods:1", pods[0].Resources.String())
}

func TestPartsOfGPUs(t *testing.T) {
	nodes, warnings := readNodes(t, list(
		nodeWith("whole", `"nvidia.com/gpu.memory":"40000","nvidia.com/gpu.replicas":"1"`, ``, `"pods":9,"nvidia.com/gpu":2`),
		nodeWith("thirds", `"nvidia.com/gpu.replicas":"3"`, ``, `"pods":9,"nvidia.com/gpu":6`)))
	require.Empty(t, warnings)
	agents := []allocator.Agent{nodes[0].Agent, nodes[1].Agent}
	assert.Equal(t, 2*resources.Unit, agents[1].Resources.Quantities().Get("gpus"))
	const onWhole = `"nodeName":"whole",`
	one := asking(`"nvidia.com/gpu":1`)
	reservation := podOf("p", `"labels":{"runai-gpu-group":"x"},`, one)
	reservation = strings.Replace(reservation, `"n"`, `"kai-resource-reservation"`, 1)
	for _, c := range [][3]string{
		{podOf("p", ``, one+`"nodeName":"thirds",`), "0.333", ""},
		{podOf("p", ``, asking(`"nvidia.com/gpu":4`)+`"nodeName":"thirds",`), "2", ""},
		{podOf("p", ``, one+`"nodeSelector":{"nvidia.com/gpu.replicas":"3"},`), "0.333", ""},
		{podOf("p", ``, one), "1", "depends on the node"},
		{podOf("p", annotated(`"gpu-fraction":"0.5"`), ``), "0.5", ""},
		{podOf("p", annotated(`"gpu-fraction":"0.5","gpu-fraction-num-devices":"2"`), onWhole), "2", "several GPUs"},
		{podOf("p", annotated(`"gpu-memory":"10000"`), `"nodeName":"whole",`), "0.25", ""},
		{podOf("p", annotated(`"gpu-memory":"10000"`), `"nodeName":"thirds",`), "1", "do not tell theirs"},
		{reservation, "0", ""},
	} {
		pods, podWarnings := readPods(t, c[0])
		sized, sizeWarnings := kube.SizeGPUs(agents, pods)
		warnings := strings.Join(append(podWarnings, sizeWarnings...), "\n")
		assert.Equal(t, c[1], sized[0].Resources.Quantities().Get("gpus").String(), c[0])
		assert.Contains(t, warnings, c[2], c[0])
		assert.Equal(t, c[2] == "", warnings == "", c[0])
	}
	for _, bad := range []string{
		`"gpu-fraction":"half"`, `"gpu-fraction":"NaN"`, `"gpu-fraction":"1.5"`, `"gpu-memory":"2Gi"`,
	} {
		_, _, err := kube.ReadPods(strings.NewReader(podOf("p", annotated(bad), ``)))
		assert.ErrorIs(t, err, resources.ErrInvalid, bad)
	}
}

func TestAFileThatFailsAddsNothing(t *testing.T) {
	var r kube.PodReader
	read := func(text string) error { return r.Read(strings.NewReader(text)) }
	require.NoError(t, read(podOf("a", ``, ``)))
	require.Error(t, read(podOf("b", ``, `"resourceClaims":[{}],`)+"{"))
	require.ErrorIs(t, read(nodesJSON), dump.ErrOtherKind)
	require.NoError(t, read(list(podOf("b", ``, ``), podOf("a", ``, ``))))
	pods, warnings := r.Pods()
	assert.Len(t, pods, 2)
	const twice = `names that are in more than one list, of which the first counts: 1, such as "n/a"`
	assert.Equal(t, []string{twice}, warnings)
}

func TestNodesWithTooManyGPUsInAllAreRefused(t *testing.T) {
	var items []string
	for i := range 15_626 {
		items = append(items, nodeWith(fmt.Sprint(i), ``, ``, `"nvidia.com/gpu":128`))
	}
	_, _, err := kube.ReadNodes(strings.NewReader(list(items...)))
	assert.ErrorContains(t, err, `Node "15625": too large: the nodes may have 2000000 GPUs`)
}
