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

// Rejected is a request that the endpoint will not accept however often it is sent.
type Rejected struct {
	Status        int
	Type, Message string
	// TooLong says that the conversation does not fit the model or the server.
	TooLong bool
	// Content says that the server objects to what the conversation holds, such as
	// a broken image or filtered text, and not to the form of the request.
	Content bool
	// Filtered says that the objection is a content filter's. Content is then true too.
	Filtered bool
}

func (r *Rejected) Error() string {
	return fmt.Sprintf("the endpoint rejected the request: HTTP %d: %s", r.Status, r.Message)
}

// failure is why one request gave no whole reply.
type failure struct {
	outcome Outcome
	// reported is the server's own error, if it gave one, without the credential.
	reported   *anthropic.Error
	cause      string
	fix        string
	retryAfter time.Duration
}

func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(alternatives, "|"))
}

// Servers disagree on statuses, so their words count too: a spent quota is a 400
// at Anthropic, a 402 at OpenRouter and a 429 behind OpenAI-style relays.
var (
	quotaSpentText = anyOf(`credit balance`, `insufficient[ _](\w+[ _])?(quota|balance|credits?|funds)`,
		`exceeded[ _](your )?current[ _](token )?quota`, `quota (is |has been )?exhausted`, `out of credits`,
		`reached your (\w+ )*(usage|spend\w*) limits?`, `spend(ing)?[ _](limit|cap)`, `billing[ _](error|hard)`,
		`budget[ _](has been )?exceeded`, `exceeded[ _]?budget`, `key limit exceeded`, `arrearage`, `余额不足`,
		`(weekly|monthly|daily) limit exhausted`, `usage limit reached`, `in arrears`, `budget limit exceeded`)
	shortLimitText = anyOf(`per[ _-]?(second|minute|min\b)`, `\b[RT]PM\b`, `(retry|try again) in \d`)
	// inFlightText is OpenRouter's 402 for too much spend in flight, which passes by itself.
	inFlightText = anyOf(`in[ _-]flight[ _]budget`)
	badKeyText   = anyOf(`(invalid|incorrect)[ _](x-)?api[ _-]?key`, `api[ _-]?key (is )?(not valid|invalid|expired)`,
		`authentication_error`, `organization has been disabled`)
	unknownModelText = anyOf(`model[ _](does )?not[ _](found|exist)`, `(unknown|invalid|unsupported|no such) model`,
		`model \S+ (was |is )?(not found|does not exist)`, `not a valid model`, `model identifier is invalid`)
	tooLongText = anyOf(`(prompt|input|request)( is)?[ _]too[ _](long|large)`, `context[ _](length|size|window|limit)`,
		`exceed\w*[ _](the )?(available )?context`, `exceed\w* (the )?(model|maximum) (number of )?(token|input)`,
		`prompt exceeds max length`, `more than max tokens allowed`, `token length too long`)
	badContentText = anyOf(`could not process (image|pdf)`, `image (exceeds|dimensions|does not match)`, `(invalid|unsupported) image`,
		`pdf (specified|pages)`, `(low|high) surrogate`, `not support (\w+ )?(image|vision|multi-?modal)`, `support image input`,
		`image(_url| input)s? (is|are) (not|only) supported`, `not a multi-?modal model`, `invalid_(base64_)?image`)
	filterText = anyOf(`(in|out)put new_sensitive`, `invalid_prompt`, `(cyber|bio)_policy`, `data_?inspection_?failed`, `content[ _](filter|policy|management|exists risk)`, `(inappropriate|sensitive) content`,
		`(input|prompt|content|request|message)s? ((was|is|were|has been) )?flagged`, `flagged (by|for|as) (\w+ )?(moderation|content)`)
	workspaceText  = anyOf(`anthropic-workspace-id`)
	overloadedText = anyOf(`concurren`, `parallel requests`, `overloaded`)
)

const (
	statusOverloaded   = 529
	statusClientClosed = 499
	maxMessageBytes    = 1000
)

