package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// checkOutputs finds, before a long run, an output that would have nowhere to go or would replace another file of the run.
func (f simFlags) checkOutputs() error {
	if f.report != "" && isSameFile(f.report, f.placements) {
		return usageErrorf("-report and -placements name the same file")
	}
	return cmp.Or(f.checkOutput("-report", f.report), f.checkOutput("-placements", f.placements))
}

func (f simFlags) checkOutput(flag, path string) error {
	if path == "" {
		return nil
	}
	target, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
	} else if err == nil && target.IsDir() {
		err = fmt.Errorf("%s is a folder", path)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", flag, printable(err.Error()))
	}
	for _, input := range f.inputs() {
		if input != "-" && isSameFile(input, path) {
			return usageErrorf("%s would replace the input %s", flag, printable(input))
		}
	}
	return nil
}

// isSameFile goes by the paths if there is no such file yet.
func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(first, second)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// writeWhole leaves the file at path as it was unless write succeeds. The text can be
// larger than memory, so it goes to a draft beside it. A pipe, device or link is written directly.
func writeWhole(path string, write func(io.Writer) error) error {
	if target, err := os.Lstat(path); err == nil && !target.Mode().IsRegular() {
		return writeTo(path, write)
	}
	draft := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	err := writeTo(draft, write)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // it may never have been made
	}
	return err
}

func writeTo(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	return cmp.Or(write(buffered), buffered.Flush(), file.Close())
}
