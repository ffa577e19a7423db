package jobs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/allot/allot/allocator"
)

// Listing is the jobs that have not finished, as Slurm's squeue shows them.
type Listing struct {
	// Time is when it was made, on the allocator's clock.
	Time time.Duration
	// Jobs are by role. In each come those that run, then those that wait by their places, and then the blocked.
	Jobs []Listed
}

// Listed is one job of a [Listing]. If it waits for room, its Reason is the main one that the allocator gives.
type Listed struct {
	Status
	// Place, Start and HasStart are those of its [allocator.WaitingRequest], if it has tasks that wait for room.
	Place    int
	Start    time.Duration
	HasStart bool
}

// List returns the jobs that have not finished.
func (q *Queue) List() (listing Listing, err error) {
	err = q.ifReady(func() error {
		listing.Time = q.now
		for _, e := range q.unfinished() {
			listing.Jobs = append(listing.Jobs, Listed{Status: q.status(e)})
		}
		return nil
	})
	if err != nil {
		return Listing{}, err
	}
	waiting := map[ID][]allocator.WaitingRequest{}
	for _, request := range q.alloc.Waiting() {
		waiting[request.Request] = append(waiting[request.Request], request)
	}
	for i := range listing.Jobs {
		listing.Jobs[i].addRequest(waiting[listing.Jobs[i].Job.ID])
	}
	slices.SortStableFunc(listing.Jobs, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Job.Role, b.Job.Role), cmp.Compare(a.rank(), b.rank()))
	})
	return listing, nil
}

// addRequest is given those with its id, of any framework.
func (l *Listed) addRequest(requests []allocator.WaitingRequest) {
	for _, request := range requests {
		if request.Framework != l.Job.Framework {
			continue
		}
		l.Place, l.Start, l.HasStart = request.Place, request.Start, request.HasStart
		if l.State == Waiting {
			l.Reason = request.Reason.Text
		}
	}
}

func (l *Listed) rank() int {
	switch l.State {
	case Waiting:
		return l.Place
	case Blocked:
		return math.MaxInt
	}
	return -1
}

// String returns a table with a line for each job. TIME is how long it has run, or else how long ago it was submitted.
func (l Listing) String() string {
	rows := [][]string{{"JOB", "ROLE", "USER", "STATE", "TASKS", "TIME", "PLACE", "STARTS IN", "AGENTS OR REASON"}}
	for _, job := range l.Jobs {
		since, last := job.Submitted, job.Reason
		if len(job.Tasks) > 0 {
			since, last = job.Started, cmp.Or(job.Reason, agentsOf(job.Tasks))
		}
		var place, startsIn string
		if job.Place > 0 {
			place = strconv.Itoa(job.Place)
		}
		if job.HasStart {
			startsIn = inSeconds(job.Start - l.Time)
		}
		size := 0
		for _, p := range newRoster(&job.Job.Request) {
			size += p.Size
		}
		rows = append(rows, []string{
			string(job.Job.ID), job.Job.Role, job.Job.User, job.State.String(),
			fmt.Sprintf("%d/%d", len(job.Tasks), size), inSeconds(l.Time - since), place, startsIn, last,
		})
	}
	return table(rows)
}

func inSeconds(d time.Duration) string { return max(d, 0).Round(time.Second).String() }

func agentsOf(tasks []Task) string {
	const named = 4
	var agents []string
	for _, t := range tasks {
		agents = append(agents, string(t.Agent))
	}
	slices.Sort(agents)
	agents = slices.Compact(agents)
	if len(agents) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(agents[:named], ","), len(agents)-named)
	}
	return strings.Join(agents, ",")
}

// table lines up cells. It quotes one with anything that a terminal would not just print.
func table(rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if !utf8.ValidString(cell) || strings.ContainsFunc(cell, func(r rune) bool { return !unicode.IsPrint(r) }) {
				cell = strconv.Quote(cell)
			}
			row[i] = cmp.Or(cell, "-")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	return text.String()
}
