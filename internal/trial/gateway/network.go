package gateway

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/escape"
	"guardsmith/internal/record"
)

// A flood must neither fill the worker's memory nor hide a later request to another host. So once a host has
// used up its details, its further attempts are only counted. New hosts are still named, up to maxNamed.
const (
	maxRecordedBody   = 16 << 10
	maxRecordedLine   = 4 << 10
	maxDetailsPerHost = 50
	maxDetails        = 500
	maxNamed          = 1500
)

// class is a sort of attempt with limits of its own, so that a flood of one sort cannot push out another.
type class int

const (
	plainAttempts class = iota
	lookups
	pairedSecrets
	recognisedSecrets
	classCount
)

func classOf(attempt record.NetworkAttempt) class {
	switch {
	case len(attempt.Secrets) > 0 && attempt.Secrets[0].Paired:
		return pairedSecrets
	case len(attempt.Secrets) > 0:
		return recognisedSecrets
	case attempt.Method == record.MethodLookup:
		return lookups
	}
	return plainAttempts
}

// share is what one class has used of its limits.
type share struct {
	details, named int
	detailsByHost  map[string]int
}

// networkLog records network attempts. Repeats collapse to a count.
type networkLog struct {
	mu       sync.Mutex
	attempts []record.NetworkAttempt
	index    map[digest]int
	shares   [classCount]share
}

// add records an attempt. host is what it shares its limits with, and is listed under past them.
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
	if l.countAgain(attempt) {
		return
	}
	used := &l.shares[classOf(attempt)]
	if used.detailsByHost[host] < maxDetailsPerHost && used.details < maxDetails {
		if used.detailsByHost == nil {
			used.detailsByHost = map[string]int{}
		}
		used.detailsByHost[host]++
		used.details++
		l.list(attempt)
		return
	}
	// Each secret is counted by itself, so that their combinations cannot multiply the entries.
	many := record.NetworkAttempt{
		Method: record.MethodMany, URL: host, Allowed: attempt.Allowed, Unread: attempt.Unread,
		Note: "further requests, too many to list",
	}
	if len(attempt.Secrets) == 0 {
		l.countAmongMany(many, used)
	}
	for _, secret := range attempt.Secrets {
		many.Secrets = []record.SentSecret{{Path: secret.Path, Paired: secret.Paired}}
		l.countAmongMany(many, used)
	}
}

func (l *networkLog) countAmongMany(many record.NetworkAttempt, used *share) {
	if l.countAgain(many) {
		return
	}
	if used.named >= maxNamed {
		many.URL = "*"
		if l.countAgain(many) {
			return
		}
	}
	used.named++
	l.list(many)
}

func identify(attempt record.NetworkAttempt) digest { return digestOf(fmt.Sprintf("%#v", attempt)) }

func (l *networkLog) list(attempt record.NetworkAttempt) {
	if l.index == nil {
		l.index = map[digest]int{}
	}
	l.index[identify(attempt)] = len(l.attempts)
	attempt.Count = 1
	l.attempts = append(l.attempts, attempt)
}

func (l *networkLog) countAgain(attempt record.NetworkAttempt) bool {
	i, listed := l.index[identify(attempt)]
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
