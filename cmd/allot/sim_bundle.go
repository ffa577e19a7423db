package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/textfile"
)

// bundleFiles picks the files with nodes or with pods from a folder. A support bundle has thousands of others.
type bundleFiles struct {
	// byPath matches "pods.json" and "pods/web.json". Their items may not tell their kind.
	byPath *regexp.Regexp
	// byHead matches the start of a file of any name that has the kind in it.
	byHead *regexp.Regexp
	// kind is that of the objects, of which a cluster may have limit.
	kind  string
	limit int
}

var (
	nodeFiles = newBundleFiles("Node", "Node", dump.MaxNodes)
	podFiles  = newBundleFiles("Pod", "Pod(Group)?", dump.MaxTasks)

	dumpExtension = regexp.MustCompile(`(?i)\.(json|yaml|yml)(\.gz)?$`)
)

// newBundleFiles takes a pattern for the kind and for those that are read with it.
func newBundleFiles(kind, kinds string, limit int) bundleFiles {
	plural := strings.ToLower(kind) + "s"
	// In YAML the indent tells an object's own kind from that of one that it refers to, as an event does.
	inYAML := `(?m:^( *- |  )?kind: ["']?` + kinds + `(List)?["']?\s*$)`
	inJSON := `^\s*\{(?s:.*)"kind"\s*:\s*"` + kinds + `(List)?"`
	return bundleFiles{
		byPath: regexp.MustCompile(`(^|/)` + plural + `[./][^/]*$`),
		byHead: regexp.MustCompile(inYAML + "|" + inJSON),
		kind:   kind, limit: limit,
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
		if _, isFile := sizeOf(path); !isFile {
			return nil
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
	if err := b.checkSize(path); err != nil {
		return err
	}
	if err := read(text); !errors.Is(err, dump.ErrOtherKind) {
		return err
	}
	return nil
}

// checkSize refuses quickly a file that has too much. It passes over one that cannot be read twice.
func (b bundleFiles) checkSize(path string) error {
	size, isFile := sizeOf(path)
	if !isFile {
		return nil
	}
	if err := dump.CheckSize(size); err != nil {
		return err
	}
	file, err := openInput(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := textfile.Decode(file)
	if err != nil {
		return err
	}
	return dump.CheckLists(text, b.kind, b.limit)
}
