package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/textfile"
	"github.com/allot/allot/resources"
)

const logData = "testdata/logs/"

func gzipOf(t *testing.T, data []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return zipped.Bytes()
}

func TestSimOfLogsThatAreEasyToMisread(t *testing.T) {
	type outcome struct {
		agents, jobs int
		seconds      float64
		warning      string
	}
	for args, want := range map[string]outcome{
		"-swf @cut.swf":                       {4, 1, 60, "cuts off 98.3% of the work"},
		"-swf @some-limits.swf":               {4, 2, 3610, "run without a limit: 1, with 99.9% of the work"},
		"-swf @some-limits.swf -as-published": {4, 1, 10, "skipped 1 of 2 rows, with 99.9% of the work"},
		"-swf @preceding.swf":                 {4, 2, 230, "a preceding job, which wait for its run time"},
		"-swf @preceding.swf -as-published":   {4, 2, 100, "a preceding job, which is ignored"},
		"-swf @maxnodes.swf":                  {4, 1, 100, "each of its MaxNodes counts as one processor"},
		"-jobs @sacct.txt -nodes @nodes.csv":  {1, 1, 3595, "the jobs have no GPUs and no memory"},
	} {
		r := simJSON[sim.Result](t, strings.Fields(strings.ReplaceAll(args, "@", logData))...)
		assert.Equal(t, []int{want.agents, want.jobs, r.Tasks}, []int{r.Agents, r.Jobs, r.Finished}, args)
		assert.InDelta(t, want.seconds, r.Duration, 0.1, args)
		assert.Contains(t, strings.Join(r.Warnings, "\n"), want.warning, args)
	}
}

func TestSimRefusesGPUColumnsThatDisagree(t *testing.T) {
	code, _, stderr := runSim("-nodes", logData+"nodes.csv", "-pods", logData+"gpu-milli-zero.csv")
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stderr, "gpu-milli-zero.csv:2: num_gpu is 2 but gpu_milli is 0")
}

func TestAsPublishedNeedsALog(t *testing.T) {
	code, _, stderr := runSim("-as-published")
	assert.Equal(t, exitUsage, code)
	assert.Contains(t, stderr, "-as-published needs -swf")
}

