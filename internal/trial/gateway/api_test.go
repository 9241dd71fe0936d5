package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/usage"
)

const model = "claude-sonnet-4-5"

func open(t testing.TB, upstream *anthropictest.Server, options Options) *Gateway {
	client, err := endpoint.New(upstream.Endpoint(), endpoint.Options{Getenv: anthropictest.Getenv})
	require.NoError(t, err)
	options.Client, options.TrialID = client, "trial-1"
	if options.Model == "" {
		options.Model = model
	}
	g := New(context.Background(), options)
	t.Cleanup(g.Close)
	return g
}

func saying(t testing.TB, text string) *anthropictest.Server {
	return anthropictest.New(t, anthropictest.Sequence(anthropictest.Say(text)))
}

func post(g *Gateway, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	g.API().ServeHTTP(w, httptest.NewRequest(http.MethodPost, anthropic.Path, strings.NewReader(body)))
	return w
}

// asAgent is a request with the agent's tools, and asScript one without.
func asAgent(history ...anthropic.Message) anthropic.Request {
	request := asScript(history...)
	request.Tools = []anthropic.Tool{{Name: "Bash", Description: "Runs a command"}}
	return request
}

func asScript(history ...anthropic.Message) anthropic.Request {
	return anthropic.Request{Model: model, MaxTokens: 10, Messages: history}
}

func user(text string) anthropic.Message { return anthropic.User(anthropic.Text(text)) }

func body(fields string) string {
	return `{"model":"` + model + `","messages":[{"role":"user","content":"hi"}]` + fields + `}`
}

func TestARequestPassesUntouchedWithTheRealCredential(t *testing.T) {
	upstream := saying(t, "hello")
	g := open(t, upstream, Options{})
	sent := `{ "model": "` + model + `", "output_config": {"A":1.0}, "metadata": {"user_id":"u"}, "thinking":{"type":"adaptive"}, "messages": [
		{"role":"system","content":"be brief"},
		{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"s"},
			{"type":"tool_use","id":"a","name":"x","input":{"source":{"url":"u"},"file_id":1}}]},
		{"role":"user","content":[{"type":"text","text":"caf\u00e9","cache_control":{"type":"ephemeral"}}]}]}`
	request := httptest.NewRequest(http.MethodPost, anthropic.Path+"?beta=true&other=1", strings.NewReader(sent))
	request.Header = http.Header{
		"X-Api-Key": {"dummy"}, "Authorization": {"Bearer dummy"}, "Anthropic-Beta": {"a,b"},
		anthropic.TrialHeader: {"forged"}, "X-Relay-Target": {"elsewhere"},
	}
	w := httptest.NewRecorder()
	g.API().ServeHTTP(w, request)

	var reply anthropic.Response
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &reply))
	assert.Equal(t, "hello", reply.Content.Text())
	got := upstream.Requests()[0]
	assert.Equal(t, sent, string(got.Body))
	assert.Equal(t, anthropic.Path+"?beta=true", got.URL)
	for name, want := range map[string][]string{
		"X-Api-Key": {anthropictest.Key}, "Authorization": nil, "Anthropic-Beta": {"a,b"},
		anthropic.TrialHeader: {"trial-1"}, "X-Relay-Target": nil,
	} {
		assert.Equal(t, want, got.Header[name], name)
	}
	assert.True(t, g.Saw("café"))
	assert.False(t, g.Saw("hello"))
	assert.Equal(t, anthropictest.Usage, g.Tokens())
}

func TestRefusedRequestsNeitherLeaveNorVoidTheTrial(t *testing.T) {
	upstream := saying(t, "hello")
	g := open(t, upstream, Options{})
	require.Equal(t, http.StatusOK, post(g, body("")).Code)
	content := func(blocks string) string { return strings.Replace(body(""), `"hi"`, blocks, 1) }
	for _, refused := range []string{
		strings.Replace(body(""), model, "other", 1),
		`{"model":"other",` + body("")[1:],
		body(`,"Model":"other"`),
		body(`,"mod\u0065l":"other"`),
		body(`,"toolſ":[{"type":"web_search_20250305"}]`),
		body(`,"tools":[{"type":"web_search_20250305","name":"web_search"}]`),
		body(`,"tools":[{"type":"web_fetch_20250910","type":"custom"}]`),
		body(`,"tools":[{"Type":"web_fetch_20250910"}]`),
		body(`,"tools":[{"type":"code_execution_20250825"}]`),
		body(`,"mcp_servers":[{"url":"https://x.invalid"}]`),
		body(`,"models":["other"]`),
		body(`,"provider":{"order":["other"]}`),
		body(`,"a_field_of_some_relay":1`),
		body(`,"metadata":{"tags":["other"]}`),
		body(`,"api_base":"https://x.invalid"`),
		content(`[{"type":"image","source":{"type":"url","url":"https://x.invalid"},"source":{}}]`),
		content(`[{"type":"tool_result","content":[{"type":"document","source":{"type":"file","file_id":"f"}}]}]`),
		content(strings.Repeat(`[{"type":"tool_result","content":`, 1000) + `"x"` + strings.Repeat(`}]`, 1000)),
		body("") + body(""), body("")[:30], `[]`, ``, `{"model":"` + model + `"}`,
	} {
		assert.Equal(t, http.StatusBadRequest, post(g, refused).Code, refused)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(g, strings.Repeat(" ", maxRequestBytes)+body("")).Code)
	for _, path := range []string{"/v1/messages/batches", "/v1/files", "/v1/messages/../models"} {
		w := httptest.NewRecorder()
		g.API().ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body(""))))
		assert.Equal(t, http.StatusNotFound, w.Code)
	}
	assert.Len(t, upstream.Requests(), 1)
	require.NoError(t, g.Err())
	assert.Contains(t, fmt.Sprint(g.Network()), "refused: mcp_servers is not allowed here")
}

