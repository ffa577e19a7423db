package alloctest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WantTranscript checks [Cluster.Transcript] against a golden file. Under go test -update it writes the file instead.
//
// If the test binary has an -update flag of its own, that one is followed and nothing clashes.
// The flag -alloctest.update rewrites these files alone.
func (c *Cluster) WantTranscript(path string) {
	c.t.Helper()
	if updating() {
		c.write(path, []byte(c.Transcript()))
		c.t.Logf("wrote %s", path)
		return
	}
	golden, err := os.ReadFile(path)
	c.require(!errors.Is(err, fs.ErrNotExist), "there is no %s: go test -update writes it", path)
	c.require(err == nil, "%v", err)
	if diff := diffLines(splitLines(string(golden)), splitLines(c.Transcript())); len(diff) > 0 {
		c.fail(fmt.Sprintf("the transcript differs from %s (-want +got); go test -update accepts it\n%s", path, indent(head(diff, maxDiffLines))))
	}
}

// SaveTrace writes the scenario so far as a trace, which the allot command and package trace can replay without the test.
func (c *Cluster) SaveTrace(path string) {
	c.t.Helper()
	err := c.recorder.Err()
	c.require(err == nil, "the scenario cannot be saved as a trace: %v", err)
	c.write(path, c.trace.Bytes())
}

func (c *Cluster) write(path string, data []byte) {
	c.t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	c.require(err == nil, "%v", err)
}