func snapshotOfOneAgent(t *testing.T) []byte {
	alloc := input.Must(allocator.New(allocator.Config{}))
	require.NoError(t, alloc.AddAgent(allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:8")}))
	return input.Must(alloc.Snapshot())
}

// otherFlags has what each flag for a file needs beside it.
var otherFlags = map[string][]string{
	"-scenario": nil, "-swf": nil, "-mesos": nil, "-snapshot": nil,
	"-nodes": {"-pods", simData + "pods.csv"},
	"-pods":  {"-nodes", simData + "nodes.csv"},
	"-jobs":  {"-nodes", simData + "nodes.csv"},
	"-teams": {"-jobs", simData + "jobs.csv"},
}

func TestSimNamesAFileThatIsGivenToTheWrongFlag(t *testing.T) {
	file := func(path string) string { return string(input.Must(os.ReadFile(path))) }
	const sacct, jobs, nodes = "give -jobs what this prints: TZ=UTC sacct", "give -jobs a table", "give -nodes a table"
	for _, c := range []struct{ text, kind, advice string }{
		{file(logData + "sacct.txt"), "Slurm's sacct -P", "give it to -jobs"},
		{file(logData + "cut.swf"), "Standard Workload Format", "give it to -swf"},
		{file(simData + "nodes.csv"), "a table of nodes", "give it to -nodes"},
		{file(simData + "pods.csv"), "a table of pods", "give it to -pods"},
		{file(simData + "jobs.csv"), "a table of jobs", "give it to -jobs"},
		{file(simData + "teams.csv"), "a table of teams", "give it to -teams"},
		{file(kubePods), "a Kubernetes dump", "give it to -nodes or -pods"},
		{"apiVersion: v1\nitems: []\n", "a Kubernetes dump", "give it to -nodes or -pods"},
		{file(mesosState), "a Mesos master's state", "give it to -mesos"},
		{sim.BuiltInFile(), "a scenario file", "give it to -scenario"},
		{string(snapshotOfOneAgent(t)), "an allocator's snapshot", "give it to -snapshot"},
		{"allot-job-queue\n\x00\x00\x00\x01", "saved state of another kind", "give -snapshot what"},
		{`{"op":"configure","version":1}` + "\n" + `{"op":"allocate"}`, "an allocator's trace", "allot replay"},
		{"time,agent,allocated_cpus,used_cpus\n0,a,1,1\n", "a table of usage", "allot estimate"},
		{"JobID        State \n------- ---------- \n7          RUNNING \n", "without -P", sacct},
		{"7|ana|2026-03-02T09:00:00|00:01:00\n", "without its header", sacct},
		{`{"jobs": [], "meta": {"plugin": {"data_parser": "data_parser/v0.0.40"}}}`, "Slurm's JSON", sacct},
		{"   JOBID PARTITION  NAME  USER ST  TIME  NODES NODELIST(REASON)\n  7 gpu a ana R 1:00 1 n1\n", "squeue", sacct},
		{"JobId=7 JobName=train\n   UserId=ana(1000)\n", "Slurm's list of jobs", sacct},
		{"PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\ngpu* up infinite 2 idle n[1-2]\n", "sinfo", nodes},
		{"NodeName=n1 CPUs=64 Gres=gpu:8\n", "Slurm's list of nodes", nodes},
		{"03/02/2026 09:00:00;E;7.server;user=ana queue=gpu\n", "PBS or Torque", jobs},
		{"Job id    Name   User   Time Use S Queue\n------ ---- ----\n7.server a ana 0 Q gpu\n", "qstat", jobs},
		{`"JOB_FINISH" "10.1" 1772442000 7 1000` + "\n", "LSF", jobs},
		{"JOBID   USER    STAT  QUEUE      FROM_HOST\n7 ana RUN gpu h\n", "bjobs", jobs},
	} {
		windows := "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")
		forms := [][]byte{[]byte(c.text), gzipOf(t, []byte(c.text))}
		if !strings.HasPrefix(c.text, "allot-") {
			forms = append(forms, []byte(windows))
		}
		for _, form := range forms {
			path := fileOf(t, form)
			for flag, others := range otherFlags {
				if strings.HasPrefix(c.advice, "give it to") && strings.Contains(c.advice, flag) {
					continue
				}
				code, _, stderr := runSim(slices.Concat([]string{flag, path}, others)...)
				advice, _, _ := strings.Cut(stderr, "\n")
				assert.Equal(t, exitFailure, code, "%s to %s", c.kind, flag)
				assert.Regexp(t, "input looks like .*"+c.kind+".*"+c.advice, advice, flag)
			}
		}
	}
}

func TestSimAdvisesOnlyWhereTheKindIsAtFault(t *testing.T) {
	_, _, stderr := runSim("-nodes", logData+"nodes.csv", "-jobs", fileOf(t, []byte("JobID|JobName|State\n7|a|FAILED\n")))
	assert.Contains(t, stderr, "but with too few columns; give -jobs what this prints: "+sacctCommand)

	_, _, stderr = runSim("-swf", fileOf(t, []byte("; MaxProcs: 4\n1 2 3\n")))
	assert.Regexp(t, `^allot sim: \S*input:2: bad row`, stderr)
}

type endlessZeros struct{}

func (endlessZeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestASnapshotIsReadOnlyUpToItsLimit(t *testing.T) {
	_, err := readSnapshotBytes(io.MultiReader(strings.NewReader("allot-snapshot\n"), endlessZeros{}))
	require.ErrorIs(t, err, textfile.ErrTooLarge)

	snapshot := snapshotOfOneAgent(t)
	unzipped, err := readSnapshotBytes(bytes.NewReader(gzipOf(t, snapshot)))
	require.NoError(t, err)
	assert.Equal(t, snapshot, unzipped)
}

func TestTheAdvisedCommandPrintsTheColumnsOfTheSample(t *testing.T) {
	sample, err := os.ReadFile("../../benchmarks/sim/testdata/sacct.txt")
	require.NoError(t, err)
	header, _, _ := strings.Cut(string(sample), "\n")
	_, columns, _ := strings.Cut(sacctCommand, " -o ")
	assert.Equal(t, strings.ReplaceAll(header, "|", ","), columns)
}
