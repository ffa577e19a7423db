package dump

import (
	"bufio"
	"bytes"
	"io"
)

// Decoding finds a list too long only when it reaches the limit, which takes as long as to read the largest list
// that is allowed. A file that can be read twice is therefore counted first, which is many times as quick.

// CheckLists returns an error if a text has a list with more than limit items that give a kind as their own.
// It passes over any other fault, which decoding will name.
func CheckLists(text io.Reader, kind string, limit int) error {
	lines := bufio.NewReaderSize(text, HeadSize)
	head, _ := lines.Peek(HeadSize)
	var list census
	switch {
	case isYAML(head):
		list = &yamlCensus{field: []byte("kind: " + kind)}
	case IsDocument(head):
		list = &jsonCensus{kind: kind}
	default:
		return nil
	}
	source := &withoutLogs{text: lines}
	for total := int64(0); source.err == nil && total <= MaxSize; total += int64(len(source.rest)) {
		source.readLine()
		if list.take(source.rest) > limit {
			return CheckCount(limit, limit, kind+"s")
		}
	}
	return nil
}

// census counts the items of one kind in each list.
type census interface {
	// take is given each line, a long one in pieces. It returns the most that any list has had so far.
	take(line []byte) int
}

// tallies is how many items the present list has had, and the most of any.
type tallies struct{ present, most int }

func (t *tallies) add() {
	t.present++
	t.most = max(t.most, t.present)
}

// yamlCensus knows a list as kubectl prints it, with its dashes at the start of the line.
type yamlCensus struct {
	tallies
	field   []byte
	inItems bool
}

func (c *yamlCensus) take(line []byte) int {
	line = bytes.TrimRight(line, "\r\n")
	switch {
	case len(line) == 0:
	case line[0] != ' ' && !bytes.HasPrefix(line, []byte("- ")):
		c.inItems, c.present = string(line) == "items:", 0
	case c.inItems && bytes.HasSuffix(line, c.field) && len(line) == len("- ")+len(c.field):
		c.add()
	}
	return c.most
}

// jsonCensus follows only strings and brackets.
type jsonCensus struct {
	tallies
	kind                string
	depth               int
	inString, isEscaped bool
	// text is the start of the present string. followsKind says that the one before it was "kind".
	text        []byte
	followsKind bool
}

// itemDepth is that of an item's fields, in {"items": [{"kind": …}]}.
const itemDepth = 3

func (c *jsonCensus) take(line []byte) int {
	for _, b := range line {
		switch {
		case c.inString:
			c.takeInString(b)
		case b == '"':
			c.inString, c.text = true, c.text[:0]
		case b == '{' || b == '[':
			c.depth++
		case b == '}' || b == ']':
			if c.depth--; c.depth < itemDepth-1 {
				c.present = 0
			}
		}
	}
	return c.most
}

func (c *jsonCensus) takeInString(b byte) {
	const longestKind = 16
	isEnd := b == '"' && !c.isEscaped
	c.isEscaped = b == '\\' && !c.isEscaped
	c.inString = !isEnd
	switch {
	case c.depth != itemDepth:
	case isEnd:
		if c.followsKind && string(c.text) == c.kind {
			c.add()
		}
		c.followsKind = string(c.text) == "kind"
	case len(c.text) < longestKind:
		c.text = append(c.text, b)
	}
}
