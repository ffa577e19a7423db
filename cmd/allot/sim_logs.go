package main

import (
	"flag"
	"io"
	"slices"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/table"
)

// sacctCommand prints Slurm's jobs of the last 30 days with all that [sim.ReadJobs] can use.
const sacctCommand = "TZ=UTC sacct -a -X -D -P -S now-30days " +
	"-o JobID,Account,User,Submit,Eligible,Start,End,Elapsed,Timelimit,AllocTRES,ReqTRES"

const logsUsage = `Jobs and teams are plain tables. With no -nodes, the machine is the teams' GPUs in nodes of 8:
  jobs:  job, submit, duration, gpus, [team], [user], [cpus], [memory], [model],
         [time_limit], [priority]
  teams: team, gpus
-jobs also reads Slurm's accounting, with accounts as teams:
  ` + sacctCommand + `
`

// logFlags are the flags about job logs and tables.
type logFlags struct {
	swf, jobs, teams string
	roles            string
	asPublished      bool
	format           table.Format
}

func (f *logFlags) addLogFlags(flags *flag.FlagSet) {
	flags.StringVar(&f.jobs, "jobs", "", "read jobs from this `file`: CSV, or what Slurm's sacct -P prints")
	flags.StringVar(&f.teams, "teams", "", "with -jobs, read the GPUs that each team is guaranteed from this CSV `file`")
	addTableFlags(flags, &f.format)
	flags.StringVar(&f.swf, "swf", "", "read a machine and its jobs from this `file` in the Standard Workload Format")
	flags.StringVar(&f.roles, "roles", "", "with -swf, make a role of each `user` or group, in place of one queue")
	flags.BoolVar(&f.asPublished, "as-published", false,
		"with -swf, skip jobs with no time asked for and ignore preceding jobs, as published results do")
}

// checkLogs finds flags about logs and tables that make no sense, or none with the others.
func (f simFlags) checkLogs() error {
	hasTables := f.nodes != nil || f.pods != nil || f.jobs != ""
	hasOtherSource := f.scenario != "" || f.mesos != "" || f.snapshot != ""
	isLive := f.mesos != "" || f.snapshot != ""
	switch {
	case f.swf != "" && isLive:
		return usageErrorf("-swf has its own machine, so it does not go with -mesos or -snapshot")
	case f.swf != "" && hasTables:
		return usageErrorf("-swf has its own machine and jobs, so it does not go with -nodes, -pods or -jobs")
	case f.teams != "" && f.jobs == "":
		return usageErrorf("-teams needs -jobs")
	case f.jobs != "" && f.pods != nil:
		return usageErrorf("-jobs and -pods each give the tasks; choose one")
	case f.jobs != "" && f.teams == "" && f.nodes == nil && !hasOtherSource:
		return usageErrorf("-jobs needs a machine: give -teams, -nodes or both")
	case f.format != table.Format{} && !hasTables:
		return usageErrorf("-decimal and -time-unit are for -nodes and -pods, or -jobs and -teams")
	case f.roles != "" && f.swf == "":
		return usageErrorf("-roles needs -swf")
	case f.asPublished && f.swf == "":
		return usageErrorf("-as-published needs -swf")
	case !slices.Contains([]sim.LogRoles{sim.OneQueue, sim.RolePerUser, sim.RolePerGroup}, sim.LogRoles(f.roles)):
		return usageErrorf("-roles is %q, want user or group", f.roles)
	}
	return nil
}

func (l *simLoader) readNodeTable(r io.Reader, name string) (err error) {
	l.scenario.Agents, err = sim.TableFormat(l.flags.format).ReadNodes(r, name)
	return err
}

func (l *simLoader) readPodTable(r io.Reader, name string) error {
	if l.flags.bound {
		return usageErrorf("-bound needs pods from kubectl, and %s is not JSON", name)
	}
	pods, err := sim.TableFormat(l.flags.format).ReadPods(r, name)
	l.scenario.Frameworks = append(l.scenario.Frameworks, pods.Frameworks...)
	l.scenario.Origin = pods.Origin
	l.warn(pods.Warnings...)
	return err
}

func (l *simLoader) readTeams(r io.Reader, name string) (err error) {
	l.teams, err = sim.TableFormat(l.flags.format).ReadTeams(r, name)
	return err
}

func (l *simLoader) readJobs(r io.Reader, name string) error {
	jobs, err := sim.TableFormat(l.flags.format).ReadJobs(r, name)
	if err != nil {
		return err
	}
	l.scenario, err = l.scenario.WithJobs(jobs, l.teams)
	return err
}

// readLog replaces a scenario's agents and frameworks.
func (l *simLoader) readLog(r io.Reader, name string) error {
	read := sim.ReadSWF
	if l.flags.asPublished {
		read = sim.ReadSWFAsPublished
	}
	log, err := read(r, name, sim.LogRoles(l.flags.roles))
	l.scenario.Agents, l.scenario.Frameworks = log.Agents, log.Frameworks
	l.scenario.Origin = log.Origin
	l.warn(log.Warnings...)
	return err
}
