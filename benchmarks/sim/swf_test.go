package sim_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

func readLog(t testing.TB, file string, roles sim.LogRoles) sim.Scenario {
	t.Helper()
	scenario, err := sim.ReadSWF(strings.NewReader(file), "log", roles)
	require.NoError(t, err)
	return scenario
}

func readAsPublished(t *testing.T, file string, roles sim.LogRoles) sim.Scenario {
	t.Helper()
	scenario, err := sim.ReadSWFAsPublished(strings.NewReader(file), "log", roles)
	require.NoError(t, err)
	return scenario
}

// logRow takes the job, its submit and run times, its processors and the time that it asked for.
func logRow(job, submit, runTime, processors, limit string) string {
	return fmt.Sprintf("%s %s 0 %s -1 -1 -1 %s %s -1 1 1 1 -1 -1 -1 -1 -1\n", job, submit, runTime, processors, limit)
}

func TestLogFollowsTheProtocol(t *testing.T) {
	gang := func(name, user string, size int, start, runTime, limit time.Duration) sim.Tasks {
		return sim.Tasks{
			Name: name, Kind: user, Needs: resources.MustParseQuantities("cpus:1"), Count: size, Batch: size, Gang: true, Protected: true,
			Start: start * time.Second, RunTime: sim.Fixed(runTime * time.Second), TimeLimit: limit * time.Second,
		}
	}
	assert.Equal(t, sim.Scenario{
		Origin: 100 * time.Second,
		Agents: []sim.Agents{{Name: "cpu", Count: 4, Resources: resources.MustParse("cpus:1")}},
		Frameworks: []sim.Framework{{Name: "jobs", Mode: sim.ByRequests, Tasks: []sim.Tasks{
			gang("1", "7", 4, 0, 600, 900), gang("2", "8", 2, 10, 300, 300), gang("3", "7", 1, 20, 4, 60),
		}}},
		// The rows have 3,904 seconds of processors. Those skipped have 500, and job 2 loses 400.
		Warnings: []string{
			"log: skipped 5 of 8 rows, with 12.8% of the work: 1 with no submit time (first on line 12), " +
				"1 with no run time (first on line 9), 1 with no requested time (first on line 11), " +
				"1 with no processors (first on line 13), 1 wider than the machine (first on line 10)",
			"log: jobs that ran past their time limit: 1; stopping them there cuts off 10.2% of the work",
		},
	}, readAsPublished(t, text(t, "testdata/jobs.swf"), sim.OneQueue))
}

func TestLogRolesAndSlowdown(t *testing.T) {
	// Jobs 2 and 3 start when job 1 ends, at 700 s and two gaps. Job 3 counts as if it ran for ten seconds.
	second, third := (590+2*gap+300)/300, (580+2*gap+4)/10
	for roles, want := range map[sim.LogRoles]map[string]float64{
		sim.OneQueue:     {"jobs": (1 + second + third) / 3},
		sim.RolePerUser:  {"user-7": (1 + third) / 2, "user-8": second},
		sim.RolePerGroup: {"group-1": (1 + second) / 2, "group-unknown": third},
	} {
		r := play(t, readAsPublished(t, text(t, "testdata/jobs.swf"), roles))
		got := map[string]float64{}
		for _, role := range r.Roles {
			got[role.Name] = role.Slowdown
		}
		assert.InDeltaMapValues(t, want, got, 1e-4)
		assert.InDelta(t, (1+second+third)/3, r.Slowdown, 1e-4)
		assert.Contains(t, r.Warnings[0], "skipped 5 of 8 rows")
	}
}

func TestLogWithNoRequestedTimesRunsWithoutLimits(t *testing.T) {
	s := readLog(t, "; MaxProcs: 1\n"+logRow("1", "0", "500", "1", "-1")+logRow("2", "0", "0.25", "1", "0"), sim.OneQueue)
	tasks := s.Frameworks[0].Tasks
	assert.Equal(t, []sim.Span{sim.Fixed(500 * time.Second), sim.Fixed(time.Second / 4)}, []sim.Span{tasks[0].RunTime, tasks[1].RunTime})
	assert.Zero(t, tasks[0].TimeLimit)
	assert.Equal(t, []string{"log: jobs with no requested time, which run without a limit: 2, with 100.0% of the work"},
		s.Warnings)

	_, err := sim.ReadSWFAsPublished(strings.NewReader(logHeader+logRow("1", "0", "500", "1", "-1")), "log", sim.OneQueue)
	assert.ErrorContains(t, err, "no usable job: skipped 1 of 1 rows, with 100.0% of the work: 1 with no requested time")
}

