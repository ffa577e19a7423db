package dump

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/internal/input"
)

// FuzzReadDocuments also checks that the census never finds more pods than the documents have.
func FuzzReadDocuments(f *testing.F) {
	f.Add(`{"items": [{"kind": "Pod", "a": "\"{"}, {"kind": "Node"}]} [{"kind": "Pod"}]`)
	f.Add("{}\n==== START logs for container a\n{\"\n==== END logs for container a\n{\"items\": null}")
	f.Add("%YAML 1.1\n---\nitems:\n- kind: Pod\n  a: &x [1, 0x2, ~, yes]\n- kind: Pod\n  b: *x\n  c: |\n    text\n...\n")
	f.Add("apiVersion: v1\r\nitems: # all\r\n  - {kind: Pod}\r\nkind: List\r\n---\r\nkind: Node")
	f.Fuzz(func(t *testing.T, file string) {
		pods := 0
		err := ReadDocuments(strings.NewReader(file), func(r *Reader) error {
			var document json.RawMessage
			err := Decode(r, &document)
			pods += strings.Count(string(document), `"Pod`)
			return err
		})
		tooMany := CheckLists(strings.NewReader(file), "Pod", pods)
		if err != nil {
			require.ErrorIs(t, err, input.ErrInvalid)
		} else {
			require.NoError(t, tooMany)
		}
	})
}
