package dump

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheItemsOfOneKindInOneListAreCounted(t *testing.T) {
	const (
		pod   = `{"metadata": {"name": "a \\\" {[ \\\\"}, "kind": "Pod"}`
		other = `{"kind": "Event", "reason": "Pod", "involvedObject": {"kind": "Pod"}}`

		yamlPod   = "- apiVersion: v1\n  kind: Pod\r\n"
		yamlOther = "- kind: PodGroup\n  metadata:\n    ownerReferences:\n    - kind: Pod\n"
	)
	list := func(items ...string) string { return `{"items": [` + strings.Join(items, ",\n") + "]}\n" }
	log := "==== START logs for container a\n" + list(pod, pod, pod) + "\"{\n==== END logs for container a\n"
	yamlList := func(items ...string) string { return "items:\n" + strings.Join(items, "") + "kind: List\n" }
	for _, twoPods := range []string{
		list(pod, other, other, pod),
		list(pod) + log + list(pod, pod) + list(pod),
		yamlList(yamlPod, yamlOther, yamlOther, "- kind: Pod\n"),
		yamlList(yamlPod, yamlPod) + "---\n" + yamlList(yamlPod),
	} {
		assert.NoError(t, CheckLists(strings.NewReader(twoPods), "Pod", 2), twoPods)
		assert.ErrorIs(t, CheckLists(strings.NewReader(twoPods), "Pod", 1), ErrTooLarge, twoPods)
	}
}
