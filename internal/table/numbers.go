package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Float returns a cell as a finite number, or records an error and returns 0.
//
// Decimals may follow a point or a comma, and thousands may be grouped. A value such as 1,234 or 1.234 is
// read as [Format] says, or else as the table's other numbers are written. If neither tells, it is an
// error, except that a point in a table separated by commas is decimal, as that is plain CSV.
func (r *Reader) Float(column string) float64 { return r.number(column, r.isPlainCSV()) }

func (r *Reader) isPlainCSV() bool { return r.separator == ',' }

// Count is like [Reader.Float] for a column of whole numbers, such as millicpus.
// Nobody writes those with three decimals, so not even plain CSV settles 8.000.
func (r *Reader) Count(column string) float64 { return r.number(column, false) }

// Measure is like [Reader.Float] for a number that a unit may follow, as in "1.5 GB". It returns the unit's letters too.
func (r *Reader) Measure(column string) (value float64, unit string) {
	number, unit := cutUnit(r.Text(column))
	value, err := r.marks.parse(number, r.isPlainCSV())
	if err != nil {
		r.failValue(column, err)
		return 0, ""
	}
	return value, unit
}

// cutUnit cuts the letters from the end of a cell.
func cutUnit(cell string) (number, unit string) {
	number = strings.TrimRightFunc(cell, unicode.IsLetter)
	return trim(number), cell[len(number):]
}

func (r *Reader) number(column string, plain bool) float64 {
	value, err := r.marks.parse(r.Text(column), plain)
	if err != nil {
		r.failValue(column, err)
		return 0
	}
	return value
}

func (r *Reader) failValue(column string, cause error) {
	r.Failf("%w: %s %.40q %w", ErrValue, column, r.Text(column), cause)
}

var (
	errNotNumber = errors.New("is not a finite number")
	errAmbiguous = fmt.Errorf("may hold decimals or thousands: %w", ErrDecimalMark)
	errMixed     = errors.New("has another decimal mark than the table is read with; use one throughout")

	// The whole part of a number, with each grouping character made a space: 1 234 567, or 12 34 567 as in India.
	grouped  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}( \d{2,3})* \d{3}$`)
	spellOut = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ", "−", "-")
)

// marks is what is known of a table's decimal mark.
type marks struct {
	given rune
	// point and comma are true once a number has been seen that can be read with that mark alone.
	point, comma bool
	// relied is the mark that an ambiguous number has been read with. No later number may contradict it.
	relied rune
}

// reading is a cell as each decimal mark would have it.
type reading struct {
	byPoint, byComma float64
	pointOK, commaOK bool
}

// learn reads a cell both ways, and notes its mark if only one works.
func (m *marks) learn(cell string) reading {
	var r reading
	r.byPoint, r.pointOK = readNumber(cell, '.')
	r.byComma, r.commaOK = readNumber(cell, ',')
	m.point = m.point || r.pointOK && !r.commaOK
	m.comma = m.comma || r.commaOK && !r.pointOK
	return r
}

func (m *marks) parse(cell string, plain bool) (float64, error) {
	// Most cells are digits alone, or digits and a point in a table that is read with points.
	if rest := strings.Trim(cell, "0123456789"); rest == "" || rest == "." && m.point && !m.comma && !m.isBoundTo(',') {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			return value, nil
		}
	}
	r := m.learn(cell)
	switch {
	case !r.pointOK && !r.commaOK:
		return 0, errNotNumber
	case !r.pointOK && m.isBoundTo('.'), !r.commaOK && m.isBoundTo(','):
		return 0, errMixed
	case !r.pointOK:
		return r.byComma, nil
	case !r.commaOK, r.byPoint == r.byComma:
		return r.byPoint, nil
	}
	m.relied = m.choose(cell, plain)
	switch m.relied {
	case '.':
		return r.byPoint, nil
	case ',':
		return r.byComma, nil
	}
	return 0, errAmbiguous
}

func (m *marks) isBoundTo(mark rune) bool { return m.given == mark || m.relied == mark }

// choose returns the mark for a cell that can be read both ways, or 0 if nothing tells.
func (m *marks) choose(cell string, plain bool) rune {
	switch {
	case m.given != 0:
		return m.given
	case m.point && m.comma:
		return 0
	case m.comma:
		return ','
	case m.point, plain && strings.Contains(cell, "."):
		return '.'
	}
	return 0
}

// readNumber reads cell as if mark began the decimals and the other mark grouped thousands.
func readNumber(cell string, mark rune) (float64, bool) {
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
