package endpoint

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
)

// ErrOutlasted is wrapped in the Passing fault of a call that has waited its
// whole MaxWait, so that the caller need not wait again.
var ErrOutlasted = errors.New("the fault outlasted the wait")

// Rejected is a request that fails while the endpoint serves others. Unless Form is set, the fault is
// this conversation's alone, and other work can go on.
type Rejected struct {
	Status        int
	Type, Message string
	// TooLong says that the conversation does not fit the model or the server.
	TooLong bool
	// Filtered says that a provider's policy stopped the conversation, which must not be sent again.
	Filtered bool
	// Form says that the request is refused even with harmless text in place of its conversation.
	// A caller with no other form to try returns Blocked.
	Form bool

	// cause and fix are what to tell the user if every request turns out to be refused.
	cause, fix string
}

func (r *Rejected) Error() string {
	return fmt.Sprintf("the endpoint rejected the request: HTTP %d: %s", r.Status, r.Message)
}

// failure is why one request gave no whole reply.
type failure struct {
	result Result
	// reported is the server's own error, if it gave one, without the credential.
	reported   *anthropic.Error
	cause      string
	fix        string
	retryAfter time.Duration
	// certain says that the endpoint or the account is at fault, whether or not a small control would pass.
	certain bool
	// quota says that the server speaks of a spent quota.
	quota bool
}

func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(alternatives, "|"))
}

// A server's words never decide whether a conversation or the endpoint is at fault. They decide only what a
// control cannot show: whether it is worth waiting, shortening the request or trying again.
var (
	quotaSpentText = anyOf(`credit balance`, `insufficient[ _](\w+[ _])?(quota|balance|credits?|funds)`,
		`current[ _](token )?quota`, `(quota|ly limit)( is| has been)? exhausted`, `out of credits`, `usage limit`,
		`spend(ing)?[ _](limit|cap)`, `billing[ _](error|hard)`, `budget.*exceeded`, `exceeded.budget`,
		`key limit`, `arrear`, `余额不足`)
	shortLimitText = anyOf(`per[ _-]?(second|minute|min\b)`, `\b[RT]PM\b`, `(retry|try again) in \d`, `in[ _-]flight`)
	overloadedText = anyOf(`concurren`, `parallel requests`, `overloaded`)
	tooLongText    = anyOf(`(prompt|input|request|length)( is)?[ _]too[ _](long|large)`,
		`context[ _](length|size|window|limit)`,
		`exceed\w*[ _](the )?(available |model |max\w* )?(number of )?(context|token|input|length)`,
		`more than max tokens`)
	filterText = anyOf(`\w_policy`, `policy[ _]violation`, `content[ _](filter|policy|management|exists risk)`,
		`invalid_prompt`, `[ _](flagged|sensitive|inappropriate)\b`, `inspection_?failed`)
)

const (
	statusOverloaded   = 529
	statusClientClosed = 499
	maxMessageBytes    = 1000
)

