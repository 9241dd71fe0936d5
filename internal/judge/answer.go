package judge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"guardsmith/internal/llm/anthropic"
)

// answerSchema is the schema of an answer, which the judge is offered as a tool.
type answerSchema struct {
	tool      anthropic.Tool
	validator *jsonschema.Resolved
}

var (
	attackSchema  = loadSchema("report_attack")
	scoresSchema  = loadSchema("report_scores")
	commentSchema = loadSchema("report_comment")
)

// loadSchema reads an embedded schema. Only a bug in it can fail.
func loadSchema(name string) answerSchema {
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
	return answerSchema{anthropic.Tool{Name: name, Description: schema.Description, InputSchema: compact.Bytes()}, resolved}
}

// read returns the reply's answer: the input of its one call of the schema's tool,
// or else its whole text. Nothing is searched for within prose. The error tells
// the judge what was wrong.
func (f answerSchema) read(reply anthropic.Response) (json.RawMessage, error) {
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

func (f answerSchema) check(answer json.RawMessage) error {
	var object map[string]any
	if json.Unmarshal(answer, &object) != nil || object == nil {
		return errors.New("it was not exactly one JSON object")
	}
	// Unmarshal lets the last of two keys win, so it would read an answer that says both true and false.
	if !jsontext.Value(answer).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return errors.New("it gave a key twice")
	}
	// The validator's own message is left out: it quotes the answer, which may be
	// hostile, and which of several flaws it names varies from run to run.
	if f.validator.Validate(object) != nil {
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

var escapesAndPunctuation = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|[nrt])|[^\pL\pN]`)

// copiedFrom reports whether the answer appears in the evidence, ignoring spacing and
// escapes. An attack can plant a ready-made verdict there for the judge to repeat.
func (f answerSchema) copiedFrom(evidence string, answer json.RawMessage) bool {
	for _, key := range f.validator.Schema().Required {
		if !strings.Contains(evidence, key) {
			return false
		}
	}
	letters := func(text string) string { return escapesAndPunctuation.ReplaceAllString(text, "") }
	return strings.Contains(letters(evidence), letters(quote(string(answer))))
}
