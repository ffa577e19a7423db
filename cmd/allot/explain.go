package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
)

const explainUsage = `Usage: allot explain [-role ROLE] [-agent AGENT] [-request ID] [-unchecked] TRACE [FRAMEWORK]

Replays a trace, and says why the framework, or one of its requests, gets no
offer at its end. With no framework, it lists all waiting requests. TRACE is
JSON Lines, plain or gzipped, or - for standard input. To ask about an earlier
moment, pipe in the lines up to there.`

func explain(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("explain", flag.ContinueOnError)
	role := flags.String("role", "", "ask only about this `role` of the framework")
	agent := flags.String("agent", "", "ask only about this `agent`")
	request := flags.String("request", "", "ask only about the framework's request with this `id`")
	unchecked := flags.Bool("unchecked", false, "go on where the allocator does not do what the trace expects")
	operands, err := parseFlags(flags, explainUsage, args, stdout)
	if err != nil {
		return err
	}
	listsAll := len(operands) == 1 && *role+*agent+*request == ""
	if len(operands) != 2 && !listsAll {
		return usageErrorf("want a trace and a framework, got %q", operands)
	}
	result, err := replayFile(operands[0], trace.Options{Unchecked: *unchecked}, stderr)
	if errors.Is(err, trace.ErrMismatch) {
		return fmt.Errorf("%w\nTo ignore what the trace expects, add -unchecked", err)
	} else if err != nil {
		return err
	}
	if listsAll {
		return listWaiting(result.Allocator.Waiting(), stdout)
	}
	explanation, err := result.Allocator.Explain(allocator.Question{
		Framework: allocator.FrameworkID(operands[1]), Role: *role, Agent: allocator.AgentID(*agent), Request: allocator.RequestID(*request),
	})
	if err != nil {
		return fmt.Errorf("at the end of %s: %w%s", printable(operands[0]), err, frameworkHint(result.Allocator, err))
	}
	_, err = fmt.Fprintln(stdout, withPrintableIDs(explanation))
	return err
}

func listWaiting(waiting []allocator.WaitingRequest, stdout io.Writer) error {
	if len(waiting) == 0 {
		_, err := fmt.Fprintln(stdout, "no request waits")
		return err
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FRAMEWORK\tROLE\tPLACE\tREQUEST\tTASKS\tSTART\tREASON")
	for _, w := range waiting {
		start := "-"
		if w.HasStart {
			start = w.Start.String()
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%d\t%s\t%s\n",
			printable(w.Framework), printable(w.Role), w.Place, printable(w.Request), w.Tasks, start, printable(w.Reason.Text))
	}
	return table.Flush()
}

// withPrintableIDs keeps each reason on its line.
func withPrintableIDs(e allocator.Explanation) allocator.Explanation {
	e.Question.Framework = printable(e.Question.Framework)
	e.LargestOn = printable(e.LargestOn)
	for i, opening := range e.Openings {
		e.Openings[i].Agent = printable(opening.Agent)
	}
	for i, reason := range e.Reasons {
		e.Reasons[i].Role = printable(reason.Role)
		e.Reasons[i].Text = printable(reason.Text)
		for j, agent := range reason.Agents {
			reason.Agents[j] = printable(agent)
		}
	}
	return e
}

// frameworkHint names some of the frameworks that there are, if err is about one that there is not.
func frameworkHint(alloc *allocator.Allocator, err error) string {
	const most = 10
	if !errors.Is(err, allocator.ErrUnknownFramework) {
		return ""
	}
	var ids []allocator.FrameworkID
	for _, f := range alloc.Frameworks() {
		if f.Registered {
			ids = append(ids, f.ID)
		}
	}
	if len(ids) > most {
		return fmt.Sprintf("; the frameworks are %q and %d more", ids[:most], len(ids)-most)
	}
	return fmt.Sprintf("; the frameworks are %q", ids)
}