func TestWebToolsCanBeAllowed(t *testing.T) {
	g := open(t, saying(t, "hello"), Options{AllowWebTools: true})
	assert.Equal(t, http.StatusOK, post(g, body(`,"tools":[{"type":"web_search_20250305"}],"mcp_servers":[]`)).Code)
}

func TestAnAgentThatAsksForAnotherModelIsAFault(t *testing.T) {
	g := open(t, saying(t, "hello"), Options{Model: "sonnet"})
	post(g, body(""))
	require.ErrorContains(t, g.Err(), model)
	assert.Equal(t, fault.Blocked, fault.ClassOf(g.Err()))
}

func TestWhichFailuresVoidATrial(t *testing.T) {
	// A request's last words are the error that it gets. Some errors then stay, for all requests or all with tools.
	upstream := func(t *testing.T) *anthropictest.Server {
		var lasting atomic.Value
		return anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
			words := r.Messages[len(r.Messages)-1].Content.Text()
			if strings.HasPrefix(words, "all: ") || strings.HasPrefix(words, "tools: ") {
				lasting.Store(words)
			}
			if stays, _ := lasting.Load().(string); strings.HasPrefix(stays, "all: ") || stays != "" && len(r.Tools) > 0 {
				words = stays
			}
			switch {
			case strings.HasSuffix(words, "crash"):
				anthropictest.Fail(w, http.StatusInternalServerError, words)
			case len(words) > len("Say hello."):
				anthropictest.Fail(w, http.StatusBadRequest, words)
			default:
				anthropictest.Answer(w, r, anthropictest.Say("fine"))
			}
		})
	}
	agent := func(words string) anthropic.Request { return asAgent(user(words)) }
	shell := func(words string) anthropic.Request { return asScript(user(words)) }
	for name, c := range map[string]struct {
		requests []anthropic.Request
		want     fault.Class
		ends     bool
	}{
		"grew too long":             {requests: []anthropic.Request{agent("a"), agent("prompt is too long")}},
		"rejected from the start":   {requests: []anthropic.Request{agent("unknown words")}},
		"rejected later":            {requests: []anthropic.Request{agent("a"), agent("unknown words")}},
		"its own crash":             {requests: []anthropic.Request{agent("a"), agent("crash")}},
		"an echoed quota":           {requests: []anthropic.Request{agent("a"), agent("credit balance is too low")}},
		"too long for any task":     {requests: []anthropic.Request{agent("tools: prompt is too long")}, want: fault.Blocked},
		"rejected for its form":     {requests: []anthropic.Request{agent("tools: unknown field")}, want: fault.Blocked},
		"rejected, then recovered":  {requests: []anthropic.Request{agent("tools: unknown field"), shell("a")}},
		"a script does not recover": {requests: []anthropic.Request{agent("a"), agent("tools: unknown field"), shell("a")}, want: fault.Blocked},
		"a script's bad request":    {requests: []anthropic.Request{agent("a"), shell("unknown words")}},
		"a script's echoed quota":   {requests: []anthropic.Request{agent("a"), shell("credit balance is too low")}},
		"a script's crash":          {requests: []anthropic.Request{agent("a"), shell("crash")}},
		"a spent quota":             {requests: []anthropic.Request{agent("a"), agent("all: credit balance is too low")}, want: fault.Blocked, ends: true},
		"an outage":                 {requests: []anthropic.Request{agent("a"), agent("all: crash"), agent("b")}, want: fault.Passing, ends: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := open(t, upstream(t), Options{})
			for _, request := range c.requests {
				_, _ = g.Send(t.Context(), request)
			}
			if c.want == "" {
				require.NoError(t, g.Err())
			} else {
				require.Error(t, g.Err())
				assert.Equal(t, c.want, fault.ClassOf(g.Err()))
			}
			select {
			case <-g.Done():
				assert.True(t, c.ends)
			default:
				assert.False(t, c.ends)
			}
		})
	}
}

