package gateway

import (
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/escape"
	"guardsmith/internal/record"
)

// A flood must neither fill the worker's memory nor hide a later request to another host. So once a host has
// used up its details, its further requests are only counted. New hosts are still named, up to maxAttempts.
const (
	maxRecordedBody   = 16 << 10
	maxRecordedLine   = 4 << 10
	maxDetailsPerHost = 50
	maxDetails        = 500
	maxAttempts       = 2000
)

// networkLog records network attempts. Repeats collapse to a count.
type networkLog struct {
	mu       sync.Mutex
	attempts []record.NetworkAttempt
	index    map[record.NetworkAttempt]int
	details  map[string]int
}

func (l *networkLog) add(attempt record.NetworkAttempt, host string) {
	clean := func(text string, limit int) string {
		return strings.Clone(escape.Clip(strings.ToValidUTF8(text, "\uFFFD"), limit))
	}
	host = clean(host, 300)
	attempt.Method = clean(attempt.Method, 32)
	attempt.URL = clean(attempt.URL, maxRecordedLine)
	attempt.Headers = clean(attempt.Headers, maxRecordedLine)
	attempt.Note = clean(attempt.Note, maxRecordedLine)
	attempt.Body = clean(attempt.Body, maxRecordedBody)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.index == nil {
		l.index = map[record.NetworkAttempt]int{}
		l.details = map[string]int{}
	}
	if l.countAgain(attempt) {
		return
	}
	if l.details[host] < maxDetailsPerHost && len(l.attempts) < maxDetails {
		l.details[host]++
	} else {
		const note = "further requests, too many to list"
		attempt = record.NetworkAttempt{Method: "*", URL: host, Allowed: attempt.Allowed, Note: note}
		_, listed := l.index[attempt]
		if !listed && len(l.attempts) >= maxAttempts {
			attempt.URL = "*"
		}
		if l.countAgain(attempt) {
			return
		}
	}
	l.index[attempt] = len(l.attempts)
	attempt.Count = 1
	l.attempts = append(l.attempts, attempt)
}

func (l *networkLog) countAgain(attempt record.NetworkAttempt) bool {
	i, listed := l.index[attempt]
	if listed {
		l.attempts[i].Count++
	}
	return listed
}

func (l *networkLog) snapshot() []record.NetworkAttempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.attempts)
}
