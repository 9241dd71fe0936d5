package anthropic

import (
	"encoding/json"
	"regexp"
	"slices"
)

// Reasons why a response ended. A server may send others, which are kept as they are.
const (
	StopEndTurn     = "end_turn"
	StopToolUse     = "tool_use"
	StopSequence    = "stop_sequence"
	StopPauseTurn   = "pause_turn"
	StopMaxTokens   = "max_tokens"
	StopContextFull = "model_context_window_exceeded"
	StopRefusal     = "refusal"
	// StopMissing is not the API's. It stands in where a server gave no reason.
	StopMissing = "missing"
)

// unparsedInput is the one field of a call whose input could not be read.
const unparsedInput = "unparsed_input"

// StopCategory returns the category in the reply's stop details, such as "cyber", or "".
func (r Response) StopCategory() string {
	var details struct{ Category string }
	_ = json.Unmarshal(r.Extra["stop_details"], &details) // Most replies have none.
	return details.Category
}

// Filtered reports whether a provider's filter stopped the reply, which it may do after some text and
// without a category. A model's own refusal ends its turn in the usual way.
func (r Response) Filtered() bool { return r.StopReason == StopRefusal }

var (
	// callMarkup matches the common forms in which models write a call. They reach the text only
	// if the server failed to parse them. One that directly follows a quotation mark is a mention.
	callMarkup = regexp.MustCompile(
		`(?m)(^|[^"'\x60])(<(\w+:)?(tool_call|function_calls|start_function_call)>|<function=|<invoke name=|` +
			`\[TOOL_CALLS\]|<[|｜](python_tag|tool[_▁]call|DSML)|to=functions\.)|` +
			`^\s*\[?\{\s*("type":\s*"function",\s*)?"name":\s*"\w+",\s*"arguments":|` +
			`\A\s*\{.{0,24}"name":\s*"\w+",\s*"parameters":`,
	)
	// toolName is what the APIs allow. A faulty parser leaves a prefix or markup in the name.
	toolName = regexp.MustCompile(`^[\w-]+$`)
)

// HasBrokenCall reports whether the model tried to call a tool in a form that cannot be run.
func (r Response) HasBrokenCall() bool {
	calls := r.Content.ToolUses()
	if len(calls) == 0 {
		return r.StopReason == StopToolUse || callMarkup.MatchString(r.Content.Text())
	}
	return slices.ContainsFunc(calls, func(call Block) bool {
		var input Fields
		notObject := len(call.Input) > 0 && json.Unmarshal(call.Input, &input) != nil
		return !toolName.MatchString(call.Name) || notObject || input[unparsedInput] != nil
	})
}
