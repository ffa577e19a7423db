package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{"good.jsonl web", exitOK, "limit", ""},
		{"good.jsonl web -role eng -agent a1", exitOK, "web gets no offer", ""},
		{"good.jsonl web -role ops", exitFailure, "", `"ops"`},
		{"good.jsonl web -agent a2", exitFailure, "", `"a2"`},
		{"good.jsonl wbe", exitFailure, "", `the frameworks are ["web"]`},
		{"typo.jsonl web", exitFailure, "", "add -unchecked"},
		{"-unchecked typo.jsonl web", exitOK, "web is next in line on a1", `did you mean "cpus"?`},
		{"missing.jsonl web", exitFailure, "", "missing.jsonl"},
		{"good.jsonl", exitUsage, "", "want a trace and a framework"},
	} {
		t.Run(c.args, func(t *testing.T) {
			code, stdout, stderr := runOnTraces(t, "explain "+c.args)
			assert.Equal(t, c.code, code)
			assert.Contains(t, stdout, c.stdout)
			assert.Contains(t, stderr, c.stderr)
			assert.Equal(t, c.stderr == "", stderr == "")
		})
	}
}
