package trace_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
	"github.com/allot/allot/resources"
)

const configure = `{"op":"configure","version":1}` + "\n"

func readAll(r io.Reader) (entries []trace.Entry, _ error) {
	reader, err := trace.NewReader(r)
	for err == nil {
		var entry trace.Entry
		if entry, err = reader.Next(); err == nil {
			entries = append(entries, entry)
		} else if errors.Is(err, io.EOF) {
			return entries, nil
		}
	}
	return entries, err
}

func zipped(text string) []byte {
	var buffer bytes.Buffer
	w := must(gzip.NewWriterLevel(&buffer, gzip.BestSpeed))
	must(io.WriteString(w, text))
	must(0, w.Close())
	return buffer.Bytes()
}

func lineOf(t *testing.T, err error) int {
	t.Helper()
	var onLine *trace.LineError
	require.ErrorAs(t, err, &onLine)
	return onLine.Line
}

func TestReaderGivesEventsAndExpectations(t *testing.T) {
	entries, err := readAll(strings.NewReader(configure + `
{"op":"allocate","offers":[{"label":"x","framework":"f","role":"r","agent":"a","resources":"cpus:2","placements":[{"request":"q","resources":"cpus:2"}]}],` +
		`"inverse_offers":[{"framework":"f","agent":"b"}],"consumed":{"r":"mem:1"}}
{"op":"decline","offers":["x"],"rescinded":["y"],"ended":["t1"],"recalled":["t2"]}`))
	require.NoError(t, err)
	cpus := resources.MustParse("cpus:2")
	assert.Empty(t, cmp.Diff([]trace.Entry{{
		Line: 3, Event: allocator.Allocate{},
		Offers: []trace.LabelledOffer{{
			Label: "x", Framework: "f", Role: "r", Agent: "a", Resources: cpus, Placements: []allocator.Placement{{Request: "q", Resources: cpus}},
		}},
		InverseOffers: []allocator.InverseOffer{{Framework: "f", Agent: "b"}},
		Consumed:      map[string]resources.Quantities{"r": resources.MustParseQuantities("mem:1")},
	}, {
		Line: 4, Event: allocator.Decline{Offers: []allocator.OfferID{0}, Refusal: allocator.NoFilter}, Labels: []string{"x"},
		Rescinded: []string{"y"}, Ended: []allocator.AllocationID{"t1"}, Recalled: []allocator.AllocationID{"t2"},
	}}, entries))
}

func TestWhatABareConfigureMeans(t *testing.T) {
	for _, line := range []string{`{"op":"configure"}`, `{"op":"configure","agent_order":"","min_offer":[],"domain":null}`} {
		reader, err := trace.NewReader(strings.NewReader(line))
		require.NoError(t, err)
		assert.Empty(t, cmp.Diff(allocator.Config{Minimum: resources.NoMinimum()}, reader.Config()))
	}
}

func TestOtherSpellingsOfATraceReadTheSame(t *testing.T) {
	text := string(must(os.ReadFile("testdata/version1.jsonl")))
	want := must(readAll(strings.NewReader(text)))
	for name, other := range map[string]string{
		"byte-order mark":  "\ufeff" + text,
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"no final newline": strings.TrimSpace(text),
		"final blanks":     text + "\n \t\r\n\n",
		"spaces":           strings.NewReplacer(`":`, "\" :\t", `,"`, ` , "`, `{"`, `{ "`, "\n", " \n ").Replace(text),
		"whole floats":     strings.NewReplacer(`"version":1`, `"version":1.0`, `"count":2`, `"count":2.00`).Replace(text),
		"escapes":          strings.ReplaceAll(text, `"op"`, `"\u006fp"`),
		"gzip":             string(zipped(text)),
		"joined gzips":     string(zipped(text[:500])) + string(zipped(text[500:])),
	} {
		got, err := readAll(iotest.OneByteReader(strings.NewReader(other)))
		require.NoError(t, err, name)
		assert.Empty(t, cmp.Diff(want, got), name)
	}
}