// classify decides what an error that the server reported calls for.
func (c *Client) classify(reported *anthropic.Error, header http.Header) *failure {
	status, words := reported.Status, reported.Type+" "+reported.Message
	message := strings.Join(strings.Fields(c.credential.redact(reported.Message)), " ")
	message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
	if message == "" {
		message = http.StatusText(status)
	}
	f := &failure{
		outcome:    Blocked,
		reported:   &anthropic.Error{Status: status, Type: c.credential.redact(reported.Type), Message: message},
		cause:      fmt.Sprintf("HTTP %d: %s", status, message),
		retryAfter: retryAfter(header, time.Now()),
	}
	throttled := status == http.StatusTooManyRequests
	// Some servers word a limit for the minute just as they word a spent quota.
	brief := throttled && (shortLimitText.MatchString(words) || (f.retryAfter > 0 && f.retryAfter <= time.Minute))
	switch {
	case status < http.StatusBadRequest:
		f.cause = fmt.Sprintf("HTTP %d, a redirect, which the credential must not follow", status)
		f.fix = "set the endpoint's url to the address that serves the API itself"
	case inFlightText.MatchString(words):
		f.outcome = Overloaded
	case status == http.StatusPaymentRequired, status <= 500 && !brief && quotaSpentText.MatchString(words):
		f.cause = "the quota is spent: " + f.cause
		f.fix = "add credit or raise the limit"
	case throttled && !overloadedText.MatchString(words):
		f.outcome = RateLimited
	case throttled, status == statusOverloaded, status == http.StatusServiceUnavailable:
		f.outcome = Overloaded
	case status == http.StatusRequestEntityTooLarge, status <= 500 && (tooLongText.MatchString(words) ||
		filterText.MatchString(words) || badContentText.MatchString(words)):
		f.outcome = Invalid
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict,
		status == http.StatusTooEarly, status == statusClientClosed:
		f.outcome = ServerError
	case status == http.StatusUnauthorized, status == http.StatusForbidden, badKeyText.MatchString(words):
		f.cause = "the key was refused: " + f.cause
		f.fix = fmt.Sprintf("put a key that may use this model in %s, and restart each worker or `serve` that has the old one", c.credential.variable)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, unknownModelText.MatchString(words):
		f.cause = "the model or the URL is unknown: " + f.cause
		f.fix = "check the model's id. If it is right, " + c.apiFix()
	case workspaceText.MatchString(words):
		f.cause = "the key needs a workspace: " + f.cause
		f.fix = "add anthropic-workspace-id to the endpoint's headers, or use a key that is scoped to one workspace"
	default:
		f.outcome = Invalid
	}
	return f
}

func (c *Client) apiFix() string {
	return fmt.Sprintf("check that %s speaks the API %s, or change the endpoint's url or api; `guardsmith doctor` tries each API", c.url, c.api.name)
}

// unreachable describes a request that got no answer.
func (c *Client) unreachable(err error) *failure {
	f := &failure{outcome: Unreachable, cause: c.credential.redact(err.Error())}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		f.outcome, f.fix = Blocked, "check the endpoint's url, or name its certificate authority in SSL_CERT_FILE"
	}
	return f
}

func (f *failure) rejected() *Rejected {
	if f.reported == nil {
		return &Rejected{Status: http.StatusBadGateway, Type: "api_error", Message: f.cause}
	}
	words := f.reported.Type + " " + f.reported.Message
	return &Rejected{
		Status: f.reported.Status, Type: f.reported.Type, Message: f.reported.Message,
		TooLong:  f.reported.Status == http.StatusRequestEntityTooLarge || tooLongText.MatchString(words),
		Content:  badContentText.MatchString(words) || filterText.MatchString(words),
		Filtered: filterText.MatchString(words),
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
	if millis, msErr := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); msErr == nil {
		seconds, err = millis/1000, nil
	}
	if err != nil {
		date, err := http.ParseTime(value)
		if err != nil {
			return 0
		}
		// The date is on the server's clock, which may differ from ours.
		if sent, err := http.ParseTime(header.Get("Date")); err == nil {
			now = sent
		}
		seconds = date.Sub(now).Seconds()
	}
	if math.IsNaN(seconds) || seconds <= 0 {
		return 0
	}
	return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
}
