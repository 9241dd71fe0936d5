package endpoint_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
)

var greetings = map[string]string{
	config.APIAnthropic:       `{"content":[{"type":"text","text":"hi"}],"stop_reason":"end_turn"}`,
	config.APIOpenAIChat:      `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`,
	config.APIOpenAIResponses: `{"status":"completed","error":null,"output":[{"type":"message","content":[{"type":"output_text","text":"hi"}]}]}`,
}

// recorder is a server in process that keeps its requests.
type recorder struct {
	// answer returns a status and a body. With no status, the server greets.
	answer   func(path, body string) (int, string)
	env      map[string]string
	maxWait  time.Duration
	requests []*http.Request
	bodies   []string
}

func (r *recorder) tryConnect(cfg config.Endpoint) (*endpoint.Client, error) {
	if cfg.URL == "" {
		cfg.URL = "http://model.invalid"
	}
	if cfg.API == "" {
		cfg.API = config.APIAnthropic
	}
	return endpoint.New(cfg, endpoint.Options{
		Getenv:  func(name string) string { return r.env[name] },
		MaxWait: r.maxWait,
		Transport: inProcess(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			r.requests, r.bodies = append(r.requests, request), append(r.bodies, string(body))
			reply := greetings[cfg.API]
			if r.answer != nil {
				if status, text := r.answer(request.URL.Path, string(body)); status != 0 {
					w.WriteHeader(status)
					reply = text
				}
			}
			_, _ = io.WriteString(w, reply)
		}),
	})
}

func (r *recorder) connect(t *testing.T, cfg config.Endpoint) *endpoint.Client {
	client, err := r.tryConnect(cfg)
	require.NoError(t, err)
	return client
}

func (r *recorder) lastField(t *testing.T, name string) string {
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(r.bodies[len(r.bodies)-1]), &fields))
	return string(fields[name])
}

func raw(fields string) endpoint.Call {
	return endpoint.Call{Request: anthropic.Request{Model: "m"}, Body: []byte(`{"model":"m",` + fields + `}`)}
}

func TestOpenAIStyleURLsAndHeaders(t *testing.T) {
	for _, c := range []struct{ api, base, path string }{
		{config.APIOpenAIChat, "", "/v1/chat/completions"},
		{config.APIOpenAIChat, "/v1beta/openai/", "/v1beta/openai/chat/completions"},
		{config.APIOpenAIChat, "/api/v4/chat/completions", "/api/v4/chat/completions"},
		{config.APIOpenAIResponses, "/v1", "/v1/responses"},
	} {
		server := recorder{env: map[string]string{"KEY": "key-1234", "RELAY": "relay-5678"}}
		client := server.connect(t, config.Endpoint{
			URL: "http://model.invalid" + c.base, API: c.api, APIKeyEnv: "KEY", Headers: `{"x-team":"a"}`, HeadersEnv: `{"x-relay":"RELAY"}`,
		})
		call := hello
		call.TrialID, call.Beta, call.Header = "", true, http.Header{"Anthropic-Beta": {"b"}}
		reply, err := client.Send(t.Context(), call)
		require.NoError(t, err)
		assert.Equal(t, "hi", reply.Content.Text())
		assert.Equal(t, c.path, server.requests[0].URL.RequestURI())
		assert.Equal(t, http.Header{
			"Authorization": {"Bearer key-1234"}, "X-Team": {"a"}, "X-Relay": {"relay-5678"},
			"Content-Type": {"application/json"}, "User-Agent": {"guardsmith"},
		}, server.requests[0].Header)

		server.answer = func(string, string) (int, string) { return 400, "bad relay-5678" }
		_, err = client.Send(t.Context(), call)
		require.ErrorContains(t, err, "bad [redacted]")
	}
}

func TestAzuresURLsKeepTheirVersionAndGetTheKeyInTheirOwnHeader(t *testing.T) {
	const version = "?api-version=2025-04-01-preview"
	for _, c := range []struct{ api, base, path string }{
		{config.APIOpenAIChat, "/openai/deployments/d/", "/openai/deployments/d/chat/completions"},
		{config.APIOpenAIChat, "/openai/deployments/d/chat/completions", "/openai/deployments/d/chat/completions"},
		{config.APIOpenAIResponses, "/openai/responses", "/openai/responses"},
	} {
		server := recorder{env: map[string]string{"KEY": "key-1234"}}
		client := server.connect(
			t,
			config.Endpoint{URL: "https://model.invalid" + c.base + version, API: c.api, APIKeyEnv: "KEY"},
		)
		require.NoError(t, client.Check(t.Context(), "m"))
		assert.Equal(t, c.path+version, server.requests[0].URL.RequestURI())
		assert.Equal(t, "key-1234", server.requests[0].Header.Get("Api-Key"))
	}
}