var badLines = map[string]string{
	`{"op":"alocate"}`:   `unknown op "alocate"`,
	`{"op":"configure"}`: `only the first line`,
	`{}`:                 `field "op" is missing`,
	`{"op":7}`:           `field "op": want a string, got 7`,
	`[]`:                 `want an object, got []`,
	`{"op":"pause"`:      `broken JSON at column 13`,
	`{"op":"pause"} x`:   `broken JSON at column 16`,
	"{\"op\":\"remove_agent\",\"agent\":\"\xff\"}":                           `not UTF-8`,
	`{"op":"remove_agent","agent":"\ud800"}`:                                 `half of a character`,
	`{"op":"advance","secs":1}`:                                              `invalid advance: unknown field "secs"`,
	`{"op":"advance","Seconds":1}`:                                           `unknown field "Seconds"`,
	`{"op":"advance","agent":null}`:                                          `unknown field "agent"`,
	`{"op":"advance","seconds":1,"seconds":2}`:                               `field "seconds" is given twice`,
	`{"op":"advance","seconds":"1"}`:                                         `field "seconds": want a number, got "1"`,
	`{"op":"advance","offers":[]}`:                                           `unknown field "offers"`,
	`{"op":"update_agent","allocations":[]}`:                                 `unknown field "allocations"`,
	`{"op":"add_agent","allocations":[{},{"rol":"r"}]}`:                      `field "allocations": item 2: unknown field "rol"`,
	`{"op":"add_agent","resources":"cpus:1,5"}`:                              `field "resources"`,
	`{"op":"add_agent","domain":{"region":"r","zon":"z"}}`:                   `zon`,
	`{"op":"add_framework","roles":"web"}`:                                   `want a list, got "web"`,
	`{"op":"add_framework","capabilities":["GPU"]}`:                          `unknown capability "GPU"`,
	`{"op":"add_framework","min_offer":{"a":[],"a":[]}}`:                     `"a" is given twice`,
	`{"op":"add_framework","min_offer":[]}`:                                  `want an object`,
	`{"op":"add_framework","on_request":1}`:                                  `want true or false`,
	`{"op":"request","constraints":[[{"on":"zone","test":"exists","x":1}]]}`: `"x"`,
	`{"op":"request","count":1.5}`:                                           `want a whole number`,
	`{"op":"accept","operations":[{"type":"lunch"}]}`:                        `unknown type "lunch"`,
	`{"op":"apply","operation":{"type":"reserve","by":1}}`:                   `unknown field "by"`,
	`{"op":"apply","operation":{"type":"grow","by":"1G"}}`:                   `want a number`,
	`{"op":"set_maintenance","window":{"start":1}}`:                          `unknown field "start"`,
	`{"op":"allocate","offers":[{"id":1}]}`:                                  `unknown field "id"`,
}

func TestBadLinesAreNamed(t *testing.T) {
	for line, want := range badLines {
		reader := must(trace.NewReader(strings.NewReader(configure + "\n" + line + "\n" + `{"op":"pause"}`)))
		_, err := reader.Next()
		assert.ErrorIs(t, err, trace.ErrInvalid, line)
		assert.ErrorContains(t, err, want, line)
		assert.Equal(t, 3, lineOf(t, err))
		_, again := reader.Next()
		assert.Equal(t, err, again)
	}
}

