package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot/allot/internal/table"
	"github.com/allot/allot/internal/textfile"
)

// A fileKind is one that users may bring to allot sim.
type fileKind struct {
	name string
	// head is a pattern that the start of such a file matches.
	head string
	// flags are those that read it. If there are none, instead says what to do.
	flags   []string
	instead string
}

const (
	sacctOutput = "what Slurm's sacct -P prints"

	useSacct = "give -jobs what this prints: " + sacctCommand
	useJobs  = "give -jobs a table of job, submit, duration and gpus, or -swf a log in the Standard Workload Format"
	useNodes = "give -nodes a table of sn, cpu_milli, memory_mib and gpu"
)

// fileKinds has the more particular of two patterns first.
var fileKinds = []fileKind{
	{name: "an allocator's snapshot", head: `\Aallot-snapshot\n`, flags: []string{"-snapshot"}},
	{name: "saved state of another kind than an allocator's", head: `\Aallot-[a-z-]+\n\x00`,
		instead: "give -snapshot what Allocator.Snapshot returns"},
	{name: "an allocator's trace", head: `\A\s*\{[^\n]*"op"\s*:\s*"configure"`,
		instead: "give it to allot replay or allot explain"},
	{name: "a Kubernetes dump", head: `"apiVersion"\s*:|(?m)^(- )?apiVersion: `, flags: []string{"-nodes", "-pods"}},
	{name: "a Mesos master's state", head: `"pid"\s*:\s*"master@|"activated_slaves"\s*:|"slaves"\s*:\s*\[`,
		flags: []string{"-mesos"}},
	{name: "Slurm's JSON or YAML", head: `"(openapi/|data_parser/)|(?m)^ +data_parser: `, instead: useSacct},
	{name: "a scenario file", head: `(?m)^version: *\d+ *(#|$)|\A\s*\{\s*"version"\s*:\s*\d`,
		flags: []string{"-scenario"}},
	{name: "a log in the Standard Workload Format", head: `(?m)^; *Max(Procs|Nodes) *:|^ *(-?[\d.]+[ \t]+){17}-?[\d.]+ *$`,
		flags: []string{"-swf"}},

	{name: "a table of jobs", head: headerWith("job", "duration"), flags: []string{"-jobs"}},
	{name: "a table of pods", head: headerWith("num_gpu", "gpu_milli"), flags: []string{"-pods"}},
	{name: "a table of nodes", head: headerWith("sn", "cpu_milli"), flags: []string{"-nodes"}},
	{name: "a table of usage", head: headerWith("allocated_cpus", "used_cpus"), instead: "give it to allot estimate"},
	{name: "a table of teams", head: `(?im)^"?(team"?[,;|\t] *"?gpus|gpus"?[,;|\t] *"?team)"?$`,
		flags: []string{"-teams"}},

	{name: sacctOutput, head: `(?m)^(\w+\|)*JobID(Raw)?\||\|JobID(Raw)?$`, flags: []string{"-jobs"}},
	{name: "what Slurm's sacct prints without -P", head: `(?m)^[\w ]*\bJobID(Raw)?\b[\w ]*\n-{3,}[ \n]`,
		instead: useSacct},
	{name: "what Slurm's sacct prints without its header", head: `\A\d[\d_+]*\|.*\d{4}-\d\d-\d\dT\d\d:`,
		instead: useSacct},
	{name: "what LSF's bjobs prints", head: `(?m)^JOBID +USER +STAT +QUEUE`, instead: useJobs},
	{name: "what Slurm's squeue prints", head: `(?m)^[A-Z_ |,]*\bJOBID[ |,]+[A-Z]`, instead: useSacct},
	{name: "what Slurm's sinfo prints", head: `(?m)^(PARTITION[ |]+AVAIL|NODELIST[ |]+NODES)\b`, instead: useNodes},
	{name: "Slurm's list of jobs, from scontrol or a completion log", head: `(?m)^JobId=\d`, instead: useSacct},
	{name: "Slurm's list of nodes, from scontrol or slurm.conf", head: `(?m)^NodeName=`, instead: useNodes},
	{name: "an accounting log of PBS or Torque", head: `(?m)^\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];`, instead: useJobs},
	{name: "what PBS's qstat prints", head: `(?m)^Job (id|ID) +(Name|Username) |^Job Id: \d`, instead: useJobs},
	{name: "an accounting log of LSF", head: `(?m)^"JOB_[A-Z_]+" "\d`, instead: useJobs},
}

// headerWith returns a pattern for a line that has two cells, in either order.
func headerWith(first, second string) string {
	const separator = `"? *[,;|\t] *"?`
	const cells = `(.*` + separator + `)?`
	inOrder := first + separator + cells + second
	reversed := second + separator + cells + first
	return `(?im)^"?` + cells + "(" + inOrder + "|" + reversed + ")(" + separator + `|"?$)`
}

// adviceFor says what a file is that a flag has failed to read, and what to do. It returns "" if err says all there is.
func adviceFor(flag string, head []byte, err error) string {
	i := slices.IndexFunc(fileKinds, func(k fileKind) bool { return regexp.MustCompile(k.head).Match(head) })
	if i < 0 {
		return ""
	}
	switch kind := fileKinds[i]; {
	case len(kind.flags) == 0:
		return fmt.Sprintf("looks like %s, which allot sim does not read; %s", kind.name, kind.instead)
	case !slices.Contains(kind.flags, flag):
		return fmt.Sprintf("looks like %s; give it to %s", kind.name, strings.Join(kind.flags, " or "))
	case kind.name == sacctOutput && errors.Is(err, table.ErrHeader):
		return fmt.Sprintf("looks like %s, but with too few columns; %s", kind.name, useSacct)
	case kind.name == sacctOutput && errors.Is(err, textfile.ErrTooLarge):
		return fmt.Sprintf("looks like %s; leave out the steps with -X, or take fewer days with -S and -E", kind.name)
	}
	return ""
}
