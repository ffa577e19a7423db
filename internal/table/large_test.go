package table_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/internal/table"
)

func TestLarge(t *testing.T) {
	start := func(row string) *table.Reader {
		rows, err := table.NewReader(strings.NewReader("a;b\n"+row), "t.csv", "a", "b")
		require.NoError(t, err)
		require.True(t, rows.Next())
		return rows
	}
	for row, want := range map[string][]float64{"8.000;1.500": {8000, 1500}, "8,000;1,500": {8000, 1500}, "8.000;0.5": {8, 0.5}} {
		rows := start(row)
		assert.Equal(t, want, []float64{rows.Large("a"), rows.Float("b")}, row)
	}
	rows := start("8.000;1.500")
	assert.Equal(t, 1.5, rows.Float("b"))
	rows.Large("a")
	assert.ErrorIs(t, rows.Err(), table.ErrValue, "the point has already been read as decimal")
}
