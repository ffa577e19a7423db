package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/allot/allot/internal/table"
)

// readInput reads a file, or standard input for "-". It gives read the name to call it by.
func readInput[T any](path string, read func(r io.Reader, name string) (T, error)) (none T, _ error) {
	if path == "-" {
		return read(os.Stdin, "standard input")
	}
	file, err := openInput(path)
	if err != nil {
		return none, err
	}
	defer file.Close()
	return read(file, printable(path))
}

func openInput(path string) (*os.File, error) {
	file, err := os.Open(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = printable(path)
	}
	return file, err
}

// sizeOf reports false for all but a regular file.
func sizeOf(path string) (size int64, isFile bool) {
	info, err := os.Stat(path)
	if err != nil || path == "-" || !info.Mode().IsRegular() {
		return 0, false
	}
	return info.Size(), true
}

// addTableFlags adds the flags that settle what a table leaves open.
func addTableFlags(flags *flag.FlagSet, format *table.Format) {
	flags.Func("decimal", "the decimal `mark` of a table that does not show it: point or comma", func(name string) error {
		format.DecimalMark = map[string]rune{"point": '.', ".": '.', "comma": ',', ",": ','}[name]
		if format.DecimalMark == 0 {
			return errors.New("want point or comma")
		}
		return nil
	})
	flags.Func("time-unit", "the `unit` of a table's times that are numbers: seconds, milliseconds, or days for a spreadsheet's dates", func(name string) error {
		format.TimeUnit = map[string]time.Duration{"seconds": time.Second, "milliseconds": time.Millisecond, "days": 24 * time.Hour}[name]
		if format.TimeUnit == 0 {
			return errors.New("want seconds, milliseconds or days")
		}
		return nil
	})
}

// withTableHint names the flag that would settle err, if one would.
func withTableHint(err error) error {
	switch {
	case errors.Is(err, table.ErrDecimalMark):
		return fmt.Errorf("%w; give it with -decimal point or -decimal comma", err)
	case errors.Is(err, table.ErrTimeUnit):
		return fmt.Errorf("%w; give it with -time-unit seconds, milliseconds or days", err)
	}
	return err
}
