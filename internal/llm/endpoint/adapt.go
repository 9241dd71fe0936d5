package endpoint

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"guardsmith/config"
)

// changes are the workarounds that apply to a request.
type changes struct {
	workarounds []*workaround
	// outputLimit is the most that is sent as max_tokens, or 0.
	outputLimit int
}

func (c changes) plus(more changes) changes {
	sum := changes{slices.Clone(c.workarounds), cmp.Or(more.outputLimit, c.outputLimit)}
	for _, w := range more.workarounds {
		if !slices.Contains(sum.workarounds, w) {
			sum.workarounds = append(sum.workarounds, w)
		}
	}
	return sum
}

// caller is a role with its model and settings. What one caller needs says nothing of another.
type caller struct {
	role, model string
	settings    config.Role
}

// history is what the client has learnt from a caller's successful requests.
type history struct {
	changes
	answered, countsTokens bool
}

// histories keeps a history for each caller. The zero value is ready, and safe for concurrent use.
type histories struct {
	mu       sync.Mutex
	byCaller map[caller]history
}

func (h *histories) of(who caller) history {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byCaller[who]
}

func (h *histories) add(who caller, needed changes, counted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byCaller == nil {
		h.byCaller = map[caller]history{}
	}
	before := h.byCaller[who]
	h.byCaller[who] = history{changes: before.plus(needed), answered: true, countsTokens: before.countsTokens || counted}
}

func (c *Client) callerOf(call Call) caller { return caller{call.Role, call.Request.Model, c.role} }

// anyRole returns a caller that stands for every role with the call's model and settings. Such roles all send the
// same plain control.
func (c *Client) anyRole(call Call) caller {
	return caller{model: call.Request.Model, settings: c.role}
}

// knownChanges returns what the caller is known to need, on this worker or in this session.
func (s *sender) knownChanges() changes {
	who := s.callerOf(s.call)
	return s.onWorker.of(who).plus(s.inSession.of(who).changes)
}

// remember is called after a success. Other sessions learn only of the parameters that the start of a
// conversation needed, so that nothing that happens in one trial can change another.
func (s *sender) remember(adapted, counted bool) {
	if s.call.Suspect {
		return
	}
	var shared, needed changes
	if adapted {
		needed = s.changes
	}
	if s.contextIsTight {
		needed.outputLimit = 0
	}
	if adapted && opensConversation(s.call.Body) {
		shared = needed.plus(changes{})
		shared.workarounds = slices.DeleteFunc(shared.workarounds, func(w *workaround) bool {
			return !slices.Contains(formWorkarounds, w)
		})
	}
	s.inSession.add(s.callerOf(s.call), needed, counted)
	s.onWorker.add(s.callerOf(s.call), shared, counted)
	s.onWorker.add(s.anyRole(s.call), changes{}, counted)
}

// wouldChange reports whether more changes would alter the request. A change has no effect on a field that the
// request lacks, or that the user has set.
func (s *sender) wouldChange(more changes) bool {
	before, _ := s.encode(s.call, s.changes) // It has been encoded before.
	after, err := s.encode(s.call, s.changes.plus(more))
	return err == nil && !slices.Equal(before.notes, after.notes) && !bytes.Equal(before.body, after.body)
}

// adoptNamed adopts the first of some workarounds that a server's message asks for, and reports whether there was one.
func (s *sender) adoptNamed(workarounds []*workaround, message string) bool {
	for _, w := range workarounds {
		more := changes{workarounds: []*workaround{w}}
		if w.namedBy != nil && w.namedBy.MatchString(message) && s.wouldChange(more) {
			s.changes = s.changes.plus(more)
			return true
		}
	}
	return false
}

var (
	outputLimitText = anyOf(`max_(new_|completion_|output_)?tokens`, `maxOutputTokens`,
		`(in|for) the (completion|output)`, `output tokens`)
	numberText = regexp.MustCompile(`\b\d{4,7}\b`)
)

const (
	// commonOutputLimit is one that nearly every model accepts.
	commonOutputLimit = 8192
	lowestOutputLimit = 1024
)

var usualOutputLimits = []int{32768, 16384, commonOutputLimit, 4096}

// adoptLowerLimit lowers max_tokens if a rejection asks for that, and reports whether it did.
func (s *sender) adoptLowerLimit(rejected *Rejected) bool {
	more := changes{outputLimit: lowerLimit(s.sent.maxTokens, rejected)}
	if more.outputLimit < lowestOutputLimit || !s.wouldChange(more) {
		return false
	}
	s.changes = s.changes.plus(more)
	s.contextIsTight = s.contextIsTight || rejected.TooLong
	return true
}

// lowerLimit returns the max_tokens to try after sent was rejected, or 0.
func lowerLimit(sent int, rejected *Rejected) int {
	if !outputLimitText.MatchString(rejected.Message) {
		if rejected.TooLong && sent > 2*commonOutputLimit {
			return commonOutputLimit
		}
		return 0
	}
	stated := 0
	for _, digits := range numberText.FindAllString(rejected.Message, -1) {
		n, _ := strconv.Atoi(digits)
		// Limits are round numbers, unlike the error codes beside them.
		if n < sent && (n%1000 == 0 || n%1024 == 0) {
			stated = max(stated, n)
		}
	}
	if stated == 0 || rejected.TooLong {
		return sent / 2
	}
	return stated
}

// planGuesses lists the changes to try one at a time, for a failure that the server did not explain.
func (s *sender) planGuesses(workarounds []*workaround, outputLimits ...int) {
	var candidates []changes
	for _, w := range workarounds {
		candidates = append(candidates, changes{workarounds: []*workaround{w}})
	}
	for _, limit := range outputLimits {
		if s.changes.outputLimit == 0 || limit < s.changes.outputLimit {
			candidates = append(candidates, changes{outputLimit: limit})
		}
	}
	for _, more := range candidates {
		if s.wouldChange(more) {
			s.guesses = append(s.guesses, s.changes.plus(more))
		}
	}
}

// nextGuess puts the next planned guess in place of the last, and reports whether there was one.
func (s *sender) nextGuess() bool {
	if len(s.guesses) == 0 {
		return false
	}
	s.changes, s.guesses = s.guesses[0], s.guesses[1:]
	return true
}
