package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		{"good.jsonl", exitOK, "no request waits", ""},
		{"good.jsonl -role eng", exitUsage, "", "want a trace and a framework"},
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

func TestExplainOneRequest(t *testing.T) {
	path := fileOf(t, []byte(`{"op":"configure","version":1}
{"op":"add_agent","agent":"a\n1","resources":"cpus:4"}
{"op":"add_framework","framework":"f\n1","roles":["r"],"on_request":true}
{"op":"request","framework":"f\n1","request":"fits","shape":"cpus:1"}
{"op":"request","framework":"f\n1","request":"too\nlarge","shape":"cpus:5"}`))
	ask := func(request string) (code int, lines []string) {
		var out strings.Builder
		code = run(subcommands, []string{"explain", "-request", request, path, "f\n1"}, &out, &out)
		return code, strings.Split(strings.TrimSpace(out.String()), "\n")
	}
	code, lines := ask("fits")
	assert.Equal(t, exitOK, code)
	assert.Equal(t, `request "fits" of f\n1 is next in line on a\n1`, lines[0])

	_, lines = ask("too\nlarge")
	assert.Equal(t, `request "too\nlarge" of f\n1 gets no offer now:`, lines[0])
	assert.Contains(t, strings.Join(lines, " "), "even if those were empty")
	for _, line := range lines {
		assert.NotRegexp(t, `^(1|large")`, line, "an id has broken its line")
	}

	listing := strings.Split(strings.TrimSpace(runCommand("explain", path)), "\n")
	require.Len(t, listing, 3)
	assert.Regexp(t, `^f\\n1 +r +1 +fits +1 +0s +it fits`, listing[1])
	assert.Regexp(t, `^f\\n1 +r +2 +too\\nlarge +1 +- +.*even if those were empty$`, listing[2])

	code, lines = ask("no\nsuch")
	assert.Equal(t, exitFailure, code)
	require.Len(t, lines, 1)
	assert.Contains(t, lines[0], `unknown request "no\nsuch"`)
}
