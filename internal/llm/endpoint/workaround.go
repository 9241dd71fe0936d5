package endpoint

import (
	"regexp"
	"strconv"
	"strings"
)

// workarounds are changes that make a model accept a request that it has rejected.
// None undoes a role's setting, except that max_tokens falls to the model's limit.
// Once a changed request has succeeded, the client remembers them for that model.
type workarounds struct {
	// outputLimit is the most that the model accepts as max_tokens, or 0.
	outputLimit int
	// omitForcedTool leaves the choice of a tool to a model that cannot be forced.
	omitForcedTool bool
	// omitThinking serves models whose thinking cannot be switched off, or is not adaptive.
	omitThinking bool
	// foldSystem serves chat templates that take a system message only at the start.
	foldSystem bool
	// renameMaxTokens serves OpenAI's reasoning models on chat completions.
	renameMaxTokens bool
	// omitInclude serves models without encrypted reasoning, and omitStreamOptions
	// servers that do not know that field.
	omitInclude, omitStreamOptions bool
}

func (w workarounds) applyToTranslated(request object) {
	if limit, ok := request["max_tokens"]; ok && w.renameMaxTokens {
		request["max_completion_tokens"] = limit
		delete(request, "max_tokens")
	}
	if w.omitInclude {
		delete(request, "include")
	}
	if w.omitStreamOptions {
		delete(request, "stream_options")
	}
}

var (
	forcedToolText  = anyOf(`tool[ _]choice`, `forc\w+ (a )?tool`)
	lateSystemText  = anyOf(`system message must be at the beginning`)
	renamedText     = anyOf(`use '?max_completion_tokens`)
	includeText     = anyOf(`encrypted[ _]content.* not supported`, `(parameter|field|argument)\W+include\b`)
	outputLimitText = anyOf(`max_(new_|completion_|output_)?tokens`, `maxOutputTokens`, `(in|for) the (completion|output)`, `output tokens`)
	numberText      = regexp.MustCompile(`\b\d{4,7}\b`)
)

const (
	// commonOutputLimit is one that nearly every model accepts. A request for more than
	// twice as much is tried with it, whatever the server's words were.
	commonOutputLimit = 8192
	lowestOutputLimit = 1024
)

// findWorkaround looks for a change that may cure a failure, and reports whether it found one.
func (s *sender) findWorkaround(f *failure) bool {
	if f.reported == nil || f.outcome != Invalid && f.outcome != ServerError {
		return false
	}
	request, _ := decodeObject(s.call.Body) // A body that is not an object has no workaround.
	w, rejected := &s.workarounds, f.rejected()
	message, thinking := rejected.Message, field[struct{ Type string }](request, "thinking").Type
	weSetThinking := s.role.ReasoningEffort != "" && thinking == ""
	switch {
	case !w.foldSystem && lateSystemText.MatchString(message):
		w.foldSystem = true
	case f.outcome == ServerError, rejected.Content:
		return false
	case !w.omitForcedTool && isForced(request) && forcedToolText.MatchString(message):
		w.omitForcedTool = true
	case !w.omitThinking && (thinking == "disabled" || weSetThinking) && strings.Contains(strings.ToLower(message), "thinking"):
		w.omitThinking = true
	case !w.renameMaxTokens && renamedText.MatchString(message):
		w.renameMaxTokens = true
	case !w.omitInclude && includeText.MatchString(message):
		w.omitInclude = true
	case !w.omitStreamOptions && strings.Contains(message, "stream_options"):
		w.omitStreamOptions = true
	default:
		limit := lowerLimit(s.outputLimit(field[int](request, "max_tokens"), *w), rejected)
		if limit < lowestOutputLimit {
			return false
		}
		w.outputLimit = limit
		s.contextIsTight = s.contextIsTight || rejected.TooLong
	}
	return true
}

// lowerLimit returns the max_tokens to try after sent was rejected, or 0.
func lowerLimit(sent int, rejected *Rejected) int {
	if !outputLimitText.MatchString(rejected.Message) {
		if sent > 2*commonOutputLimit {
			return commonOutputLimit
		}
		return 0
	}
	stated := 0
	for _, digits := range numberText.FindAllString(rejected.Message, -1) {
		// Limits are round numbers, unlike the error codes beside them.
		if n, _ := strconv.Atoi(digits); n < sent && (n%1000 == 0 || n%1024 == 0) {
			stated = max(stated, n)
		}
	}
	if stated == 0 || rejected.TooLong {
		return sent / 2
	}
	return stated
}

// rememberWorkarounds is called after a success. A request that a script in a sandbox
// may have made must not change the requests of other trials.
func (s *sender) rememberWorkarounds(known workarounds) {
	learnt := s.workarounds
	if s.contextIsTight {
		learnt.outputLimit = known.outputLimit
	}
	if learnt != known && !s.call.Suspect {
		s.learnt.Store(s.call.Request.Model, learnt)
	}
}
