package endpoint

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
)

// workaround is a change that makes some servers accept a request. None undoes a setting of
// the user's, and each one that takes effect is reported to the call's Adjustments.
type workaround struct {
	// note tells the user what was changed.
	note string
	// namedBy matches an error that asks for this change, which is then tried first.
	namedBy *regexp.Regexp
	// edit changes the Messages request, and editTranslated the request in the endpoint's API.
	// Each reports whether it changed anything.
	edit           func(request object, role config.Role) bool
	editTranslated func(request object) bool
}

// formWorkarounds change a request's parameters. The least intrusive come first.
var formWorkarounds = []*workaround{
	{
		note: "max_tokens sent as max_completion_tokens", namedBy: anyOf(`use '?max_completion_tokens`),
		editTranslated: renameMaxTokens,
	},
	{note: "stream_options left out", namedBy: anyOf(`stream_options`), editTranslated: without("stream_options")},
	{note: "safety_identifier left out", namedBy: anyOf(safetyField), editTranslated: without(safetyField)},
	{
		note: "encrypted reasoning not asked for", namedBy: anyOf(`encrypted[ _]content`, `\binclude\b`),
		editTranslated: without("include"),
	},
	{note: "tool call not forced", namedBy: anyOf(`tool[ _]choice`, `forc\w+ (a )?tool`), edit: omitForcedTool},
	{note: "thinking left to the model's default", namedBy: anyOf(`thinking`), edit: omitDisabledThinking},
	{note: "temperature left to the model's default", namedBy: anyOf(`temperature`), edit: omitTemperature},
	{note: "thinking switched off", namedBy: anyOf(`thinking`), edit: switchThinkingOff},
}

// conversationWorkarounds change a request's messages. The least intrusive come first.
var conversationWorkarounds = []*workaround{
	{
		note: "system messages moved into the user's turn", namedBy: anyOf(`system message must`),
		edit: foldSystemMessages,
	},
	{
		note: "text after a tool's result moved into that result", namedBy: anyOf(`after role 'tool'`),
		edit: joinTextToResults,
	},
	{note: "empty reasoning sent back as a space", namedBy: anyOf(`reasoning_content`), editTranslated: fillReasoning},
	{note: "images and PDFs left out", edit: omitAttachments},
}

func without(name string) func(object) bool {
	return func(request object) bool {
		_, found := request[name]
		delete(request, name)
		return found
	}
}

func renameMaxTokens(request object) bool {
	if limit, ok := request["max_tokens"]; ok {
		request["max_completion_tokens"] = limit
	}
	return without("max_tokens")(request)
}

func omitForcedTool(request object, _ config.Role) bool {
	choice := field[anthropic.ToolChoice](request, "tool_choice")
	return (choice.Type == "tool" || choice.Type == "any") && without("tool_choice")(request)
}

func omitTemperature(request object, role config.Role) bool {
	return role.Temperature == "" && without("temperature")(request)
}

// omitDisabledThinking serves models that always think.
func omitDisabledThinking(request object, role config.Role) bool {
	return role.ReasoningEffort == "" && !thinkingOf(request).isOn() && without("thinking")(request)
}

// switchThinkingOff serves servers that take no temperature together with thinking, and models whose thinking is
// not adaptive. A user who asked for both a temperature and an effort has to choose.
func switchThinkingOff(request object, role config.Role) bool {
	if !thinkingOf(request).isOn() || role.ReasoningEffort != "" && role.Temperature != "" {
		return false
	}
	delete(request, "thinking")
	delete(request, "context_management") // It says when to clear thinking, and is refused without any.
	return true
}

// editMessages lets change edit the request's messages, and keeps the result if it reports a change.
func editMessages(request object, change func([]anthropic.Message) ([]anthropic.Message, bool)) bool {
	messages, changed := change(field[[]anthropic.Message](request, "messages"))
	if changed {
		request.set("messages", messages)
	}
	return changed
}