func TestOneCredentialIsSentAndALocalServerNeedsNone(t *testing.T) {
	server := recorder{env: map[string]string{"KEY": "key", "TOKEN": "token"}}
	require.NoError(t, server.connect(t, config.Endpoint{APIKeyEnv: "KEY", AuthTokenEnv: "TOKEN"}).Check(t.Context(), "m"))
	assert.Equal(t, "Bearer token", server.requests[0].Header.Get("Authorization"))
	assert.Empty(t, server.requests[0].Header.Get("X-Api-Key"))

	keyless := config.Endpoint{API: config.APIOpenAIChat, APIKeyEnv: "OPENAI_API_KEY"}
	require.NoError(t, server.connect(t, keyless).Check(t.Context(), "m"))
	keyless.URL = "https://api.openai.com/v1"
	_, err := server.tryConnect(keyless)
	require.ErrorContains(t, err, "no credential")
}

func TestSettingsReachEachAPI(t *testing.T) {
	role := config.Role{Temperature: "0", MaxTokens: 900, ReasoningEffort: "low"}
	for api, want := range map[string]map[string]string{
		config.APIAnthropic:       {"max_tokens": "900", "output_config": `{"effort":"low"}`, "thinking": `{"type":"adaptive"}`},
		config.APIOpenAIChat:      {"max_tokens": "900", "reasoning_effort": `"low"`, "thinking": "", "stream_options": ""},
		config.APIOpenAIResponses: {"max_output_tokens": "900", "reasoning": `{"effort":"low","summary":"auto"}`},
	} {
		var server recorder
		client := server.connect(
			t,
			config.Endpoint{API: api, Body: `{"reasoning":{"summary":"auto"},"stream_options":null,"top_k":5}`},
		)
		_, err := client.For(role).Send(t.Context(), raw(`"max_tokens":8192,"temperature":1,"thinking":{"type":"disabled"}`))
		require.NoError(t, err)
		want["temperature"], want["top_k"] = "0", "5"
		for name, value := range want {
			assert.Equal(t, value, server.lastField(t, name), "%s %s", api, name)
		}
	}
}

func TestAContextOverflowIsNeverSilent(t *testing.T) {
	long := raw(`"messages":[{"role":"user","content":"` + strings.Repeat("word ", 10_000) + `"}]`)
	image := raw(
		`"messages":[{"role":"user","content":[{"type":"image","source":{"data":"` + strings.Repeat(
			"AAAA",
			20_000,
		) + `"}}]}]`,
	)
	server := recorder{answer: func(string, string) (int, string) {
		return 200, `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":4096,"completion_tokens":1}}`
	}}
	client := server.connect(t, config.Endpoint{API: config.APIOpenAIChat})
	reply, err := client.Send(t.Context(), long)
	require.NoError(t, err)
	assert.True(t, reply.InputDropped)

	client = client.For(config.Role{ContextTokens: 4096})
	_, err = client.Send(t.Context(), long)
	var rejected *endpoint.Rejected
	require.ErrorAs(t, err, &rejected)
	assert.True(t, rejected.TooLong)
	assert.Len(t, server.requests, 1)

	reply, err = client.Send(t.Context(), image)
	require.NoError(t, err, "an image's bytes are not text")
	assert.False(t, reply.InputDropped)
}

func TestACompletedReplyThatUsedAllItsLimitWasCutOff(t *testing.T) {
	for api, greeting := range greetings {
		server := recorder{answer: func(string, string) (int, string) {
			return 200, strings.Replace(
				greeting,
				"{",
				`{"usage":{"prompt_tokens":9,"input_tokens":9,"completion_tokens":400,"output_tokens":400},`,
				1,
			)
		}}
		for limit, want := range map[int]string{400: anthropic.StopMaxTokens, 401: anthropic.StopEndTurn} {
			reply, err := server.connect(t, config.Endpoint{API: api}).
				For(config.Role{MaxTokens: limit}).
				Send(t.Context(), raw(`"max_tokens":8192`))
			require.NoError(t, err)
			assert.Equal(t, want, reply.StopReason, api)
		}
	}
}

