package table_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/internal/table"
)

// firstRow reads a table with the optional column "value".
func firstRow(t *testing.T, format table.Format, file string) *table.Reader {
	t.Helper()
	columns := table.Columns{Texts: []string{"name"}, OptionalNumbers: []string{"value"}}
	rows, err := table.NewReader(strings.NewReader(file), "t.csv", format, columns)
	require.NoError(t, err)
	require.True(t, rows.Next())
	return rows
}

func TestLengths(t *testing.T) {
	for cell, want := range map[string]float64{
		"5400": 5400, "1e3": 1000, "90m": 5400, "90 Min": 5400, "1h30m": 5400, "1 hour 30 minutes": 5400, "1,5\u00a0h": 5400,
		"2d": 172_800, "250ms": 0.25, "1:30:00": 5400, "100:00:01,5": 360_001.5,
		"1-01:00:00": 90_000, "1 day, 1:00:00": 90_000, "2 days 00:00:00": 172_800,
	} {
		rows := firstRow(t, table.Format{}, "name;value\na;"+cell)
		assert.Equal(t, want, rows.Length("value"), cell)
		assert.NoError(t, rows.Err(), cell)
	}
	for _, cell := range []string{"", "h", "1:30", "1:60:00", "3 weeks", "-1h", "1h30", "1.500 h", "2026-01-01 10:00:00"} {
		rows := firstRow(t, table.Format{}, "name;value\na;"+cell)
		assert.Zero(t, rows.Length("value"), cell)
		assert.ErrorIs(t, rows.Err(), table.ErrValue, cell)
	}
}

func TestALengthIsInTheUnitOfTimesUnlessThoseAreDates(t *testing.T) {
	for unit, want := range map[time.Duration]float64{time.Second: 1500, time.Millisecond: 1.5, 24 * time.Hour: 1500} {
		assert.Equal(t, want, firstRow(t, table.Format{TimeUnit: unit}, "name,value\na,1500").Length("value"))
	}
}

func TestAnOptionalMeasureShowsTheDecimalMark(t *testing.T) {
	rows := firstRow(t, table.Format{}, "name;Value;Other Thing\na;1.500 MB;\nb;0,5G;")
	value, unit := rows.Measure("value")
	assert.Equal(t, []any{1500.0, "MB"}, []any{value, unit})
	assert.Equal(t, []string{"otherthing"}, rows.Others())
	assert.True(t, firstRow(t, table.Format{}, "name,other\na,1").Missing("value"))
}
