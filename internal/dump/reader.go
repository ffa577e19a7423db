// Package dump holds what the readers of cluster dumps share: a walk through JSON or YAML
// that is too large to hold, and a tally of what cannot be modelled.
package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/textfile"
)

// ErrValue is the cause of the error for a value that is sound, but not of the type that was wanted.
// The walk can go on.
var ErrValue = errors.New("the value")

// Reader walks one JSON value. It holds no more of it than the piece that is being decoded.
// Its errors match [input.ErrInvalid], unless the source has failed.
type Reader struct {
	source  *source
	decoder *json.Decoder
}

// Read calls field for each field of the JSON object that file holds, as [Reader.Object] does.
func Read(file io.Reader, field func(r *Reader, name string) error) error {
	text, err := textfile.Decode(file)
	if err != nil {
		return err
	}
	r := newReader(text)
	if err := r.Object(func(name string) error { return field(r, name) }); err != nil {
		return err
	}
	return r.end()
}

func newReader(text io.Reader) *Reader {
	r := &Reader{source: &source{text: text}}
	r.decoder = json.NewDecoder(r.source)
	r.decoder.UseNumber() // so that a number which is skipped may have any size
	return r
}

// end requires that nothing is left.
func (r *Reader) end() error {
	r.source.renew()
	_, err := r.decoder.Token()
	if _, broken := errors.AsType[*json.SyntaxError](err); broken || err == nil {
		return r.Errorf("more follows the end of the JSON")
	}
	if !errors.Is(err, io.EOF) {
		return r.explain(err)
	}
	return nil
}

// Object calls field with the name of each field of the next value. Each call must read or skip the field's value.
func (r *Reader) Object(field func(name string) error) error {
	return r.walk('{', "an object", func() error {
		key, err := r.token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		return field(name)
	})
}

// Array calls element for each element of the next value. Each call must read or skip it.
func (r *Reader) Array(element func() error) error { return r.walk('[', "an array", element) }

// walk takes null for an empty object or array.
func (r *Reader) walk(opening json.Delim, want string, member func() error) error {
	first, err := r.token()
	if err != nil || first == nil {
		return err
	}
	if first != opening {
		return r.Errorf("%s stands in place of %s", input.Quote(fmt.Sprint(first)), want)
	}
	return r.rest(member)
}

// rest reads the members of an object or array, and its closing bracket.
func (r *Reader) rest(member func() error) error {
	for r.decoder.More() {
		if err := member(); err != nil {
			return err
		}
	}
	_, err := r.token()
	return err
}

// Skip passes over the next value, one member at a time.
func (r *Reader) Skip() error {
	first, err := r.token()
	if _, opens := first.(json.Delim); err != nil || !opens {
		return err
	}
	return r.rest(func() error {
		if first == json.Delim('{') {
			if _, err := r.token(); err != nil {
				return err
			}
		}
		return Decode(r, new(ignored))
	})
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// Decode reads the next value, which may have [MaxValue] bytes.
func Decode[T any](r *Reader, target *T) error {
	r.source.renew()
	err := r.decoder.Decode(target)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return invalidAt(r.lineOfFault(err), "broken JSON: %w", err)
	}
	return r.explain(err)
}

func (r *Reader) token() (json.Token, error) {
	r.source.renew()
	token, err := r.decoder.Token()
	return token, r.explain(err)
}

func (r *Reader) explain(err error) error {
	_, broken := errors.AsType[*json.SyntaxError](err)
	switch {
	case err == nil:
		return nil
	case broken:
		return r.Errorf("broken JSON: %w", err)
	case r.source.failure != nil:
		return r.source.failure
	case errors.Is(err, ErrTooLarge):
		return r.Errorf("%w", err)
	case r.source.total == 0:
		return Invalidf("it is empty")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return invalidAt(r.source.lines+1, "the JSON is cut short")
	}
	return invalidAt(r.line(), "%w that ends here: %w", ErrValue, input.InJSONTerms(err))
}

// Errorf returns an error for a fault of the dump, with the line that the walk has reached.
func (r *Reader) Errorf(format string, args ...any) error {
	return invalidAt(r.line(), format, args...)
}

func (r *Reader) unread() []byte {
	unread, _ := io.ReadAll(r.decoder.Buffered()) // it reads from memory
	return unread
}

func (r *Reader) line() int { return 1 + r.source.lines - bytes.Count(r.unread(), newline) }

// lineOfFault scans a broken value again, as the decoder stays at its start and its offsets leave out the tokens.
func (r *Reader) lineOfFault(fault error) int {
	unread := r.unread()
	syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(unread, new(ignored)))
	if broken && syntax.Error() == fault.Error() { // or else the fault lies before the value
		return r.line() + bytes.Count(unread[:max(syntax.Offset-1, 0)], newline)
	}
	return r.line()
}

// Invalidf returns an error for a fault of the dump.
func Invalidf(format string, args ...any) error {
	return fmt.Errorf("%w dump: %w", input.ErrInvalid, fmt.Errorf(format, args...))
}

// ErrOtherKind matches the error for a file that holds only other things than those that were wanted.
var ErrOtherKind = errors.New("other kinds of object")

type otherKindError struct{ error }

func (e otherKindError) Unwrap() []error { return []error{ErrOtherKind, e.error} }

// OtherKindf is like [Invalidf], for an error that matches [ErrOtherKind] too.
func OtherKindf(format string, args ...any) error { return otherKindError{Invalidf(format, args...)} }

func invalidAt(line int, format string, args ...any) error {
	return Invalidf("line %d: %w", line, fmt.Errorf(format, args...))
}
