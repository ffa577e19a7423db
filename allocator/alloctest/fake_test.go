package alloctest_test

import (
	"fmt"
	"strings"
	"testing"
)

// fakeT stands in for a test, to see what a failure prints.
type fakeT struct {
	testing.TB
	output          strings.Builder
	failed, stopped bool
	cleanups        []func()
}

func (f *fakeT) Helper()                         {}
func (f *fakeT) Failed() bool                    { return f.failed }
func (f *fakeT) Cleanup(cleanup func())          { f.cleanups = append(f.cleanups, cleanup) }
func (f *fakeT) Logf(format string, args ...any) { fmt.Fprintf(&f.output, format+"\n", args...) }

func (f *fakeT) Errorf(format string, args ...any) {
	f.failed = true
	f.Logf(format, args...)
}

func (f *fakeT) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	f.stopped = true
	panic(f)
}

func runFake(test func(testing.TB)) (f *fakeT) {
	f = &fakeT{}
	defer func() {
		if r := recover(); r != nil && r != any(f) {
			panic(r)
		}
		for _, cleanup := range f.cleanups {
			cleanup()
		}
	}()
	test(f)
	return f
}

// show runs a test for an example, and prints its failures or PASS.
func show(test func(testing.TB)) {
	f := runFake(test)
	if fmt.Print(f.output.String()); !f.failed {
		fmt.Println("PASS")
	}
}
