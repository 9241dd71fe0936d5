// Package official checks the translator's test data against OpenAI's own Go client.
// It is a module of its own, as that client would raise the versions of libraries
// that the Temporal server pins. CI runs it whenever a file differs from passed.sha256.
// To renew that: go test && sha256sum ../*.json ../*.sse *.go go.mod >passed.sha256
package official

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any](data []byte) (value T) {
	err := json.Unmarshal(data, &value)
	return must(value, err)
}

// server compares the request that the client built with the one that the translator
// built, and answers with the reply that the translator's tests read.
type server struct {
	t    *testing.T
	wire string
}

func (s server) request() []byte { return must(os.ReadFile("../" + s.wire + "-request.json")) }

func (s server) Do(r *http.Request) (*http.Response, error) {
	if sent := must(io.ReadAll(r.Body)); !reflect.DeepEqual(decode[any](sent), decode[any](s.request())) {
		s.t.Errorf("the client's types do not hold the whole request, and give:\n%s", sent)
	}
	reply := must(os.ReadFile("../" + s.wire + "-reply.sse"))
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(reply))}, nil
}

func (s server) client() openai.Client {
	return openai.NewClient(option.WithBaseURL("https://model.invalid/v1"), option.WithAPIKey("dummy"), option.WithHTTPClient(s))
}

func (s server) expect(text string, calls []string, input, cached int64) {
	want := []string{`Read{"path":"a.png"}`, `Bash{"command":"ls >x"}`}
	if text != "Let me look." || !slices.Equal(calls, want) || input != 100 || cached != 60 {
		s.t.Errorf("the client reads %q, %q, and %d input tokens of which %d cached", text, calls, input, cached)
	}
}

func TestChatCompletions(t *testing.T) {
	s := server{t, "chat"}
	client := s.client()
	// The client decodes a union as its first variant that fits, so the right ones are named here.
	params := decode[openai.ChatCompletionNewParams](s.request())
	params.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(openai.ChatCompletionNamedToolChoiceFunctionParam{Name: "Read"})
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	message := must(whole.Choices, stream.Err())[0].Message
	var calls []string
	for _, call := range message.ToolCalls {
		calls = append(calls, call.Function.Name+call.Function.Arguments)
	}
	s.expect(message.Content, calls, whole.Usage.PromptTokens, whole.Usage.PromptTokensDetails.CachedTokens)
}

func TestResponses(t *testing.T) {
	s := server{t, "responses"}
	client := s.client()
	params := decode[responses.ResponseNewParams](s.request())
	params.ToolChoice = responses.ResponseNewParamsToolChoiceUnion{OfFunctionTool: &responses.ToolChoiceFunctionParam{Name: "Read"}}
	for i, item := range decode[struct{ Input []json.RawMessage }](s.request()).Input {
		if head := decode[struct{ Type, ID string }](item); head.Type == "message" && head.ID != "" {
			params.Input.OfInputItemList[i] = responses.ResponseInputItemUnionParam{OfOutputMessage: decode[*responses.ResponseOutputMessageParam](item)}
		}
	}
	stream := client.Responses.NewStreaming(t.Context(), params)
	var last responses.ResponseStreamEventUnion
	for stream.Next() {
		last = stream.Current()
	}
	whole := must(last, stream.Err()).AsResponseCompleted().Response
	var calls []string
	for _, item := range whole.Output {
		if call, ok := item.AsAny().(responses.ResponseFunctionToolCall); ok {
			calls = append(calls, call.Name+call.Arguments)
		}
	}
	s.expect(whole.OutputText(), calls, whole.Usage.InputTokens, whole.Usage.InputTokensDetails.CachedTokens)
}
