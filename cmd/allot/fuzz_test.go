package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzSimFiles gives one file to each flag, and as part of a folder. That reaches what tells a file's kind.
func FuzzSimFiles(f *testing.F) {
	for _, pattern := range []string{"testdata/dumps/*", "testdata/logs/*"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(f, err)
		for i, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			f.Add(data, uint8(i))
		}
	}
	folder := f.TempDir()
	path := filepath.Join(folder, "file.yaml")
	nodes := []string{logData + "nodes.csv"}
	ways := []simFlags{
		{nodes: []string{path}}, {nodes: []string{folder}},
		{nodes: nodes, pods: []string{path}}, {nodes: nodes, pods: []string{folder}, bound: true},
		{nodes: nodes, logFlags: logFlags{jobs: path}}, {logFlags: logFlags{swf: path}},
		{mesos: path}, {snapshot: path}, {scenario: path},
	}
	f.Fuzz(func(t *testing.T, data []byte, way uint8) {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		if _, err := ways[int(way)%len(ways)].load(); err != nil {
			require.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x7f]`, err.Error(), "a terminal would act on it")
			require.Less(t, len(err.Error()), 3000)
		}
	})
}