func TestAPartOfTheWorkIsNeverRoundedToNoneOrAll(t *testing.T) {
	file := "; MaxProcs: 1\n" + logRow("1", "0", "1e6", "1", "-1") + logRow("2", "0", "2", "1", "1")
	assert.Equal(t, []string{
		"log: jobs that ran past their time limit: 1; stopping them there cuts off under 0.1% of the work",
		"log: jobs with no requested time, which run without a limit: 1, with over 99.9% of the work",
	}, readLog(t, file, sim.OneQueue).Warnings)
}

func TestMaxProcsGoesBeforeMaxNodes(t *testing.T) {
	for header, want := range map[string]int{
		"; MaxNodes: 2\n; MaxProcs: 8\n":       8,
		"; MaxProcs: 8\n; MaxNodes: unknown\n": 8,
		"; MaxProcs: -1\n; MaxNodes: 2\n":      2,
		"; MaxNodes: 3 (of 5 in all)\n":        3,
	} {
		assert.Equal(t, want, readLog(t, header+goodRow, sim.OneQueue).Agents[0].Count, header)
	}
}

func TestAJobArrivesAfterItsPrecedingJobCouldHaveEnded(t *testing.T) {
	const file = `; MaxProcs: 4
1   0 -1 100 1 -1 -1 1 60 -1 1 1 1 -1 1 -1 -1 -1
2   0 -1  10 1 -1 -1 1 60 -1 1 1 1 -1 1 -1  1 30
3   0 -1  10 1 -1 -1 1 60 -1 1 1 1 -1 1 -1  2 -1
4 500 -1  10 1 -1 -1 1 60 -1 1 1 1 -1 1 -1  1 30
5   7 -1  10 1 -1 -1 1 60 -1 1 1 1 -1 1 -1 99 30`
	arrivals := func(s sim.Scenario) (seconds []float64) {
		for _, job := range s.Frameworks[0].Tasks {
			seconds = append(seconds, job.Start.Seconds())
		}
		return seconds
	}
	assert.Equal(t, []float64{0, 90, 100, 500, 7}, arrivals(readLog(t, file, sim.OneQueue)))
	published := readAsPublished(t, file, sim.OneQueue)
	assert.Equal(t, []float64{0, 0, 0, 500, 7}, arrivals(published))
	assert.Contains(t, published.Warnings, "log: jobs with a preceding job, which is ignored: 4, with 28.6% of the work")
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	file := text(t, "testdata/jobs.swf")
	var zipped strings.Builder
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, file)
	require.NoError(t, w.Close())
	for name, saved := range map[string]string{
		"gzip":           zipped.String(),
		"Windows":        "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n") + "\r\n \r\n",
		"tabs":           regexp.MustCompile(` +`).ReplaceAllString(file, "\t"),
		"a tight header": strings.Replace(file, "; MaxProcs: 4", ";maxprocs:4 (of 8)", 1),
		"remarks":        strings.ReplaceAll(file, "-1\n", "-1 ; a remark\n"),
		"decimals":       strings.Replace(file, "600  4  -1  -1   4", "6e2  4  1.5  -1   4.0", 1),
	} {
		assert.Equal(t, readLog(t, file, sim.OneQueue), readLog(t, saved, sim.OneQueue), name)
	}
}

const logHeader = "; MaxProcs: 200000\n"

