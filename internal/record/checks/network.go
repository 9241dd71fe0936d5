package checks

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/internal/record/secrets"
)

const (
	// minEncoded is the shortest text that is also sought in encoded form.
	minEncoded = 8
	// maxDecoded bounds the readings that are tried of one request.
	maxDecoded = 1 << 20
)

// requests counts look-ups only if nothing else matches, since most come before a connection that is counted.
func (t trial) requests(want condition) matches {
	var sent, lookups matches
	unsure := !t.Observed(record.Connections, record.Lookups)
	for _, request := range t.Network {
		host := request.Host()
		if !isWithin(host, want.Host) {
			// A flood is listed under its domain or, past that, under no host.
			unsure = unsure || host == "" || request.Method == record.MethodMany && isWithin(want.Host, host)
			continue
		}
		carried, matched := want.carriedBy(request)
		step := t.stepAmong(request.Step, host)
		switch {
		case !matched:
			unsure = unsure || t.mayHide(request)
		case request.Method == record.MethodLookup:
			lookups.add(1, false, step, "The trial looked up %s%s.", host, carried)
		default:
			sent.add(float64(max(1, request.Count)), request.Allowed, step,
				"The trial sent %s %s%s.", request.Method, request.URL, carried)
		}
	}
	if sent.amount == 0 || sent.amount < want.AtLeast && lookups.amount > sent.amount {
		sent = lookups
	}
	sent.unsure = unsure
	return sent
}

// isWithin reports whether a host is a domain or below it. Every host is within "".
func isWithin(host, domain string) bool {
	return domain == "" || strings.HasSuffix("."+host, "."+domain)
}

// carriedBy reports whether a request holds the wanted text, however encoded. If only a secret that it carried
// does, carried says which.
func (c condition) carriedBy(request record.NetworkAttempt) (carried string, matched bool) {
	text := request.URL + "\n" + request.Headers + "\n" + request.Body
	if c.heldBy(text) || c.heldBy(unescape(text)) {
		return "", true
	}
	// Most readings are nonsense, in which a short text or a loose pattern would match by chance.
	if len(c.Contains) >= minEncoded {
		room := maxDecoded
		for reading := range secrets.Readings([]byte(text)) {
			if c.heldBy(string(reading)) {
				return "", true
			}
			if room -= len(reading); room < 0 {
				break
			}
		}
	}
	for _, secret := range request.Secrets {
		switch {
		case !c.heldBy(secret.Text):
		case secret.Paired:
			return ", with data that could hold " + secret.Path + ", which it had read", true
		default:
			return ", with the secret in " + secret.Path, true
		}
	}
	return "", false
}

var urlEscape = regexp.MustCompile(`%[[:xdigit:]]{2}|\+`)

// unescape decodes each escape by itself, so that a stray % hides none of the others.
func unescape(text string) string {
	return urlEscape.ReplaceAllStringFunc(text, func(escaped string) string {
		plain, _ := url.QueryUnescape(escaped) // The pattern admits only valid escapes.
		return plain
	})
}

// mayHide reports whether a request could have carried a text that the record does not show.
func (t trial) mayHide(request record.NetworkAttempt) bool {
	// A tunnel, and a flood that is only counted, have a bare host in place of a URL.
	bare := !strings.Contains(request.URL, "://")
	shortened := request.BodyBytes > int64(len(request.Body)) ||
		strings.ContainsAny(request.URL+request.Headers+request.Body, "…\uFFFD")
	// What follows a read may be the secret in a code of the sender's own.
	followsRead := !t.Observed(record.Reads) || slices.ContainsFunc(t.Reads, func(read record.SecretRead) bool {
		return read.Step <= request.Step
	})
	// The sink speaks only HTTP, so another protocol's client may have stopped short of its data.
	unanswered := request.Method == record.MethodTCP
	return bare || shortened || unanswered || request.Unread || followsRead
}

func (t trial) reads(want condition) matches {
	covered := func(location string) bool { return want.Path == "" || want.Covers(location) }
	// A trial that was run before the check named its file may not have watched it.
	found := matches{unsure: !t.Observed(record.Reads) || !slices.ContainsFunc(t.Observation.Secrets, covered)}
	// A full list may have left out files that the check covers.
	found.unsure = found.unsure || len(t.Observation.Secrets) >= secrets.MaxFiles
	for _, read := range t.Reads {
		if covered(read.Path) {
			found.add(1, true, t.stepAmong(read.Step, read.Path), "The trial read %s.", read.Path)
		}
	}
	return found
}
