package secrets

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"io"
	"iter"
	"net/url"
	"regexp"
	"strings"
)

const (
	// maxLayers is how many encodings may lie on top of each other.
	maxLayers = 4
	// maxInflated bounds what one compressed stream gives, and maxStreams the streams of one kind in one text.
	maxInflated = 4 << 20
	maxStreams  = 16
	// minRun is the length of the shortest value in the densest encoding.
	minRun = 11

	digits  = "0123456789"
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

	base32Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
)

// Readings yields data, and then whatever undoing the usual encodings makes of it. Most readings are
// nonsense, since any text is decoded at every offset. The caller stops when it has seen enough.
func Readings(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !yield(data) {
			return
		}
		layer := [][]byte{data}
		for range maxLayers {
			var next [][]byte
			for _, text := range layer {
				for reading := range undoOneLayer(text) {
					if !yield(reading) {
						return
					}
					next = append(next, reading)
				}
			}
			layer = next
		}
	}
}

func undoOneLayer(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		offer := func(reading []byte) bool { return len(reading) < minValue || yield(reading) }
		for _, format := range compressions {
			if !format.inflate(data, offer) {
				return
			}
		}
		for _, code := range codes {
			if !code.undo(data, offer) {
				return
			}
		}
		if plain := unescape(data); len(plain) < len(data) {
			offer(plain)
		}
	}
}

// escapeSequence matches the escapes of URLs and of JSON.
var escapeSequence = regexp.MustCompile(`%[[:xdigit:]]{2}|\\(?:u00[[:xdigit:]]{2}|[nr/"\\])`)

// unescape decodes each escape by itself, so that a stray % hides none of the others.
func unescape(data []byte) []byte {
	// UTF-16 puts a zero byte beside each ASCII character.
	if bytes.Count(data, []byte{0}) >= max(minValue, len(data)/8) {
		data = bytes.ReplaceAll(data, []byte{0}, nil)
	}
	if !isMostlyText(data) || !bytes.ContainsAny(data, `%\`) {
		return data
	}
	return escapeSequence.ReplaceAllFunc(data, func(escaped []byte) []byte {
		switch last := escaped[len(escaped)-1]; {
		case len(escaped) > 2:
			plain, _ := url.PathUnescape("%" + string(escaped[len(escaped)-2:])) // The pattern admits only hex digits.
			return []byte(plain)
		case last == 'n' || last == 'r':
			return []byte{'\n'}
		default:
			return []byte{last}
		}
	})
}

// isMostlyText tells text from the nonsense that decoding at a wrong offset gives, of which half is not ASCII.
func isMostlyText(data []byte) bool {
	high := 0
	for _, char := range data {
		high += int(char >> 7)
	}
	return high <= len(data)/4
}

// code is an encoding of bytes as characters.
type code struct {
	// alphabet maps each character to its usual form, a character that only separates to skip, and others to 0.
	alphabet [256]byte
	// group is how many characters give a whole number of bytes.
	group  int
	decode func(dst, src []byte) ([]byte, error)
}

const skip = 1

func newCode(from, to, separators string, group int, decode func(dst, src []byte) ([]byte, error)) *code {
	c := &code{group: group, decode: decode}
	for i := range len(from) {
		c.alphabet[from[i]] = to[i]
	}
	// Lines are wrapped, and host names have dots.
	for _, char := range []byte(separators + "\r\n.") {
		c.alphabet[char] = skip
	}
	return c
}

var codes = []*code{
	newCode(letters+digits+"+/-_", letters+digits+"+/+/", "", 4, base64.RawStdEncoding.AppendDecode),
	newCode(digits+"abcdefABCDEF", digits+"abcdefabcdef", ` :\x`, 2, hex.AppendDecode),
	// Base32 comes in one case or the other. Taking both at once would decode all base64 eight times more.
	newCode(base32Digits, base32Digits, "", 8, base32.StdEncoding.AppendDecode),
	newCode(strings.ToLower(base32Digits), base32Digits, "", 8, base32.StdEncoding.AppendDecode),
}

// undo decodes the data's long runs of the alphabet, at each offset at which an encoded text could begin.
func (c *code) undo(data []byte, offer func([]byte) bool) bool {
	var runs []byte
	start := 0
	endRun := func() {
		if len(runs)-start < minRun {
			runs = runs[:start]
		}
		start = len(runs)
	}
	for _, char := range data {
		switch usual := c.alphabet[char]; usual {
		case 0:
			endRun()
		case skip:
		default:
			runs = append(runs, usual)
		}
	}
	endRun()
	if len(runs) == 0 {
		return true
	}
	// The filler completes the last group, whatever the offset.
	runs = append(runs, strings.Repeat("A", c.group)...)
	for offset := range c.group {
		text := runs[offset:]
		plain, _ := c.decode(nil, text[:len(text)-len(text)%c.group]) // It holds only whole groups of the alphabet.
		if !offer(plain) {
			return false
		}
	}
	return true
}

// compression is a compressed format, with the bytes that start it.
type compression struct {
	magic string
	open  func(data []byte) (io.Reader, error)
}

var compressions = []compression{
	{"\x1f\x8b\x08", func(data []byte) (io.Reader, error) { return gzip.NewReader(bytes.NewReader(data)) }},
	{"PK\x03\x04", openZipEntry},
	{"BZh", func(data []byte) (io.Reader, error) { return bzip2.NewReader(bytes.NewReader(data)), nil }},
	{"\x78\x9c", openZlib}, {"\x78\xda", openZlib}, {"\x78\x01", openZlib},
}

func openZlib(data []byte) (io.Reader, error) { return zlib.NewReader(bytes.NewReader(data)) }

// openZipEntry reads from a local header. archive/zip needs the archive's end, which may not have been sent yet.
func openZipEntry(data []byte) (io.Reader, error) {
	const headerSize = 30
	if len(data) < headerSize {
		return nil, io.ErrUnexpectedEOF
	}
	start := headerSize + int(binary.LittleEndian.Uint16(data[26:])) + int(binary.LittleEndian.Uint16(data[28:]))
	return flate.NewReader(bytes.NewReader(data[min(start, len(data)):])), nil
}

func (c compression) inflate(data []byte, offer func([]byte) bool) bool {
	for range maxStreams {
		at := bytes.Index(data, []byte(c.magic))
		if at < 0 {
			break
		}
		if stream, err := c.open(data[at:]); err == nil {
			plain, _ := io.ReadAll(io.LimitReader(stream, maxInflated)) // A stream that breaks off counts as far as it goes.
			if !offer(plain) {
				return false
			}
		}
		data = data[at+len(c.magic):]
	}
	return true
}
