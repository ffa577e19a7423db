package main

import (
	"cmp"
	"flag"
	"io"
	"slices"
	"time"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/input"
)

const simUsage = `Usage: allot sim [-scenario FILE] [-nodes FILE -pods FILE | -swf FILE]
                 [-jobs FILE -teams FILE] [-mesos FILE | -snapshot FILE] [flags]

Runs a workload through the allocator on virtual time, and reports utilisation,
shares, waiting times and more. With no files it runs a built-in scenario.

  allot sim -example > mine.yaml     start a scenario file from the built-in one
  allot sim -scenario mine.yaml -compare -report mine.html
  allot sim -nodes nodes.csv -pods pods.csv -at-once -settings advised
  allot sim -swf jobs.swf.gz -settings batch -placements schedule.csv
  allot sim -jobs jobs.csv -teams teams.csv -checkpoint 30m -restart 1m -settings batch
  allot sim -compare -settings advised -settings advised,agent_order=random
  allot sim -nodes nodes.json -pods pods.json -bound
  allot sim -nodes support-bundle/ -pods support-bundle/ -bound
  allot sim -mesos state.json -scenario more-work.yaml
  allot sim -snapshot live.snap -compare -settings limits:batch=cpus:400

Nodes and pods are what "kubectl get nodes -o json" and "kubectl get pods -A -o json"
print, or the same as YAML. Repeat a flag for several files, or give a folder.
They may also be tables with the columns of Alibaba's 2023 GPU trace:
  nodes: sn, cpu_milli, memory_mib, gpu, [model]
  pods:  name, cpu_milli, memory_mib, num_gpu, gpu_milli, qos, creation_time,
         deletion_time, [scheduled_time], [gpu_spec]
` + logsUsage + `With -scenario, these or a job log replace its agents and its frameworks.
A Mesos state or a snapshot is added to what the other files give.
One input may be -, for standard input.`

type simFlags struct {
	scenario        string
	nodes, pods     listFlag
	mesos, snapshot string
	bound           bool
	logFlags

	mode                              string
	settings                          listFlag
	checkpoint, restart               *time.Duration
	seed                              *uint64
	atOnce, neverEnd, noWait, compare bool

	report, placements              string
	json, timing, timeline, example bool
}

func parseSimFlags(args []string, stdout io.Writer) (simFlags, error) {
	var f simFlags
	flags := flag.NewFlagSet("sim", flag.ContinueOnError)
	flags.StringVar(&f.scenario, "scenario", "", "read the scenario from this YAML or JSON `file`")
	flags.Var(&f.nodes, "nodes", "read agents from this `file` or folder: kubectl's JSON or YAML, which may be repeated, or CSV")
	flags.Var(&f.pods, "pods", "read tasks from this `file` or folder: kubectl's JSON or YAML, which may be repeated, or CSV")
	flags.Func("checkpoint", "let every job save its work after each such `time`, as in 30m, and resume from there",
		setTime(&f.checkpoint))
	flags.Func("restart", "let an evicted job run for this `time`, as in 1m, before it makes progress again",
		setTime(&f.restart))
	flags.BoolVar(&f.bound, "bound", false, "leave kubectl's pods on their nodes, and place only those that wait")
	flags.StringVar(&f.mesos, "mesos", "", "start from the cluster in this `file`, a Mesos master's /state")
	flags.StringVar(&f.snapshot, "snapshot", "", "start from the cluster in this `file`, an allocator's snapshot")
	f.addLogFlags(flags)
	flags.BoolVar(&f.noWait, "no-wait", false, "drop a task that does not fit when it arrives, and hold and evict nothing for it")
	flags.BoolVar(&f.atOnce, "at-once", false, "submit all tasks at the start, and let none end")
	flags.BoolVar(&f.neverEnd, "never-end", false, "let tasks arrive at their own pace, and none end")
	flags.StringVar(&f.mode, "mode", "", "make every framework work by offers, requests or claims")
	flags.Var(&f.settings, "settings", "a `list` of a preset (default, advised or batch), NAME=VALUE, and guarantees:ROLE=, "+
		"limits:ROLE=, lends:ROLE= or weight:ROLE=, with commas; repeat it for -compare")
	seed := flags.Uint64("seed", 0, "replace the scenario's seed")
	flags.BoolVar(&f.compare, "compare", false, "run each -settings, or the scenario's compare list, or the agent orders and the presets")
	flags.StringVar(&f.report, "report", "", "also write an HTML page with charts to this `file`")
	flags.StringVar(&f.placements, "placements", "", "also write where and when each task ran to this CSV `file`")
	flags.BoolVar(&f.json, "json", false, "print one JSON object; with -compare, it has a list of runs")
	flags.BoolVar(&f.timing, "timing", false, "add wall-clock times to -json, which then differs from run to run")
	flags.BoolVar(&f.timeline, "timeline", false, "add the figures over time to -json")
	flags.BoolVar(&f.example, "example", false, "print the built-in scenario's file, and run nothing")
	operands, err := parseFlags(flags, simUsage, args, stdout)
	if err != nil {
		return f, err
	}
	flags.Visit(func(given *flag.Flag) {
		if given.Name == "seed" {
			f.seed = seed
		} else if value, ok := given.Value.(flag.Getter); ok && value.Get() == "" {
			err = usageErrorf("-%s is empty", given.Name)
		}
	})
	if err == nil && len(operands) > 0 {
		err = usageErrorf("unexpected argument %q: files follow -scenario, -nodes, -pods, -jobs, -teams, -swf, -mesos or -snapshot, "+
			"one to a flag, and settings follow -settings", operands[0])
	}
	return f, cmp.Or(err, f.checkLogs(), f.check())
}

// setTime returns the function of a flag whose value is nil until it is given.
func setTime(value **time.Duration) func(string) error {
	return func(text string) error {
		d, err := input.ParseTime(text)
		*value = &d
		return err
	}
}

// inputs has an empty path for each file that is not given.
func (f simFlags) inputs() []string {
	return slices.Concat([]string{f.scenario, f.jobs, f.teams, f.swf, f.mesos, f.snapshot}, f.nodes, f.pods)
}

// check finds flags that make no sense, or none together.
func (f simFlags) check() error {
	hasOtherSource := f.scenario != "" || f.mesos != "" || f.snapshot != ""
	piped := slices.DeleteFunc(f.inputs(), func(path string) bool { return path != "-" })
	switch {
	case len(piped) > 1:
		return usageErrorf("only one file can be -, for standard input")
	case f.mesos != "" && f.snapshot != "":
		return usageErrorf("-mesos and -snapshot each give a cluster to start from; choose one")
	case f.bound && f.pods == nil:
		return usageErrorf("-bound needs -pods")
	case f.pods != nil && f.nodes == nil && !hasOtherSource:
		return usageErrorf("-pods needs a cluster: give -nodes, -scenario, -mesos or -snapshot")
	case f.placements != "" && f.compare:
		return usageErrorf("-placements is of one run, so it does not go with -compare")
	case f.placements == "-":
		return usageErrorf("-placements needs a file, as the results go to standard output")
	case len(f.settings) > 1 && !f.compare:
		return usageErrorf("several -settings need -compare")
	case (f.timing || f.timeline) && !f.json:
		return usageErrorf("-timing and -timeline need -json")
	case !slices.Contains([]sim.Mode{"", sim.ByOffers, sim.ByRequests, sim.ByClaims}, sim.Mode(f.mode)):
		return usageErrorf("-mode is %q, want offers, requests or claims", f.mode)
	}
	return nil
}
