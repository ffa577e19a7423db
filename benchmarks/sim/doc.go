// Package sim runs a workload through the real allocator on virtual time.
//
// A [Scenario] has agents, roles, frameworks with their tasks, and the
// allocator's settings. Write one in Go, read one with [ReadScenario], or build
// one from tables with [ReadNodes] and [ReadPods], or from a job log with [ReadSWF].
// The With methods of a scenario add what [ReadJobs] and [ReadTeams] read, a Kubernetes or Mesos
// cluster, or a live allocator.
// A framework follows a script, or is a [Scheduler] of your own. One that works by requests runs on package jobs.
// [Run] plays it and returns a [Result], and [Compare] plays it once for each of
// several settings.
//
// The same scenario and seed give the same result, apart from [Result.Timing].
// Arrivals, run times, usage and failures depend on the seed and not on the
// settings, so the runs of a comparison face the same workload.
package sim
