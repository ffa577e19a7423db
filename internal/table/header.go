package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	separators = ",;\t|"
	// maxTitleLines is how far down the header is looked for.
	maxTitleLines = 1000
	// maxName is the longest cell that can name a column.
	maxName = 1024
)

// findHeader reads up to the first line that, by some separator, has all of
// columns. If there is none it blames the line that came closest.
func (r *Reader) findHeader(columns []string) error {
	closest := r.errorAt(0, fmt.Errorf("%w: no row names the columns %s", ErrHeader, strings.Join(columns, ", ")))
	fewestMissing := len(columns)
	for r.lines.Number() < maxTitleLines {
		line, err := r.lines.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return r.errorAt(r.lines.Number(), err)
		}
		for _, separator := range separators {
			names := foldedCells(line, separator)
			missing := slices.DeleteFunc(slices.Clone(columns), func(c string) bool { return slices.Contains(names, fold(c)) })
			if len(missing) == 0 && len(names) > 0 {
				r.separator, r.header = separator, names
				return r.checkDistinct(r.columns.all())
			}
			if len(missing) < fewestMissing {
				fewestMissing = len(missing)
				closest = r.errorAt(r.lines.Number(), fmt.Errorf("%w: no column %s", ErrHeader, strings.Join(missing, ", ")))
			}
		}
	}
	return closest
}

func (r *Reader) checkDistinct(columns []string) error {
	for _, column := range columns {
		if slices.Contains(r.header[r.position(column)+1:], fold(column)) {
			return r.errorAt(r.lines.Number(), fmt.Errorf("%w: two columns are named %s", ErrHeader, column))
		}
	}
	return nil
}

// Others returns the names of the columns that were not asked for, in lower case and without spacing.
func (r *Reader) Others() []string {
	others := slices.Clone(r.header)
	for _, column := range r.columns.all() {
		if i := r.position(column); i >= 0 {
			others[i] = ""
		}
	}
	return slices.DeleteFunc(others, func(name string) bool { return name == "" })
}

// foldedCells returns the names in a line, without empty ones at its end, or nil if it is no row.
func foldedCells(line string, separator rune) []string {
	names, err := newRecords(separator, func() (string, error) { return "", io.EOF }).parse(line)
	if err != nil {
		return nil
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	for i, name := range names {
		names[i] = fold(name)
	}
	return names
}

// isHeader recognises the header again, as joined files have it.
func (r *Reader) isHeader(cells []string) bool {
	return slices.EqualFunc(cells[:min(len(cells), len(r.header))], r.header,
		func(cell, name string) bool { return fold(cell) == name })
}

// fold makes "Used CPUs", "used_cpus" and "usedCpus" the same.
func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name[:min(len(name), maxName)])
}