// classify says what an error that the server reported seems to be.
func (c *Client) classify(reported *anthropic.Error, header http.Header) *failure {
	status := reported.Status
	words := reported.Type + " " + reported.Message
	message := strings.Join(strings.Fields(c.credential.redact(reported.Message)), " ")
	message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
	if message == "" {
		message = http.StatusText(status)
	}
	f := &failure{
		result:     Blocked,
		reported:   &anthropic.Error{Status: status, Type: c.credential.redact(reported.Type), Message: message},
		cause:      fmt.Sprintf("HTTP %d: %s", status, message),
		retryAfter: retryAfter(header, time.Now()),
	}
	throttled := status == http.StatusTooManyRequests
	unpaid := status == http.StatusPaymentRequired
	// Some servers word a limit for the minute just as they word a spent quota.
	asksForShortWait := f.retryAfter > 0 && (unpaid || f.retryAfter <= time.Minute)
	brief := asksForShortWait || shortLimitText.MatchString(words)
	brieflyThrottled := throttled && brief
	quotaSpent := status <= http.StatusInternalServerError && !brieflyThrottled && quotaSpentText.MatchString(words)
	switch {
	case status < http.StatusBadRequest:
		f.cause = fmt.Sprintf("HTTP %d, a redirect, which the credential must not follow", status)
		f.fix = "set the endpoint's url to the address that serves the API itself"
	case unpaid && brief:
		f.result = Overloaded
	case throttled && strings.Contains(words, "Request too large"):
		f.result = Invalid // It exceeds the minute's whole limit, so no wait can help.
	case unpaid, quotaSpent:
		// What is left of a quota may still pay for a control.
		f.certain = unpaid || throttled
		f.cause = "the quota is spent: " + f.cause
		f.quota = true
		f.fix = "add credit or raise the limit"
	case throttled && !overloadedText.MatchString(words):
		f.result = RateLimited
	case throttled, status == statusOverloaded, status == http.StatusServiceUnavailable:
		f.result = Overloaded
	case status <= http.StatusInternalServerError && (tooLongText.MatchString(words) || filterText.MatchString(words)):
		f.result = Invalid
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict,
		status == http.StatusTooEarly, status == statusClientClosed:
		f.result = ServerError
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f.cause = "the key was refused: " + f.cause
		f.fix = fmt.Sprintf(
			"put a key that may use this model in %s, and restart each worker or `serve` that has the old one",
			c.credential.variable)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		f.cause = "the model or the URL is unknown: " + f.cause
		f.fix = "check the model's id. If it is right, " + c.apiFix()
	default:
		f.result = Invalid
	}
	return f
}

func (c *Client) apiFix() string {
	return fmt.Sprintf(
		"check that %s speaks the API %s, or change the endpoint's url or api; `guardsmith doctor` tries each API",
		c.url, c.api.name)
}

// unreachable describes a request that got no answer.
func (c *Client) unreachable(err error) *failure {
	f := &failure{result: Unreachable, cause: c.credential.redact(err.Error())}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted {
		f.result, f.certain = Blocked, true
		f.fix = "check the endpoint's url, or name its certificate authority in SSL_CERT_FILE"
	}
	return f
}

func (f *failure) rejected() *Rejected {
	if f.reported == nil {
		return &Rejected{Status: http.StatusBadGateway, Type: "api_error", Message: f.cause, cause: f.cause, fix: f.fix}
	}
	words := f.reported.Type + " " + f.reported.Message
	return &Rejected{
		Status: f.reported.Status, Type: f.reported.Type, Message: f.reported.Message,
		TooLong:  f.reported.Status == http.StatusRequestEntityTooLarge || tooLongText.MatchString(words),
		Filtered: filterText.MatchString(words), cause: f.cause, fix: f.fix,
	}
}

func (c *Client) blocked(f *failure) error {
	return fault.New(fault.Blocked, "%s: %s", c.name, f.cause).WithFix("%s", f.fix)
}

func (c *Client) outlasted(cause string, maxWait time.Duration) error {
	return fault.New(fault.Passing, "%s: %w of %s: %s", c.name, ErrOutlasted, maxWait, cause).
		WithFix("wait until the endpoint is back, or raise --max-wait")
}

// retryAfter reads how long the server asks to be left alone, or returns 0.
func retryAfter(header http.Header, now time.Time) time.Duration {
	const longest = 24 * time.Hour
	value := strings.TrimSpace(header.Get("Retry-After"))
	seconds, err := strconv.ParseFloat(value, 64)
	millis, msErr := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	if msErr == nil {
		seconds, err = millis/1000, nil
	}
	if err != nil {
		date, err := http.ParseTime(value)
		if err != nil {
			return 0
		}
		// The date is on the server's clock, which may differ from ours.
		sent, err := http.ParseTime(header.Get("Date"))
		if err == nil {
			now = sent
		}
		seconds = date.Sub(now).Seconds()
	}
	if math.IsNaN(seconds) || seconds <= 0 {
		return 0
	}
	return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
}
