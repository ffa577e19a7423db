package sim

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/table"
	"github.com/allot/allot/resources"
)

// JobTable is a table of jobs, for [Scenario.WithJobs].
type JobTable struct {
	rows []jobRow
	// origin is the first time of submission.
	origin   time.Duration
	warnings []string
	// modelsAreTypes is true if models are Slurm's types of GPU, which the nodes may spell otherwise or lack.
	modelsAreTypes bool
}

// jobRow is a job as its table has it, before it is fitted to the agents.
type jobRow struct {
	name, team, user string
	// submit is on the table's clock. The limit is zero if there is none.
	submit, duration, limit time.Duration
	priority                int
	jobShape
	// others are the further components of a heterogeneous job.
	others []jobShape
}

// jobShape is what a job, or one component of it, takes in all.
type jobShape struct {
	needs  resources.Quantities
	models []string
	// nodes is how many it is spread over, or zero if its table does not say.
	nodes int
}

var jobColumns = table.Columns{
	Texts:           []string{"job"},
	Numbers:         []string{"submit", "duration", "gpus"},
	OptionalTexts:   []string{"team", "user", "model"},
	OptionalNumbers: []string{"cpus", "memory", "time_limit", "priority"},
}

// ReadJobs reads a CSV table with the columns job, submit, duration and gpus and, if wanted, team, user, cpus,
// memory, model, time_limit and priority. An error gives name, the line and the cause.
//
// It also reads what Slurm's "sacct -P" prints, with accounts as teams. docs/clusters.md has the command.
func ReadJobs(r io.Reader, name string) (JobTable, error) { return TableFormat{}.ReadJobs(r, name) }

// ReadJobs is like the function [ReadJobs], for a table in this format.
func (f TableFormat) ReadJobs(r io.Reader, name string) (JobTable, error) {
	rows, err := f.openTable(r, name, maxRows, jobColumns, sacctForms()...)
	if err != nil {
		return JobTable{}, err
	}
	if !isJobTable(rows) {
		return readSacct(rows, name)
	}
	var jobs JobTable
	var submitted arrivals
	items := itemRows{Reader: rows, nameColumn: "job", summedColumn: "gpus", read: optionalGPUs}
	names := map[string]bool{}
	teams := teamSet{}
	known := measures{}
	for items.next() {
		job := readJob(rows, uniqueName(rows, "job", names), known)
		job.submit = notBefore(submitted.read(rows, "submit"))
		teams.add(rows, job.team)
		jobs.rows = append(jobs.rows, job)
	}
	if err := finish(rows, name, len(jobs.rows)); err != nil {
		return JobTable{}, err
	}
	jobs.origin = notBefore(submitted.first)
	jobs.warnings = unreadColumns(rows, name)
	return jobs, nil
}

func isJobTable(rows *table.Reader) bool {
	lacks := func(column string) bool { return !rows.Has(column) }
	return !slices.ContainsFunc(slices.Concat(jobColumns.Texts, jobColumns.Numbers), lacks)
}

// readJob reads all but the time of submission.
func readJob(rows *table.Reader, name string, known measures) jobRow {
	job := jobRow{
		name: name, duration: length(rows, "duration"), limit: timeLimit(rows),
		jobShape: jobShape{needs: jobNeeds(rows, known)}, priority: priority(rows),
		team: jobTeam(rows, "team"), user: jobUser(rows),
	}
	if job.needs.Get("gpus") > 0 {
		job.models = models(rows, "model")
	}
	return job
}

func jobTeam(rows *table.Reader, column string) string {
	if rows.Missing(column) {
		return defaultRole
	}
	return teamRole(rows, column)
}

func jobUser(rows *table.Reader) string {
	if rows.Missing("user") {
		return ""
	}
	user := unique.Make(rows.Label("user")).Value()
	if err := checkName(user); err != nil {
		rows.Failf("user: %w", err)
	}
	return user
}

func jobNeeds(rows *table.Reader, known measures) resources.Quantities {
	gpus := optionalGPUs(rows, "gpus")
	if gpus > maxGang {
		rows.Failf("the job has more than %d GPUs", maxGang)
	}
	needs := resources.Quantities{}.
		With("gpus", scalar(rows, "gpus", gpus)).
		With("cpus", known.read(rows, "cpus", "cpus")).
		With("mem", known.read(rows, "memory", "mem"))
	if needs.IsEmpty() {
		rows.Failf("the row has no cpus, memory or gpus")
	}
	return needs
}

// optionalGPUs takes an empty cell for none.
func optionalGPUs(rows *table.Reader, column string) float64 {
	if rows.Missing(column) {
		return 0
	}
	return amount(rows, column)
}

// measures has the amounts with units that a table has had so far. They are few, and slow to parse.
type measures map[string]resources.Scalar

// read returns an amount of a resource, in any unit that the resource can have. An empty cell is none.
func (known measures) read(rows *table.Reader, column, resource string) resources.Scalar {
	if rows.Missing(column) {
		return 0
	}
	number, unit := rows.Measure(column)
	if unit == "" {
		return scalar(rows, column, number)
	}
	text := fmt.Sprintf("%s:%v%s", resource, number, unit)
	if _, isKnown := known[text]; !isKnown {
		parsed, err := resources.ParseQuantities(text)
		if err != nil {
			rows.Failf("%s: %w", column, err)
		}
		known[text] = parsed.Get(resource)
	}
	return known[text]
}

// length reads a length of time, to a millisecond.
func length(rows *table.Reader, column string) time.Duration {
	return checkedLength(rows, column, rows.Length(column))
}

// checkedLength takes the seconds that a cell was read as.
func checkedLength(rows *table.Reader, column string, seconds float64) time.Duration {
	if seconds < 0 || seconds > maxTime.Seconds() {
		rows.Failf("%s: %s is not from 0 to 50 years", column, input.Quote(rows.Text(column)))
		return 0
	}
	return fromSeconds(seconds)
}

// timeLimit also knows Slurm's words for no limit.
func timeLimit(rows *table.Reader) time.Duration {
	const column = "time_limit"
	cell := rows.Text(column)
	if rows.Missing(column) || strings.EqualFold(cell, "unlimited") || strings.EqualFold(cell, "infinite") {
		return 0
	}
	return length(rows, column)
}

func priority(rows *table.Reader) int {
	if rows.Missing("priority") {
		return 0
	}
	value := rows.Count("priority")
	if value != math.Trunc(value) || math.Abs(value) > math.MaxInt32 {
		rows.Failf("priority: %v is not a whole number from -%[2]d to %[2]d", value, math.MaxInt32)
		return 0
	}
	return int(value)
}

// unreadColumns warns of them, as one may be an optional column that is misspelt.
func unreadColumns(rows *table.Reader, name string) []string {
	others := rows.Others()
	if len(others) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: columns that are not read: %s", name, input.Quote(strings.Join(others, ", ")))}
}