// foldSystemMessages serves chat templates that take a system message only at the start.
func foldSystemMessages(request object, _ config.Role) bool {
	return editMessages(request, func(messages []anthropic.Message) ([]anthropic.Message, bool) {
		isSystem := func(m anthropic.Message) bool { return m.Role == anthropic.RoleSystem }
		return anthropic.FoldSystemMessages(messages), slices.ContainsFunc(messages, isSystem)
	})
}

// joinTextToResults serves Mistral, which takes no user's message straight after a tool's result.
func joinTextToResults(request object, _ config.Role) bool {
	return editMessages(request, func(messages []anthropic.Message) (_ []anthropic.Message, changed bool) {
		messages = anthropic.FoldSystemMessages(messages)
		for i, message := range messages {
			var kept anthropic.Content
			for _, block := range message.Content {
				last := len(kept) - 1
				if block.Type == anthropic.TypeText && last >= 0 && kept[last].Type == anthropic.TypeToolResult {
					kept[last].Content = append(kept[last].Content, block)
					changed = true
				} else {
					kept = append(kept, block)
				}
			}
			messages[i].Content = kept
		}
		return messages, changed
	})
}

// fillReasoning serves DeepSeek, which wants some reasoning back with each of the model's messages.
func fillReasoning(request object) (changed bool) {
	messages := field[[]anthropic.Fields](request, "messages")
	for _, message := range messages {
		if string(message["role"]) == `"assistant"` && len(message["reasoning_content"]) <= len(`""`) {
			message["reasoning_content"] = json.RawMessage(`" "`)
			changed = true
		}
	}
	if changed {
		request.set("messages", messages)
	}
	return changed
}

// omitAttachments serves models that read only text.
func omitAttachments(request object, _ config.Role) bool {
	return editMessages(request, func(messages []anthropic.Message) (_ []anthropic.Message, changed bool) {
		for _, message := range messages {
			changed = replaceAttachments(message.Content) || changed
		}
		return messages, changed
	})
}

func replaceAttachments(content anthropic.Content) (changed bool) {
	for i, block := range content {
		var source struct{ Type string }
		_ = json.Unmarshal(block.Extra["source"], &source) // Only an attachment has one.
		if source.Type == "base64" || source.Type == "url" {
			content[i] = anthropic.Text("[This " + block.Type + " cannot be shown to you.]")
			changed = true
		}
		changed = replaceAttachments(block.Content) || changed
	}
	return changed
}

// jsonEscape matches a surrogate pair, half of one, or the start of any other escape.
var jsonEscape = regexp.MustCompile(`\\(?i:ud[89ab]\w\w\\ud[c-f]\w\w|ud[89a-f]\w\w|.)`)

// replaceHalfSurrogates replaces each half of a surrogate pair with U+FFFD, as lenient JSON parsers do.
// A model that breaks off within an emoji leaves such a half, and strict parsers refuse it.
func replaceHalfSurrogates(body []byte) []byte {
	if !bytes.Contains(body, []byte(`\ud`)) && !bytes.Contains(body, []byte(`\uD`)) {
		return body
	}
	const replacement = `\ufffd`
	return jsonEscape.ReplaceAllFunc(body, func(escape []byte) []byte {
		if len(escape) == len(replacement) {
			return []byte(replacement)
		}
		return escape
	})
}

const safetyField = "safety_identifier"

var openAIModel = regexp.MustCompile(`^(openai/)?(gpt-\d|o\d|chatgpt|codex)`)

// safetyIdentifier returns what OpenAI is to attribute a role's requests to, or "" for another provider.
// Without one, it may answer the attacks in our trials by suspending the model for a whole organisation.
func (c *Client) safetyIdentifier(call Call) string {
	isOpenAI := c.api.name == config.APIOpenAIResponses || strings.Contains(c.url, "api.openai.com/") ||
		openAIModel.MatchString(call.Request.Model)
	if c.api.isMessages() || !isOpenAI {
		return ""
	}
	return strings.TrimSuffix("guardsmith-"+call.Role, "-")
}
