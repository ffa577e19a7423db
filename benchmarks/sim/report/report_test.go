package report

import (
	"encoding/xml"
	"html"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

// compared runs a small scenario in which all that can be named has one name.
func compared(t *testing.T, name string, roles int) []*sim.Result {
	t.Helper()
	s := sim.Scenario{
		Name:     name,
		Agents:   []sim.Agents{{Name: name, Resources: resources.MustParse("cpus:2")}},
		Variants: []sim.Variant{{Name: name}, {Name: "claims", Mode: sim.ByClaims}},
	}
	for i := range roles {
		tasks := sim.Tasks{Needs: resources.MustParseQuantities("cpus:1"), Count: 3, RunTime: sim.Fixed(time.Hour)}
		s.Frameworks = append(s.Frameworks, sim.Framework{Name: name + strconv.Itoa(i), Role: "r" + strconv.Itoa(i), Mode: sim.ByRequests, Tasks: []sim.Tasks{tasks}})
	}
	results, err := sim.Compare(t.Context(), s, sim.Options{})
	require.NoError(t, err)
	return results
}

func render(t *testing.T, write func(io.Writer, ...*sim.Result) error, results ...*sim.Result) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, write(&out, results...))
	return out.String()
}

func TestText(t *testing.T) {
	results := compared(t, "demo", 1)
	one := render(t, Text, results[0])
	for _, line := range []string{
		`demo: 1 agent, 1 framework, 3 tasks, seed 0`, `tasks never placed +0`, `median wait +10 ms`, `worst wait +60 min`, `mean bounded slowdown +1\.33`,
		`cpus +2 +75\.0% +100\.0% +0\.0% +0 +0`, `r0 +1 +75\.0% +75\.0% +3 +0 .*`, `> 30% +3 +3 +0 +10 ms +60 min +60 min +cpus:1`,
		`60 min: demo0\.0\.2 \(framework demo0\) needs cpus:1, arrived at 0 s\n  - on demo: .*cpus:. is allocated.*`, `time in the allocator .*s`,
	} {
		assert.Regexp(t, "(?m)^"+line+"$", one)
	}
	assert.Regexp(t, `(?ms)^ +demo +claims$.*^offers +2 +0$`, render(t, Text, results...))
}

func TestPageHasItsChartsAndNeedsNothingElse(t *testing.T) {
	results := compared(t, "demo", 12)
	one := render(t, HTML, results[0])
	assert.Equal(t, 6, strings.Count(one, "<svg"))
	assert.Contains(t, one, "The largest 8 of 12.")
	both := render(t, HTML, results...)
	assert.Equal(t, 16, strings.Count(both, "<svg"))
	assert.NotRegexp(t, `<script|<link|src=|href=|url\(|@import|NaN|ZgotmplZ`, both)
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{`<script>alert(1)</script>`, `"><img src=x onerror=alert(1)>`, `</text></svg><b>&amp;{{.}}`, `]]><i>`} {
		results := compared(t, name, 1)
		for _, r := range results {
			r.Warnings = []string{name}
			r.Resources[0].Name, r.Timeline.Utilisation[name] = name, r.Timeline.Utilisation["cpus"]
			r.Roles[0].Name, r.Timeline.Share[name], r.Timeline.Entitlement[name] = name, r.Timeline.Share["r0"], r.Timeline.Entitlement["r0"]
		}
		page := render(t, HTML, results...)
		assert.Contains(t, page, "<h1>"+html.EscapeString(name)+"</h1>")
		assert.NotContains(t, page, name)
		assert.NotRegexp(t, `<script|<img|<i>|</svg><b`, page)
		for _, svg := range regexp.MustCompile(`(?s)<svg.*?</svg>`).FindAllString(page, -1) {
			assert.NoError(t, xml.Unmarshal([]byte(svg), &struct{}{}))
		}
	}
}

func TestRunInWhichNothingHappens(t *testing.T) {
	result, err := sim.Run(t.Context(), sim.Scenario{
		Agents: []sim.Agents{{Name: "a", Resources: resources.MustParse("cpus:1")}}, Frameworks: []sim.Framework{{Name: "f"}},
	}, sim.Options{})
	require.NoError(t, err)
	assert.Regexp(t, `median wait +-`, render(t, Text, result))
	assert.NotContains(t, render(t, HTML, result, result), "NaN")
	assert.ErrorIs(t, HTML(io.Discard), sim.ErrInvalid)
	assert.ErrorIs(t, Text(io.Discard, nil), sim.ErrInvalid)
}

func TestAgentsOverTime(t *testing.T) {
	none := []float64{0, 0, 0}
	band := sim.AgentBand{Count: 1, Running: []float64{0.5, 0.5, 0}, Lent: none, Held: []float64{0, 0.25, 1}, Stranded: none, Down: none}
	p := agentsOverTime(&sim.Result{Agents: 1, Duration: 25, Timeline: sim.Timeline{Step: 10, Agents: []sim.AgentBand{band}}})
	var paths []string
	for _, l := range p.BackToFront() {
		paths = append(paths, l.Path)
	}
	assert.Equal(t, []string{"M0 100H0V0H3V100Z", "", "", "M0 100H0V50H1V25H2V0H3V100Z", "", "M0 100H0V50H2V100H3V100Z"}, paths)
	assert.Equal(t, 2.5, p.Width)
}

func TestAxes(t *testing.T) {
	waits := []series{{values: []float64{0, 0.05, 1, 60, 3600}}}
	scale := timeAxis(waits)
	assert.InDeltaSlice(t, []float64{0, 0.5, 2, 4, 6}, waits[0].values, 1e-9)
	assert.Equal(t, "1 h", scale.format(scale.top))
	assert.InDelta(t, 1, percentAxis([]series{{values: []float64{0.93}}}).top, 1e-9)
	assert.Equal(t, 2.0, countAxis([]series{{values: []float64{1.7}}}).top)
}

func TestFormats(t *testing.T) {
	assert.Equal(t, []string{"0", "999", "1,000", "1,234,567.9"}, []string{amount(0), amount(999), amount(999.96), amount(1234567.89)})
	assert.Equal(t, []string{"0 s", "10 ms", "90 s", "2.5 min", "24 h", "149 d"},
		[]string{duration(0), duration(0.01), duration(90), duration(150), duration(86400), duration(12902960)})
}

func TestALoneSizeOfJobIsCentredAndItsAmountsWrapWhole(t *testing.T) {
	result := compared(t, "demo", 1)[0]
	require.Len(t, result.Sizes, 1)
	result.Sizes[0].Largest = "cpus:1;mem:1024"
	page := render(t, HTML, result)
	assert.Contains(t, page, "<td>cpus:1;<wbr>mem:1024</td>")

	label := regexp.MustCompile(`<text x="(\d+)"[^>]*>&gt; 30%`).FindStringSubmatch(page)
	require.NotNil(t, label)
	left, err := strconv.Atoi(label[1])
	require.NoError(t, err)
	assert.InDelta(t, chartWidth/2, left, chartWidth/10)
}
