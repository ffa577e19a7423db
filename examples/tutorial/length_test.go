package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// The README and the tutorial say so.
func TestItIsAtMostFiftyLinesOfCode(t *testing.T) {
	program, err := os.ReadFile("main.go")
	require.NoError(t, err)
	code := regexp.MustCompile(`(?m)^\t*[^\s/]`)
	require.LessOrEqual(t, len(code.FindAll(program, -1)), 50)
}
