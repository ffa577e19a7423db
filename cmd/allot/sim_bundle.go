package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/allot/allot/internal/dump"
)

// bundleFiles picks the files with nodes or with pods from a folder. A support bundle has thousands of others.
type bundleFiles struct {
	// byPath matches "pods.json" and "pods/web.json". Their items may not tell their kind.
	byPath *regexp.Regexp
	// byHead matches the start of a file of any name that has the kind in it.
	byHead *regexp.Regexp
}

var (
	nodeFiles = newBundleFiles("nodes", "Node")
	podFiles  = newBundleFiles("pods", "Pod(Group)?")

	dumpExtension = regexp.MustCompile(`(?i)\.(json|yaml|yml)(\.gz)?$`)
)

func newBundleFiles(plural, kind string) bundleFiles {
	// In YAML the indent tells an object's own kind from that of one that it refers to, as an event does.
	inYAML := `(?m:^( *- |  )?kind: ["']?` + kind + `(List)?["']?\s*$)`
	inJSON := `^\s*\{(?s:.*)"kind"\s*:\s*"` + kind + `(List)?"`
	return bundleFiles{
		byPath: regexp.MustCompile(`(^|/)` + plural + `[./][^/]*$`),
		byHead: regexp.MustCompile(inYAML + "|" + inJSON),
	}
}

// readFolder calls read for each such file in a folder or below it, in the order of their names.
func (b bundleFiles) readFolder(folder string, read func(io.Reader) error) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(below string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, below)
		if err != nil {
			return fmt.Errorf("%s: %s", printable(folder), printable(err.Error()))
		}
		if entry.IsDir() || !dumpExtension.MatchString(path) {
			return nil
		}
		// A link may lead nowhere, and a pipe would never end.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil //nolint:nilerr // it is no file
		}
		file, err := openInput(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return named(printable(path), b.readIfWanted(file, path, read))
	})
}

func (b bundleFiles) readIfWanted(file io.Reader, path string, read func(io.Reader) error) error {
	text, head, err := peekText(file)
	if err != nil {
		return err
	}
	isWanted := b.byPath.MatchString(filepath.ToSlash(path)) || b.byHead.Match(head) && dump.IsDocument(head)
	if !isWanted || isBlank(head) {
		return nil
	}
	if err := read(text); !errors.Is(err, dump.ErrOtherKind) {
		return err
	}
	return nil
}
