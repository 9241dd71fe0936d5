// Package textfile reads files as people really save them: with byte-order
// marks, any line endings and loosely typed fields. What it cannot read without
// guessing, it refuses with an Input fault that holds the line and the fix.
package textfile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"guardsmith/internal/fault"
)

// Decoded text enters stored hashes, so this rule must not change.
var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode turns UTF-8, or UTF-16 with a byte-order mark, into UTF-8 with "\n" line
// endings and no mark. Other encodings cannot be told apart, so they are refused.
func Decode(b []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), b)
	if err != nil {
		return "", err
	}
	text := lineEndings.Replace(strings.TrimLeft(string(decoded), "\ufeff"))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fault.Inputf("not UTF-8 text on line %d", number).At("", number).
				WithFix("Save the file as UTF-8 text")
		}
	}
	return text, nil
}

// Locate names the file in an error of this package, which knows only the
// line. Any other error becomes an Input fault about the whole file.
func Locate(err error, file string) *fault.Error {
	classed, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return fault.Inputf("%w", err).At(file, 0)
	}
	located := *classed
	return located.At(file, classed.Line)
}
