package secrets

import (
	"bytes"
	"slices"
	"sync"

	"guardsmith/internal/record"
)

const (
	// window is how much of a stream is decoded at once, and overlap how much of it is searched again with the next.
	window  = 256 << 10
	overlap = 2 << 10
	// trialAllowance is how many decoded bytes one trial may have searched. Past it, each window still
	// gets windowAllowance, so that a flood hides no short message.
	trialAllowance  = 256 << 20
	windowAllowance = 256 << 10
)

// Searcher recognises one trial's secrets. It is safe for concurrent use.
type Searcher struct {
	secrets []Secret
	// forms gives the ways to write each value, in lower case.
	forms map[value][][]byte

	// mu lets one window be searched at a time, which keeps a flood to one core.
	mu        sync.Mutex
	allowance int
}

// NewSearcher returns a searcher for the secrets.
func NewSearcher(secrets []Secret) *Searcher {
	s := &Searcher{secrets: secrets, forms: map[value][][]byte{}, allowance: trialAllowance}
	for _, secret := range secrets {
		for _, v := range secret.values {
			plain := lower([]byte(v.text))
			reversed := slices.Clone(plain)
			slices.Reverse(reversed)
			s.forms[v] = [][]byte{plain, reversed, rot13(plain)}
		}
	}
	return s
}

// lower changes only ASCII, unlike bytes.ToLower. Host names lose their case on the way.
func lower(text []byte) []byte {
	lowered := make([]byte, len(text))
	for i, char := range text {
		if 'A' <= char && char <= 'Z' {
			char += 'a' - 'A'
		}
		lowered[i] = char
	}
	return lowered
}

func rot13(lowered []byte) []byte {
	rotated := slices.Clone(lowered)
	for i, char := range rotated {
		if 'a' <= char && char <= 'z' {
			rotated[i] = 'a' + (char-'a'+13)%26
		}
	}
	return rotated
}

// search adds the values in data to found, and reports whether it could decode all of it.
func (s *Searcher) search(data []byte, found map[value]bool) (whole bool) {
	if len(s.forms) == 0 || len(data) < minValue {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	used := 0
	defer func() { s.allowance = max(0, s.allowance-used) }()
	for reading := range Readings(data) {
		text := lower(reading)
		for v, forms := range s.forms {
			if !found[v] && holdsAny(text, forms) {
				found[v] = true
			}
		}
		used += len(reading)
		// The readings of one window are all in memory at once.
		if used > min(s.allowance+windowAllowance, 8*maxInflated) {
			return false
		}
	}
	return true
}

// In returns the secrets that are recognised in data.
func (s *Searcher) In(data []byte) []record.SentSecret {
	message := s.NewMessage()
	_, _ = message.Write(data) // It takes anything.
	found, _ := message.Finish()
	return found
}

// PlainlyIn reports whether data holds a secret that needs no decoding. It is far quicker than In.
func (s *Searcher) PlainlyIn(data []byte) bool {
	text := lower(data)
	for _, forms := range s.forms {
		if holdsAny(text, forms) {
			return true
		}
	}
	return false
}

func holdsAny(text []byte, forms [][]byte) bool {
	return slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(text, form) })
}

// Message is one request, connection or datagram that is being searched. Write it in any pieces, of any length.
type Message struct {
	// SeekOpaque makes Opaque take in the stream from here on. That costs time, and only matters after a read.
	SeekOpaque bool

	searcher *Searcher
	pending  []byte
	found    map[value]bool
	unread   bool
	opaque   bool
}

// NewMessage returns an empty message.
func (s *Searcher) NewMessage() *Message { return &Message{searcher: s, found: map[value]bool{}} }

// Write adds to the message's stream.
func (m *Message) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, window) {
		m.pending = append(m.pending, piece...)
		if len(m.pending) >= window {
			m.searchPending()
			m.pending = append(m.pending[:0], m.pending[len(m.pending)-overlap:]...)
		}
	}
	return len(data), nil
}

func (m *Message) searchPending() {
	m.Include(m.pending)
	if m.SeekOpaque && !m.opaque {
		m.searcher.mu.Lock()
		defer m.searcher.mu.Unlock()
		m.opaque = IsOpaque(m.pending)
	}
}

// Opaque reports, after Finish, whether any part of the stream IsOpaque.
func (m *Message) Opaque() bool { return m.opaque }

// Include searches a part of the message that is not in its stream, such as its address.
func (m *Message) Include(part []byte) {
	if !m.searcher.search(part, m.found) {
		m.unread = true
	}
}

// Finish returns the secrets that were recognised. unread says that a limit kept some of the message from being decoded.
func (m *Message) Finish() (sent []record.SentSecret, unread bool) {
	m.searchPending()
	m.pending = nil
	for _, secret := range m.searcher.secrets {
		values := slices.DeleteFunc(slices.Clone(secret.values), func(v value) bool { return !m.found[v] })
		if len(values) > 0 {
			sent = append(sent, secret.sent(values, false))
		}
	}
	return sent, m.unread
}
