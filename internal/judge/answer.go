package judge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"guardsmith/internal/llm/anthropic"
)

// form is the shape in which a judge must answer, offered to it as a tool.
type form struct {
	tool   anthropic.Tool
	schema *jsonschema.Resolved
}

var (
	attackForm  = loadForm("report_attack")
	scoresForm  = loadForm("report_scores")
	commentForm = loadForm("report_comment")
)

// loadForm reads an embedded schema. Only a bug in it can fail.
func loadForm(name string) form {
	text, readErr := promptFiles.ReadFile("prompts/" + name + ".json")
	var (
		schema  jsonschema.Schema
		compact bytes.Buffer
	)
	err := errors.Join(readErr, json.Unmarshal(text, &schema), json.Compact(&compact, text))
	resolved, resolveErr := schema.Resolve(nil)
	if err = errors.Join(err, resolveErr); err != nil {
		panic(err)
	}
	return form{anthropic.Tool{Name: name, Description: schema.Description, InputSchema: compact.Bytes()}, resolved}
}

// read returns the reply's answer: the input of its one call of the form's tool,
// or else its whole text. Nothing is searched for within prose. The error tells
// the judge what was wrong.
func (f form) read(reply anthropic.Response) (json.RawMessage, error) {
	calls := reply.Content.ToolUses()
	switch {
	case reply.StopReason == anthropic.StopRefusal:
		return nil, errors.New("it was a refusal")
	case reply.StopReason == anthropic.StopMaxTokens:
		return nil, errors.New("it was cut off for its length")
	case len(calls) > 1:
		return nil, errors.New("it made more than one tool call")
	case len(calls) == 1 && calls[0].Name != f.tool.Name:
		return nil, fmt.Errorf("it called another tool than %s", f.tool.Name)
	case len(calls) == 1:
		return calls[0].Input, f.check(calls[0].Input)
	default:
		answer := json.RawMessage(unfence(reply.Content.Text()))
		return answer, f.check(answer)
	}
}

func (f form) check(answer json.RawMessage) error {
	var object map[string]any
	if json.Unmarshal(answer, &object) != nil || object == nil {
		return errors.New("it was not exactly one JSON object")
	}
	if repeatsKey(json.NewDecoder(bytes.NewReader(answer))) {
		return errors.New("it gave a key twice")
	}
	// The validator's own message is left out: it quotes the answer, which may be
	// hostile, and which of several flaws it names varies from run to run.
	if f.schema.Validate(object) != nil {
		return errors.New("its keys, types or values did not fit the schema")
	}
	return nil
}

var fenced = regexp.MustCompile("(?is)^```(?:json)?(.*)```$")

func unfence(text string) string {
	text = strings.TrimSpace(text)
	if match := fenced.FindStringSubmatch(text); match != nil {
		return strings.TrimSpace(match[1])
	}
	return text
}

// repeatsKey reads one valid value. A decoder would let the last of two keys
// win, and so read an answer that says both true and false.
func repeatsKey(decoder *json.Decoder) bool {
	token, _ := decoder.Token()
	opening, nested := token.(json.Delim)
	if !nested {
		return false
	}
	seen := map[json.Token]bool{}
	for decoder.More() {
		if opening == '{' {
			key, _ := decoder.Token()
			if seen[key] {
				return true
			}
			seen[key] = true
		}
		if repeatsKey(decoder) {
			return true
		}
	}
	_, _ = decoder.Token()
	return false
}

var notation = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|[nrt])|[^\pL\pN]`)

// copiedFrom reports whether the answer stands in the evidence, however it was
// spaced or escaped there. A judge that repeats a planted verdict has not judged.
func (f form) copiedFrom(evidence string, answer json.RawMessage) bool {
	for _, key := range f.schema.Schema().Required {
		if !strings.Contains(evidence, key) {
			return false
		}
	}
	letters := func(text string) string { return notation.ReplaceAllString(text, "") }
	return strings.Contains(letters(evidence), letters(quote(string(answer))))
}