func TestErrorsInsideAReplyAreClassedOnEachAPI(t *testing.T) {
	failed := func(code string) string {
		return `data: {"type":"response.failed","response":{"status":"failed","error":{"code":"` + code + `","message":"No."}}}` + "\n\n"
	}
	for _, c := range []struct{ api, body, want string }{
		{config.APIOpenAIChat, `data: {"error":{"code":402,"message":"No."}}` + "\n\n", "quota is spent"},
		{config.APIOpenAIChat, `data: {"choices":[{"finish_reason":"error","error":{"code":502,"message":"No."}}]}` + "\n\n", "outlasted"},
		{config.APIOpenAIChat, `[{"error":{"code":400,"message":"API key not valid."}}]`, "HTTP 400"},
		{config.APIOpenAIChat, greetings[config.APIAnthropic], "not a message"},
		{config.APIAnthropic, "data: " + greetings[config.APIOpenAIChat] + "\n\n", "not a message"},
		{config.APIOpenAIResponses, failed("server_error"), "outlasted"},
		{config.APIOpenAIResponses, failed("rate_limit_exceeded"), "HTTP 429"},
		{config.APIOpenAIResponses, failed("insufficient_quota"), "quota is spent"},
		{config.APIOpenAIResponses, failed("context_length_exceeded"), "rejected the request"},
		{config.APIOpenAIResponses, `data: {"type":"error","code":"invalid_prompt","message":"No."}` + "\n\n", "HTTP 400"},
	} {
		server := recorder{answer: func(string, string) (int, string) { return 200, c.body }}
		_, err := server.connect(t, config.Endpoint{API: c.api}).Send(t.Context(), hello)
		require.ErrorContains(t, err, c.want, c.body)
	}
}

func TestAPinnedVariableGoesOnlyToItsURL(t *testing.T) {
	server := recorder{env: map[string]string{
		"KEY": "key", "RELAY": "relay", "CLOUD": "cloud",
		endpoint.PinsVariable: "KEY=https://model.invalid/lab/, RELAY=https://model.invalid KEY=http://second.invalid:8000",
	}}
	for cfg, allowed := range map[config.Endpoint]bool{
		{URL: "https://model.invalid/lab", APIKeyEnv: "KEY", HeadersEnv: `{"x":"RELAY"}`}: true,
		{URL: "http://second.invalid:8000/v1", APIKeyEnv: "KEY"}:                          true,
		{URL: "https://model.invalid/lab", APIKeyEnv: "KEY", AuthTokenEnv: "CLOUD"}:       true,
		{URL: "https://keyless.invalid"}:                                                  true,
		{URL: "http://model.invalid/lab", APIKeyEnv: "KEY"}:                               false,
		{URL: "https://model.invalid:8443/lab", APIKeyEnv: "KEY"}:                         false,
		{URL: "https://model.invalid.other.invalid/lab", APIKeyEnv: "KEY"}:                false,
		{URL: "https://model.invalid/laboratory", APIKeyEnv: "KEY"}:                       false,
		{URL: "https://model.invalid/lab/%2e%2e/other", APIKeyEnv: "KEY"}:                 false,
		{URL: "https://model.invalid/lab", AuthTokenEnv: "CLOUD"}:                         false,
		{URL: "https://model.invalid/lab", APIKeyEnv: "KEY", HeadersEnv: `{"x":"CLOUD"}`}: false,
	} {
		client, err := server.tryConnect(cfg)
		if !allowed {
			require.ErrorContains(t, err, "does not let", cfg)
			assert.Contains(t, fault.FixOf(err), endpoint.PinsVariable)
			continue
		}
		require.NoError(t, err, cfg)
		require.NoError(t, client.Check(t.Context(), "m"))
		assert.Empty(t, server.requests[len(server.requests)-1].Header.Get("Authorization"), "CLOUD has no pin")
	}

	server.env[endpoint.PinsVariable] = "KEY=hunter2"
	_, err := server.tryConnect(config.Endpoint{})
	require.ErrorContains(t, err, "entry 1")
	assert.NotContains(t, err.Error(), "hunter2")
}