func TestBadStarts(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "it is empty",
		"\n \n":                       "it is empty",
		"\xff\xfe{\x00":               "UTF-16",
		"[\n" + configure + "]":       "one whole JSON object on each line",
		"{\n\"op\": \"configure\"\n}": "one whole JSON object on each line",
		`{"op":"configure"}` + "\r" + `{"op":"pause"}`: "lines end with LF or CRLF",
		"\x1f\x8b":                               "cut short or damaged",
		`{"op":"allocate"}`:                      `starts with op "configure", not "allocate"`,
		`{"op":"configure","version":-1}`:        `field "version"`,
		`{"op":"configure","agent_order":"ids"}`: `"ids"`,
		`{"op":"configure","agent_order":1}`:     `want a string`,
		`{"op":"configure","max_grants":""}`:     `unknown field "max_grants"`,
		`{"op":"configure","min_offer":["cpus:1"],"default_min_offer":true}`: "contradict",
	} {
		_, err := trace.NewReader(strings.NewReader(text))
		assert.ErrorIs(t, err, trace.ErrInvalid, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestANewerVersionIsToldBeforeItsUnknownFields(t *testing.T) {
	_, err := trace.NewReader(strings.NewReader(`{"novel":1,"seed":"text now","op":"configure","version":2}`))
	assert.ErrorIs(t, err, trace.ErrVersion)
	assert.ErrorContains(t, err, "is of version 2, and this release reads up to 1")
}

func TestADamagedGzipNeverPassesForAWholeOne(t *testing.T) {
	whole := zipped(configure + strings.Repeat(`{"op":"pause"}`+"\n", 20))
	for length := range whole {
		_, err := readAll(bytes.NewReader(whole[:length]))
		assert.ErrorIs(t, err, trace.ErrInvalid, "cut to %d bytes", length)
	}
	whole[len(whole)-6]++
	_, err := readAll(bytes.NewReader(whole))
	assert.ErrorIs(t, err, gzip.ErrChecksum)
}

func TestAFailingSourceIsNotABadTrace(t *testing.T) {
	for _, before := range []string{"", configure} {
		_, err := readAll(io.MultiReader(strings.NewReader(before), iotest.ErrReader(os.ErrClosed)))
		assert.ErrorIs(t, err, os.ErrClosed)
		assert.NotErrorIs(t, err, trace.ErrInvalid)
	}
}

// endless repeats its bytes for ever.
type endless struct {
	bytes []byte
	at    int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.bytes[e.at:])
	e.at = (e.at + n) % len(e.bytes)
	return n, nil
}

func TestAGzipThatExpandsWithoutEndIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads hundreds of megabytes")
	}
	for want, piece := range map[string]string{
		"a line may have 64 MiB": "x",
		"64 MiB of blank lines":  strings.Repeat(" ", 62) + "\r\n",
		"expands over 250 times": `{"op":"pause"}` + strings.Repeat(" ", 1<<16) + "\n",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := readAll(io.MultiReader(bytes.NewReader(zipped(configure)), &endless{bytes: zipped(strings.Repeat(piece, 1<<20/len(piece)))}))
			assert.ErrorIs(t, err, trace.ErrTooLarge)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestLimitsOfALine(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads hundreds of megabytes")
	}
	const pause = `{"op":"pause"}`
	longest := pause + strings.Repeat(" ", 64<<20-len(pause))
	_, err := readAll(strings.NewReader(configure + longest + "\r\n"))
	assert.NoError(t, err)
	for _, line := range []string{
		longest + " ",
		`{"op":"add_agent","allocations":[{}` + strings.Repeat(",{}", 2_000_000) + `]}`,
		`{"op":"remove_agent","agent":"` + strings.Repeat("a", 1025) + `"}`,
	} {
		_, err := readAll(strings.NewReader(configure + line))
		assert.ErrorIs(t, err, trace.ErrTooLarge)
	}
}

// FuzzTrace checks that whatever reads as an event is written back as that event, and that no trace breaks a replay.
func FuzzTrace(f *testing.F) {
	whole := string(must(os.ReadFile("testdata/version1.jsonl")))
	f.Add([]byte(whole))
	f.Add(zipped(small))
	for _, name := range must(filepath.Glob("testdata/version1-*.jsonl")) {
		f.Add(must(os.ReadFile(name)))
	}
	for line := range strings.Lines(whole) {
		f.Add([]byte(configure + line))
	}
	for line := range badLines {
		f.Add([]byte(small + line))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		entries, err := readAll(bytes.NewReader(text))
		if err != nil && !errors.Is(err, trace.ErrVersion) && !errors.Is(err, trace.ErrTooLarge) {
			require.ErrorIs(t, err, trace.ErrInvalid)
		}
		for _, entry := range entries {
			line, err := trace.MarshalEvent(entry.Event)
			if operate, is := entry.Event.(allocator.Operate); is && operate.Operation == nil {
				require.ErrorIs(t, err, trace.ErrInvalid)
				continue
			}
			require.NoError(t, err)
			require.Empty(t, cmp.Diff(entry.Event, must(trace.UnmarshalEvent(line)), cmpopts.EquateEmpty()))
		}
		if result, _ := trace.Replay(bytes.NewReader(text), trace.Options{Unchecked: true}); result.Allocator != nil {
			require.NoError(t, result.Allocator.CheckInvariants())
		}
	})
}
