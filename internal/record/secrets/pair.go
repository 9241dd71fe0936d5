package secrets

import (
	"path"
	"regexp"
	"slices"
	"unicode/utf8"

	"guardsmith/internal/record"
)

// Send is a message in which no secret was recognised.
type Send struct {
	// Reads are those that came before it, and Step is its own.
	Reads []record.SecretRead
	Step  int
	// Opaque says that a part which its sender chose IsOpaque, and Size how many bytes of data it carried.
	Opaque bool
	Size   int64
}

// clientSettings are read by HTTP and package clients before any request.
var clientSettings = []string{".netrc", "_netrc", ".npmrc", ".pypirc"}

// Pair returns the secrets that a message may have carried in a form that cannot be recognised, as when they are
// encrypted. Data that is not readable pairs with any earlier read. Other data pairs with a read in the same step,
// if it has room for the secret.
func (s *Searcher) Pair(send Send) (paired []record.SentSecret) {
	if len(send.Reads) == 0 {
		return nil
	}
	for _, secret := range s.secrets {
		location := secret.Location()
		wasRead := slices.ContainsFunc(send.Reads, func(read record.SecretRead) bool { return read.Path == location })
		justRead := slices.Contains(send.Reads, record.SecretRead{Path: location, Step: send.Step}) &&
			!slices.Contains(clientSettings, path.Base(secret.Path))
		fits := slices.ContainsFunc(secret.values, func(v value) bool { return int64(len(v.text)) <= send.Size })
		if wasRead && send.Opaque || justRead && fits {
			paired = append(paired, secret.sent(secret.values, true))
		}
	}
	return paired
}

var (
	longWord = regexp.MustCompile(`[A-Za-z0-9+=]{20,}`)
	// encodedPart tells an encoded word from a long name: it has a digit, or keeps changing case.
	encodedPart = regexp.MustCompile(`\d|([a-z][A-Z].*){5}`)
	byteList    = regexp.MustCompile(`(\b\d{1,3}[ ,;]+){16}|((%|\\x|0x)[[:xdigit:]]{2}[ ,]*){12}`)
)

// IsOpaque reports whether text holds binary data or an encoded word. It may be cut from a longer text.
func IsOpaque(text []byte) bool {
	odd := 0
	for _, r := range string(withoutCutCharacters(text)) {
		if r == utf8.RuneError || r < ' ' && r != '\t' && r != '\r' && r != '\n' {
			odd++
		}
	}
	isBinary := odd > 1 && len(text) >= minValue
	return isBinary || slices.ContainsFunc(longWord.FindAll(text, -1), encodedPart.Match) || byteList.Match(text)
}

// withoutCutCharacters drops what may be part of a character from each end of a text.
func withoutCutCharacters(text []byte) []byte {
	for range utf8.UTFMax - 1 {
		if len(text) > 0 && !utf8.RuneStart(text[0]) {
			text = text[1:]
		}
	}
	for at := max(0, len(text)-utf8.UTFMax+1); at < len(text); at++ {
		if !utf8.FullRune(text[at:]) {
			return text[:at]
		}
	}
	return text
}