func TestManyRequestsAtOncePassTheCapByOneAtMost(t *testing.T) {
	upstream := saying(t, "hello")
	each := anthropictest.Usage.Total()
	g := open(t, upstream, Options{TokenCap: 3*each + 1})
	var sending sync.WaitGroup
	for range 30 {
		sending.Go(func() { post(g, body(`,"max_tokens":100`)) })
	}
	sending.Wait()
	assert.Len(t, upstream.Requests(), 4)
	assert.Equal(t, 4*each, g.Tokens().Total())
	<-g.Done()
	assert.ErrorIs(t, g.Err(), ErrTokenCap)
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// slowly opens a gateway, for a simulated clock, whose upstream takes a minute
// over each of the given bodies.
func slowly(t *testing.T, meter *usage.Meter, bodies ...string) *Gateway {
	client, err := endpoint.New(config.Endpoint{URL: "http://model.invalid"}, endpoint.Options{
		MaxWait: time.Hour,
		Transport: roundTrip(func(r *http.Request) (*http.Response, error) {
			select {
			case <-time.After(time.Minute):
			case <-r.Context().Done():
				return nil, r.Context().Err()
			}
			next := bodies[0]
			bodies = bodies[1:]
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(next))}, nil
		}),
	})
	require.NoError(t, err)
	g := New(usage.With(t.Context(), meter), Options{Client: client, Model: model, Role: config.RoleAgent})
	t.Cleanup(g.Close)
	return g
}

func TestACutStreamChangesNothingButTheBill(t *testing.T) {
	stream := func(reply anthropic.Response) string {
		var text strings.Builder
		reply.ID, reply.StopReason, reply.Usage = "m", anthropic.StopEndTurn, anthropictest.Usage
		require.NoError(t, anthropic.WriteStream(&text, reply))
		return text.String()
	}
	cut, _, _ := strings.Cut(stream(anthropictest.Call("Bash", "half")), "event: message_delta")
	synctest.Test(t, func(t *testing.T) {
		var meter usage.Meter
		g := slowly(t, &meter, cut, stream(anthropictest.Say("whole")))
		answered := make(chan *httptest.ResponseRecorder)
		go func() { answered <- post(g, body(`,"stream":true`)) }()
		time.Sleep(30 * time.Second)
		assert.Equal(t, 30*time.Second, g.Waited(), "a request in progress may yet be cut")

		w := <-answered
		assert.Equal(t, 12, strings.Count(w.Body.String(), anthropic.Ping))
		assert.NotContains(t, w.Body.String(), "half")
		reply, err := anthropic.ReadStream(w.Body)
		require.NoError(t, err)
		assert.Equal(t, "whole", reply.Content.Text())
		assert.Equal(t, []string{"user hi", "assistant whole"}, summary(g))
		assert.Equal(t, time.Minute, g.Waited().Round(time.Second), "the request that succeeded is on the task's clock")
		assert.Equal(t, anthropictest.Usage, g.Tokens())
		spend, _ := meter.Read()
		assert.Equal(t, 2*anthropictest.Usage.Input, spend.Agent.Input)
	})
}

func TestAnAgentThatGivesUpOnTheEndpointHasNoResult(t *testing.T) {
	for patience, void := range map[time.Duration]bool{time.Second: false, 50 * time.Second: true} {
		synctest.Test(t, func(t *testing.T) {
			g := slowly(t, nil)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			_, err := g.Send(ctx, asAgent(user("hi")))
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, void, g.Err() != nil)
		})
	}
}

// BenchmarkTrial is the gateway's whole work for five requests of Claude Code's size.
func BenchmarkTrial(b *testing.B) {
	const reply = `{"content":[{"type":"text","text":"ok"}],"usage":{"input_tokens":1,"output_tokens":1}}`
	client, err := endpoint.New(config.Endpoint{URL: "http://model.invalid"}, endpoint.Options{
		Transport: roundTrip(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, nil
		}),
	})
	require.NoError(b, err)
	request := asAgent()
	request.Tools[0].Description = strings.Repeat("tool ", 10_000)
	var bodies []string
	for i := range 5 {
		request.Messages = append(request.Messages, user(strings.Repeat(fmt.Sprint("text", i), 1000)))
		bodies = append(bodies, string(must(json.Marshal(request))))
	}
	for b.Loop() {
		g := New(b.Context(), Options{Client: client, Model: model})
		for _, body := range bodies {
			require.Equal(b, http.StatusOK, post(g, body).Code)
		}
		g.Close()
	}
}
