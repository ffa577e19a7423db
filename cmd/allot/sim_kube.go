package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/textfile"
	"github.com/allot/allot/kube"
)

func (l *simLoader) readNodes() error {
	var reader kube.NodeReader
	source := kubeSource{
		flag: "-nodes", paths: l.flags.nodes, files: nodeFiles, read: reader.Read, readTable: l.readNodeTable,
	}
	if err := source.readAll(); err != nil || source.isTable {
		return err
	}
	nodes, warnings := reader.Nodes()
	if len(nodes) == 0 {
		return named(source.name(), errors.New("it lists no nodes"))
	}
	l.warn(warnings...)
	l.scenario = l.scenario.WithNodes(nodes)
	if len(l.scenario.Agents) == 0 {
		example := input.Quote(nodes[0].Agent.Hostname)
		err := fmt.Errorf("none of its nodes, such as %s, has any allocatable resources or capacity", example)
		return named(source.name(), err)
	}
	l.unheededTaints = slices.ContainsFunc(nodes, func(n kube.Node) bool { return n.Tainted })
	return nil
}

func (l *simLoader) readPods() error {
	var reader kube.PodReader
	source := kubeSource{
		flag: "-pods", paths: l.flags.pods, files: podFiles, read: reader.Read, readTable: l.readPodTable,
	}
	if err := source.readAll(); err != nil || source.isTable {
		return err
	}
	pods, warnings := reader.Pods()
	if len(pods) == 0 {
		return named(source.name(), errors.New("it lists no pods; kubectl needs -A to list those of all namespaces"))
	}
	l.warn(warnings...)
	l.unheededTaints = false
	if l.flags.bound {
		l.scenario = l.scenario.WithBoundPods(pods)
	} else {
		l.scenario = l.scenario.WithPods(pods)
	}
	return nil
}

// kubeSource is what follows -nodes or -pods: files and folders from Kubernetes, or else one table.
type kubeSource struct {
	flag      string
	paths     []string
	files     bundleFiles
	read      func(io.Reader) error
	readTable fileReader
	// isTable is known after readAll.
	isTable bool
}

func (s *kubeSource) name() string {
	if slices.Equal(s.paths, []string{"-"}) {
		return "standard input"
	}
	return printable(strings.Join(s.paths, ", "))
}

func (s *kubeSource) readAll() error {
	for _, path := range s.paths {
		if err := s.readPath(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *kubeSource) readPath(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		return s.files.readFolder(path, s.read)
	}
	if err := s.files.checkSize(path); err != nil {
		return named(printable(path), err)
	}
	return readSimFile(s.flag, path, s.readFile)
}

var kubectlListing = regexp.MustCompile(`^\s*(NAME  +(STATUS|READY)  |NAMESPACE  +NAME  )`)

func (s *kubeSource) readFile(file io.Reader, name string) error {
	text, head, err := peekText(file)
	switch {
	case err != nil:
		return named(name, err)
	case isBlank(head):
		return named(name, errors.New("it is empty"))
	case isTar(head):
		return named(name, errors.New("it is a tar archive; unpack it and give the folder"))
	case kubectlListing.Match(head):
		return named(name, errors.New("it is kubectl's plain listing; ask it for -o json"))
	case dump.IsDocument(head):
		return named(name, s.read(text))
	case len(s.paths) > 1:
		return usageErrorf("%s is given more than once, which needs kubectl's JSON or YAML, and %s is neither", s.flag, name)
	}
	s.isTable = true
	return s.readTable(text, name)
}

// peekText returns the text of a file, and its start.
func peekText(file io.Reader) (text io.Reader, head []byte, err error) {
	decoded, err := textfile.Decode(file)
	if err != nil {
		return nil, nil, err
	}
	buffered := bufio.NewReaderSize(decoded, dump.HeadSize)
	head, err = buffered.Peek(dump.HeadSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, head, err
}

func isBlank(head []byte) bool { return len(head) < dump.HeadSize && len(bytes.TrimSpace(head)) == 0 }

func isTar(head []byte) bool {
	const magicAt = 257
	isBinary := bytes.IndexByte(head, 0) >= 0
	return isBinary && len(head) > magicAt && bytes.HasPrefix(head[magicAt:], []byte("ustar"))
}
