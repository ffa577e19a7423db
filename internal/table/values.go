package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Float returns a cell as a finite number, or records an error and returns 0.
//
// Decimals may follow a point or a comma, and thousands may be grouped. A value
// such as 1,234 is read as the table's other numbers are written. If they do not
// tell, a point is decimal, as is a comma between semicolons; the rest is an error.
func (r *Reader) Float(column string) float64 {
	value, err := r.marks.parse(r.Text(column), r.separator)
	if err != nil {
		r.failValue(column, err)
		return 0
	}
	return value
}

// Int is like [Reader.Float] for a whole number of at most 2^53.
func (r *Reader) Int(column string) int64 {
	value := r.Float(column)
	if value != math.Trunc(value) || math.Abs(value) > 1<<53 {
		r.failValue(column, errors.New("is not a whole number of at most 2^53"))
		return 0
	}
	return int64(value)
}

// Large is like [Reader.Float] for a column whose values run to thousands, such as millicpus. If the
// table has not shown its decimal mark, 8.000 and 8,000 are eight thousand, and that settles the mark.
func (r *Reader) Large(column string) float64 {
	if cell, m := r.Text(column), &r.marks; !m.point && !m.comma && oneGroup.MatchString(cell) {
		grouping := cell[len(cell)-4]
		if m.assumed == grouping {
			r.failValue(column, errAmbiguous)
			return 0
		}
		m.point, m.comma = grouping == ',', grouping == '.'
	}
	return r.Float(column)
}

// Seconds returns a time in Unix seconds. The cell holds those, or a date that
// starts with the year, in UTC unless it names an offset.
func (r *Reader) Seconds(column string) float64 {
	cell := r.Text(column)
	if !strings.ContainsAny(cell, ":/") && strings.Count(cell, "-") < 2 {
		return r.Float(column)
	}
	date := plainDate.Replace(cell)
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, date); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9
		}
	}
	r.failValue(column, errors.New("is neither Unix seconds nor a date like 2013-07-31 23:55:00"))
	return 0
}

var plainDate = strings.NewReplacer("/", "-", " UTC", "", "T", " ")

var dateLayouts = []string{
	"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07",
	"2006-1-2 15:04:05 Z0700", "2006-1-2 15:04Z07:00", "2006-1-2 15:04", "2006-1-2",
}

func (r *Reader) failValue(column string, cause error) {
	r.Failf("%w: %s %.40q %w", ErrValue, column, r.Text(column), cause)
}

var (
	errNotNumber = errors.New("is not a finite number")
	errAmbiguous = errors.New("may hold decimals or thousands; write all numbers with a decimal point and no grouping")
	errMixed     = errors.New("has another decimal mark than earlier numbers were read with; use one throughout")

	// The whole part of a number, with each grouping character made a space: 1 234 567, or 12 34 567 as in India.
	grouped  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}( \d{2,3})* \d{3}$`)
	oneGroup = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	spellOut = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ", "−", "-")
)

// marks is what a table has shown of its decimal mark.
type marks struct {
	point, comma bool
	assumed      byte // the mark that an ambiguous number was read with
}

// learn notes the decimal mark of a cell that can be read in one way only.
func (m *marks) learn(cell string) {
	_, byPoint := readNumber(cell, '.')
	_, byComma := readNumber(cell, ',')
	m.note(byPoint, byComma)
}

func (m *marks) note(byPoint, byComma bool) {
	m.point = m.point || byPoint && !byComma
	m.comma = m.comma || byComma && !byPoint
}

func (m *marks) parse(cell string, separator byte) (float64, error) {
	// Most cells are digits alone, or digits and a point in a table that is read with points.
	if rest := strings.Trim(cell, "0123456789"); rest == "" || rest == "." && m.point && !m.comma && m.assumed != ',' {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			return value, nil
		}
	}
	pointValue, byPoint := readNumber(cell, '.')
	commaValue, byComma := readNumber(cell, ',')
	m.note(byPoint, byComma)
	switch {
	case !byPoint && !byComma:
		return 0, errNotNumber
	case !byComma && m.assumed == ',', !byPoint && m.assumed == '.':
		return 0, errMixed
	case !byComma || byPoint && pointValue == commaValue:
		return pointValue, nil
	case !byPoint:
		return commaValue, nil
	case m.point && m.comma:
		return 0, errAmbiguous
	case m.point, !m.comma && strings.Contains(cell, "."):
		m.assumed = '.'
		return pointValue, nil
	case m.comma, separator == ';':
		m.assumed = ','
		return commaValue, nil
	}
	return 0, errAmbiguous
}

// readNumber reads cell as if mark began the decimals and the other mark grouped thousands.
func readNumber(cell string, mark byte) (float64, bool) {
	const longestNumber = 400
	if len(cell) > longestNumber || strings.ContainsAny(cell, "xX_") {
		return 0, false
	}
	other := "."
	if mark == '.' {
		other = ","
	}
	whole, fraction, hasFraction := strings.Cut(spellOut.Replace(cell), string(mark))
	if whole = strings.ReplaceAll(whole, other, " "); strings.Contains(whole, " ") {
		if !grouped.MatchString(whole) {
			return 0, false
		}
		whole = strings.ReplaceAll(whole, " ", "")
	}
	if hasFraction {
		whole += "." + fraction
	}
	value, err := strconv.ParseFloat(whole, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}
