package alloctest

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// updating reports whether golden files are to be written.
var updating = func() bool { return false }

func init() {
	if testing.Testing() {
		os.Args, updating = installUpdate(flag.CommandLine, os.Args)
	}
}

// installUpdate makes -update work whether or not the test defines it.
//
// This package is initialised before the test's, so defining -update now would make the test's own
// definition panic. The only later moment is during parsing. So if -update is among the arguments,
// another is put first, and parsing that one defines -update unless somebody has.
func installUpdate(flags *flag.FlagSet, args []string) (newArgs []string, updating func() bool) {
	const own, shared, follow = "alloctest.update", "update", "follow"
	const usage = "write the golden transcripts of alloctest"
	var forced bool
	flags.BoolFunc(own, usage, func(value string) (err error) {
		if value != follow {
			forced, err = strconv.ParseBool(value)
		} else if flags.Lookup(shared) == nil {
			flags.Bool(shared, false, usage)
		}
		return err
	})
	isShared := func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "-"+shared || name == "--"+shared
	}
	if slices.IndexFunc(args, isShared) > 0 {
		args = slices.Insert(slices.Clone(args), 1, "-"+own+"="+follow)
	}
	return args, func() bool {
		f := flags.Lookup(shared)
		return forced || f != nil && f.Value.String() == "true"
	}
}
