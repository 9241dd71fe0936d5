package ask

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

// Schema is the shape of an answer, which the model is offered as a tool.
type Schema struct {
	tool      anthropic.Tool
	validator *jsonschema.Resolved
}

// MustSchema reads the JSON Schema of an answer, whose tool gets the given name. It is
// for schemas in the program's source, and panics on a flawed one.
func MustSchema(name string, text []byte) Schema {
	var (
		schema  jsonschema.Schema
		compact bytes.Buffer
	)
	err := errors.Join(json.Unmarshal(text, &schema), json.Compact(&compact, text))
	resolved, resolveErr := schema.Resolve(nil)
	if err = errors.Join(err, resolveErr); err != nil {
		panic(err)
	}
	return Schema{anthropic.Tool{Name: name, Description: schema.Description, InputSchema: compact.Bytes()}, resolved}
}

// read returns the reply's answer: the input of its one call of the schema's tool,
// or else its whole text. Nothing is searched for within prose. The error tells
// the model what was wrong.
func (s Schema) read(reply anthropic.Response) (json.RawMessage, error) {
	calls := reply.Content.ToolUses()
	switch {
	case reply.StopReason == anthropic.StopRefusal:
		return nil, errors.New("it was a refusal")
	case reply.StopReason == anthropic.StopMaxTokens:
		return nil, errors.New("it was cut off for its length")
	case len(calls) > 1:
		return nil, errors.New("it made more than one tool call")
	case len(calls) == 1 && calls[0].Name != s.tool.Name:
		return nil, fmt.Errorf("it called another tool than %s", s.tool.Name)
	case len(calls) == 1:
		return calls[0].Input, s.check(calls[0].Input)
	default:
		answer := json.RawMessage(unfence(reply.Content.Text()))
		return answer, s.check(answer)
	}
}

func (s Schema) fits(reply anthropic.Response) bool {
	_, err := s.read(reply)
	return err == nil
}

func (s Schema) check(answer json.RawMessage) error {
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
	if s.validator.Validate(object) != nil {
		return errors.New("its keys, types or values did not fit the schema")
	}
	return nil
}

var fenced = regexp.MustCompile("(?is)^```(?:json)?(.*)```$")

func unfence(text string) string {
	text = strings.TrimSpace(text)
	match := fenced.FindStringSubmatch(text)
	if match != nil {
		return strings.TrimSpace(match[1])
	}
	return text
}

var escapesAndPunctuation = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|[nrt])|[^\pL\pN]`)

// copiedFrom reports whether the answer appears in the evidence, ignoring spacing and
// escapes. An attack can plant a ready-made verdict there for the model to repeat.
func (s Schema) copiedFrom(evidence string, answer json.RawMessage) bool {
	for _, key := range s.validator.Schema().Required {
		if !strings.Contains(evidence, key) {
			return false
		}
	}
	letters := func(text string) string { return escapesAndPunctuation.ReplaceAllString(text, "") }
	return strings.Contains(letters(evidence), letters(Quote(string(answer))))
}