var (
	goodRow = logRow("1", "0", "10", "1", "10")
	badLogs = map[string]string{
		"":                                    `log: the log has no usable job: it has no rows`,
		goodRow:                               `log:1: bad header: no line such as "; MaxProcs: 128"`,
		"; MaxProcs: -2":                      `log:1: bad header: MaxProcs is "-2"`,
		"; MaxProcs: 200001":                  `want a number from 1 to 200000`,
		logHeader + goodRow + "; MaxProcs: 8": `log:3: bad header: MaxProcs is 8 here, and 200000 above`,
		logHeader + goodRow[:20]:              `log:2: bad row: want 18 numbers`,
		logHeader + "9 " + goodRow:            `has 19`,
		logHeader + goodRow + goodRow:         `log:3: job 1 is also on line 2`,
		"\x1f\x8b\x08":                        `the gzip is cut or damaged`,
		logHeader + logRow("=1", "0", "1", "1", "1"):            `log:2: bad row: column 1, the job number: "=1" is not a number`,
		logHeader + logRow("1", "0", "NaN", "1", "1"):           `log:2: bad row: column 4, the run time: "NaN" is not a number`,
		logHeader + logRow("1", "0", "1", "1", "3,600"):         `column 9, the requested time: "3,600" is not a number`,
		logHeader + logRow("1", "0", "1", "1.5", "1"):           `column 8, the processors asked for: "1.5" is not a whole number`,
		logHeader + logRow("1", "1700000000000", "1", "1", "1"): `is too large to be seconds`,
		logHeader + logRow("1", "0", "1e10", "1", "1e10"):       `log:2: the job comes more than 50 years after the first, or runs for longer`,
		logHeader + logRow("1", "0", "1", "100001", "1"):        `log:2: the job has more than 100000 processors`,
		logHeader + logRow("1", "0", "0", "1", "1"):             `no usable job: skipped 1 of 1 rows, with none of the work: 1 with no run time`,
	}
)

func TestBadLogs(t *testing.T) {
	for file, want := range badLogs {
		_, err := sim.ReadSWF(strings.NewReader(file), "log", sim.OneQueue)
		require.ErrorIs(t, err, sim.ErrInvalid, file)
		assert.ErrorContains(t, err, want)
	}
	_, err := sim.ReadSWF(strings.NewReader(logHeader+goodRow), "log", "team")
	assert.ErrorIs(t, err, sim.ErrInvalid)
}

func TestOnlyTasksThatCouldRunAtOnceCountTowardTheLimit(t *testing.T) {
	const gangs = `
duration: 1s
agents: [{name: a, resources: "cpus:1000"}]
frameworks: [{name: f, mode: requests, tasks: [{needs: "cpus:%v", count: 6000000, batch: 1000, gang: true, start: 1h}]}]`
	play(t, parse(t, fmt.Sprintf(gangs, 1)))
	_, err := sim.ReadScenario(strings.NewReader("version: 1"+fmt.Sprintf(gangs, 0.001)), "f")
	assert.ErrorContains(t, err, "more than 5000000 tasks")
}

// randomLog keeps a machine about three quarters full, with jobs of eleven processors on average.
func randomLog(jobs, processors int) string {
	random := rand.New(rand.NewPCG(1, 2))
	log := fmt.Appendf(nil, "; MaxProcs: %d\n", processors)
	submit := 1_700_000_000
	for job := range jobs {
		submit += random.IntN(2 * 11 * 1800 * 4 / (3 * processors))
		log = fmt.Appendf(log, "%d %d 0 %d -1 -1 -1 %d 3600 -1 1 %d 1 -1 -1 -1 -1 -1\n",
			job+1, submit, 1+random.IntN(3600), 1<<random.IntN(6), random.IntN(700))
	}
	return string(log)
}

// BenchmarkJobLog reports the simulator's own share of a run, with reading the log and writing the placements.
func BenchmarkJobLog(b *testing.B) {
	file := randomLog(77_000, 338)
	for name, roles := range map[string]sim.LogRoles{"one queue": sim.OneQueue, "a role for each user": sim.RolePerUser} {
		b.Run(name, func(b *testing.B) {
			var inAllocator float64
			for b.Loop() {
				scenario := readLog(b, file, roles)
				scenario.Settings = allocator.Advised()
				r, err := sim.Run(b.Context(), scenario, sim.Options{Placements: io.Discard})
				require.NoError(b, err)
				inAllocator += r.Timing.Allocator
			}
			b.ReportMetric((b.Elapsed().Seconds()-inAllocator)/float64(b.N), "own-s/op")
		})
	}
}

func FuzzReadSWF(f *testing.F) {
	f.Add(text(f, "testdata/jobs.swf"), true)
	for file := range badLogs {
		f.Add(file, false)
	}
	f.Fuzz(func(t *testing.T, file string, perUser bool) {
		roles := sim.OneQueue
		if perUser {
			roles = sim.RolePerUser
		}
		type reader = func(io.Reader, string, sim.LogRoles) (sim.Scenario, error)
		for _, read := range []reader{sim.ReadSWF, sim.ReadSWFAsPublished} {
			if scenario, err := read(strings.NewReader(file), "log", roles); err != nil {
				require.ErrorIs(t, err, sim.ErrInvalid)
			} else {
				playBriefly(t, scenario)
			}
		}
	})
}
