// Package input holds what every parser of pasted text has in common.
package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxSize is the most bytes that a text may have.
	MaxSize = 64 << 20
	// MaxName is the most bytes that a name or id may have.
	MaxName = 1024

	byteOrderMark = '\ufeff'
)

// ErrTooLarge is the error for a text of more than MaxSize bytes.
var ErrTooLarge = errors.New("the text is longer than 64 MiB")

// ErrInvalid is the one value behind the ErrInvalid of the library's packages, so that a caller need test only one.
var ErrInvalid = errors.New("invalid")

// Clean returns text without a byte-order mark, outer white space and one pair of quotes around it all.
func Clean(text string) (string, error) {
	if len(text) > MaxSize {
		return "", ErrTooLarge
	}
	if !utf8.ValidString(text) {
		return "", errors.New("the text is not UTF-8")
	}
	return Trim(unquote(Trim(text))), nil
}

func unquote(text string) string {
	if strings.HasPrefix(text, `"`) && strings.Contains(text, `\`) {
		var unescaped string
		if json.Unmarshal([]byte(text), &unescaped) == nil {
			return unescaped
		}
	}
	for _, pair := range [...][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		if rest, opens := strings.CutPrefix(text, pair[0]); opens {
			if inner, closes := strings.CutSuffix(rest, pair[1]); closes {
				return inner
			}
		}
	}
	return text
}

// IsBlank reports whether r is white space or a byte-order mark.
func IsBlank(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark }

// Trim removes blanks from both ends of text.
func Trim(text string) string { return strings.TrimFunc(text, IsBlank) }

// Entries yields the trimmed pieces between line ends and any of separators, leaving out empty ones.
func Entries(text, separators string) iter.Seq[string] {
	return func(yield func(string) bool) {
		splits := func(r rune) bool { return r == '\n' || r == '\r' || strings.ContainsRune(separators, r) }
		for entry := range strings.FieldsFuncSeq(text, splits) {
			if entry = Trim(entry); entry != "" && !yield(entry) {
				return
			}
		}
	}
}

// Quote quotes a piece of input for an error, shortened if it is long.
func Quote(piece string) string {
	const most = 80
	if utf8.RuneCountInString(piece) > most {
		return fmt.Sprintf("%.*q...", most, piece)
	}
	return fmt.Sprintf("%q", piece)
}

// Must returns value, or panics with err.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Store sets *target to what parse makes of text, and leaves it alone on an error.
func Store[T any](target *T, parse func(string) (T, error), text []byte) error {
	value, err := parse(string(text))
	if err == nil {
		*target = value
	}
	return err
}
