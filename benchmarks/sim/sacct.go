package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/table"
	"github.com/allot/allot/internal/textfile"
)

// sacctForms lists the sets of columns that tell a job's id, its submission and its run time.
func sacctForms() (forms []table.Columns) {
	for _, id := range []string{"JobID", "JobIDRaw"} {
		for _, runTime := range [][]string{{"Elapsed"}, {"ElapsedRaw"}, {"Start", "End"}} {
			forms = append(forms, table.Columns{Texts: append([]string{id, "Submit"}, runTime...), BareBars: true})
		}
	}
	return forms
}

// sacctReader makes jobs of the rows of Slurm's accounting.
type sacctReader struct {
	rows     *table.Reader
	idColumn string
	runs     []sacctRun
	// indexOf finds a run that joined files have twice, and runsOf counts those of each id.
	indexOf map[sacctKey]int
	runsOf  map[string]int
	// latest is the last time that any row gives, in seconds.
	latest    float64
	submitted arrivals
	teams     teamSet
	tally     dump.Tally
}

// sacctRun is one run of a job or of a component. A job that Slurm requeued has several.
type sacctRun struct {
	jobRow
	sacctKey
	isRunning bool
}

// sacctKey tells runs apart. Its times are in seconds, and the start is zero if the file does not have it.
type sacctKey struct {
	id                 string
	submitted, started float64
}

func readSacct(rows *table.Reader, name string) (JobTable, error) {
	s := sacctReader{
		rows: rows, idColumn: firstColumn(rows, "JobID", "JobIDRaw"), latest: math.Inf(-1),
		indexOf: map[sacctKey]int{}, runsOf: map[string]int{}, teams: teamSet{},
	}
	if firstColumn(rows, "AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "ReqCPUS") == "" {
		cause := fmt.Errorf("%w: no column AllocTRES says what the jobs took", table.ErrHeader)
		return JobTable{}, invalidError{&textfile.Error{File: name, Err: cause}}
	}
	for rows.Next() {
		s.readRow()
	}
	if err := rows.Err(); err != nil {
		return JobTable{}, invalidError{err}
	}
	s.endRunsAtLatest()
	if len(s.runs) == 0 {
		cause := errors.New("it lists no job that ran, and steps such as 17.0 do not count; " +
			"sacct needs -a for all users' jobs, and -S for those before today")
		return JobTable{}, invalidError{&textfile.Error{File: name, Err: cause}}
	}
	jobs := JobTable{rows: s.jobs(), origin: notBefore(s.submitted.first), modelsAreTypes: true}
	for _, warning := range s.warnings() {
		jobs.warnings = append(jobs.warnings, name+": "+warning)
	}
	return jobs, nil
}

func (s *sacctReader) readRow() {
	id := s.rows.Text(s.idColumn)
	if isStep(id) || totalName.MatchString(id) {
		return
	}
	if err := checkName(id); err != nil {
		s.rows.Failf("%s: %w", s.idColumn, err)
	}
	run := sacctRun{sacctKey: sacctKey{id: strings.Clone(id)}} // or it would keep its whole line alive
	if !s.readTimes(&run) {
		s.tally.Add("jobs that never started or have no run time, which are left out", run.id)
		return
	}
	run.submit = notBefore(s.submitted.read(s.rows, s.arrivalColumn()))
	run.limit = sacctLimit(s.rows)
	run.jobShape = s.shape(run.id)
	run.user = jobUser(s.rows)
	run.team = jobTeam(s.rows, "Account")
	s.teams.add(s.rows, run.team)
	s.add(run)
}

// isStep recognises ids such as 17.batch, 17_3.0 and 17+1.extern.
func isStep(id string) bool {
	job, _, hasStep := strings.Cut(id, ".")
	return hasStep && strings.Trim(job, "0123456789_+") == ""
}

// add keeps the later sight of a run that comes twice, and names a job's further runs as in 17#2.
func (s *sacctReader) add(run sacctRun) {
	if i, isRepeated := s.indexOf[run.sacctKey]; isRepeated {
		s.tally.Add("rows that repeat a run, which counts once", run.id)
		if known := &s.runs[i]; known.isRunning && !run.isRunning || run.duration > known.duration {
			run.name = known.name
			*known = run
		}
		return
	}
	s.indexOf[run.sacctKey] = len(s.runs)
	s.runsOf[run.id]++
	run.name = run.id
	if nth := s.runsOf[run.id]; nth > 1 {
		run.name = fmt.Sprintf("%s#%d", run.id, nth)
		s.tally.Add("further runs under one id, as after a requeue, which are jobs of their own", run.name)
	}
	s.runs = append(s.runs, run)
}

// endRunsAtLatest gives a run time to the jobs that had not ended, in a file that has no Elapsed.
func (s *sacctReader) endRunsAtLatest() {
	for i := range s.runs {
		if run := &s.runs[i]; run.duration == 0 {
			run.duration = fromSeconds(min(s.latest-run.started, maxTime.Seconds()))
		}
	}
}

// jobs makes one job of the components that started together, such as 17+0 and 17+1, under the name of the first.
func (s *sacctReader) jobs() []jobRow {
	jobs := make([]jobRow, 0, len(s.runs))
	leaders := map[sacctKey]int{}
	for _, run := range s.runs {
		leader, _, isComponent := strings.Cut(run.id, "+")
		key := sacctKey{id: leader, started: run.started}
		i, hasLeader := leaders[key]
		switch {
		case !isComponent:
		case !hasLeader:
			leaders[key] = len(jobs)
		case len(jobs[i].others)+1 < maxParts:
			jobs[i].addComponent(run.jobRow)
			continue
		default:
			s.tally.Add(fmt.Sprintf("components past a job's first %d, which are jobs of their own", maxParts), run.name)
		}
		jobs = append(jobs, run.jobRow)
	}
	return jobs
}

// addComponent has the job run for as long as its longest component.
func (j *jobRow) addComponent(other jobRow) {
	j.others = append(j.others, other.jobShape)
	j.duration = max(j.duration, other.duration)
	if j.limit == 0 || other.limit == 0 {
		j.limit = 0
	} else {
		j.limit = max(j.limit, other.limit)
	}
}

// warnings counts work in GPU time, or in cpu time if no job has a GPU.
func (s *sacctReader) warnings() []string {
	resource := "cpus"
	if slices.ContainsFunc(s.runs, func(run sacctRun) bool { return run.needs.Get("gpus") > 0 }) {
		resource = "gpus"
	}
	var all, running, cut workPart
	for _, run := range s.runs {
		amount := run.needs.Get(resource).Float64()
		work := workOf(run.duration.Seconds(), amount)
		all.add(work)
		if run.isRunning {
			running.add(work)
		}
		if run.limit > 0 && run.duration > run.limit {
			cut.add(workOf((run.duration - run.limit).Seconds(), amount))
		}
	}
	warnings := slices.Concat(s.tally.Warnings(), cut.cutWarning(all),
		running.warning("jobs that had not ended, which run for as long as they had so far", all))
	if firstColumn(s.rows, "AllocTRES", "ReqTRES") == "" {
		warnings = append(warnings, "there is no column AllocTRES, so the jobs have no GPUs and no memory")
	}
	return warnings
}

// firstColumn returns the first of some columns that a table has, or "".
func firstColumn(rows *table.Reader, columns ...string) string {
	if i := slices.IndexFunc(columns, rows.Has); i >= 0 {
		return columns[i]
	}
	return ""
}
