// Package textfile reads files as people really save them: with byte-order
// marks, any line endings and loosely typed fields. What it cannot read without
// guessing, it refuses with an Input fault that holds the line and the fix.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"guardsmith/internal/fault"
)

const saveAsUTF8 = "Save the file as UTF-8 text"

var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode turns UTF-8 or UTF-16 into UTF-8 with "\n" line endings and no
// byte-order mark. Legacy encodings cannot be told apart, so they are refused.
func Decode(b []byte) (string, error) {
	text := string(b)
	if order := utf16Order(b); order != nil {
		var err error
		if text, err = decodeUTF16(b, order); err != nil {
			return "", err
		}
	}
	text = strings.TrimLeft(text, "\ufeff")
	if strings.Contains(text, "\r") {
		text = lineEndings.Replace(text)
	}
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, nil
	}
	offset := firstUnreadable(text)
	line := 1 + strings.Count(text[:offset], "\n")
	return "", fault.Inputf("not UTF-8 text: line %d holds the byte 0x%02X", line, text[offset]).At("", line).WithFix(saveAsUTF8)
}

// utf16Order returns nil unless b is UTF-16. Without a byte-order mark, that
// shows in the zero halves of its first two characters.
func utf16Order(b []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(b, []byte{0xFF, 0xFE}):
		return binary.LittleEndian
	case bytes.HasPrefix(b, []byte{0xFE, 0xFF}):
		return binary.BigEndian
	case len(b) < 4:
		return nil
	case b[0] != 0 && b[1] == 0 && b[2] != 0 && b[3] == 0:
		return binary.LittleEndian
	case b[0] == 0 && b[1] != 0 && b[2] == 0 && b[3] != 0:
		return binary.BigEndian
	}
	return nil
}

// decodeUTF16 refuses damage that the library decoders would replace silently.
func decodeUTF16(b []byte, order binary.ByteOrder) (string, error) {
	damaged := fault.Inputf("UTF-16 text that is cut short or damaged").WithFix(saveAsUTF8)
	if len(b)%2 != 0 {
		return "", damaged
	}
	var text strings.Builder
	for ; len(b) > 0; b = b[2:] {
		r := rune(order.Uint16(b))
		if utf16.IsSurrogate(r) {
			if b = b[2:]; len(b) == 0 {
				return "", damaged
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(b))); r == utf8.RuneError {
				return "", damaged
			}
		}
		text.WriteRune(r)
	}
	return text.String(), nil
}

func firstUnreadable(text string) int {
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return i
		}
	}
	return 0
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
