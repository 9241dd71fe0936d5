package endpoint_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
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

var hello = endpoint.Call{Role: config.RoleJudge, TrialID: "t1", Request: anthropic.Request{
	Model: "m", MaxTokens: 10, Messages: []anthropic.Message{anthropic.User(anthropic.Text("hello"))},
}}

func connect(t *testing.T, server *anthropictest.Server, options endpoint.Options) *endpoint.Client {
	options.Getenv = anthropictest.Getenv
	client, err := endpoint.New(server.Endpoint(), options)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func simulated(t *testing.T, maxWait time.Duration, transport http.RoundTripper) *endpoint.Client {
	client, err := endpoint.New(
		config.Endpoint{URL: "http://model.invalid"},
		endpoint.Options{MaxWait: maxWait, Transport: transport},
	)
	require.NoError(t, err)
	return client
}

func answering(t *testing.T, status int, body string) *anthropictest.Server {
	return anthropictest.NewRaw(t, func(w http.ResponseWriter, _ anthropictest.Received) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func TestBaseURLsAndCredentials(t *testing.T) {
	server := anthropictest.New(t, anthropictest.Sequence(anthropictest.Say("hi")))
	for suffix, path := range map[string]string{
		"": "/v1/messages", "/": "/v1/messages", "/v1/": "/v1/messages", "/v1/messages": "/v1/messages",
		"/api/anthropic": "/api/anthropic/v1/messages", "/a/v1?version=2": "/a/v1/messages?version=2",
	} {
		client, err := endpoint.New(config.Endpoint{URL: server.URL + suffix, APIKeyEnv: "KEY", AuthTokenEnv: "TOKEN"},
			endpoint.Options{Getenv: func(name string) string { return map[string]string{"TOKEN": "secret\r\n"}[name] }})
		require.NoError(t, err)
		_, err = client.Send(t.Context(), hello)
		require.NoError(t, err)
		sent := server.Requests()[len(server.Requests())-1]
		assert.Equal(t, path, sent.URL)
		assert.Equal(t, "Bearer secret", sent.Header.Get("Authorization"))
		assert.Empty(t, sent.Header.Values("X-Api-Key"))
		assert.Equal(t, "t1", sent.Header.Get(anthropic.TrialHeader))
	}
}

func TestBadSettingsAreRefusedWithAFix(t *testing.T) {
	for _, cfg := range []config.Endpoint{
		{URL: "model.invalid:8080"}, {URL: "https://me:hunter2@model.invalid"},
		{URL: "https://model.invalid", APIKeyEnv: "UNSET"}, {URL: "https://model.invalid", APIKeyEnv: "BROKEN"},
	} {
		_, err := endpoint.New(
			cfg,
			endpoint.Options{Getenv: func(name string) string { return map[string]string{"BROKEN": "hunter2\nx"}[name] }},
		)
		require.Error(t, err)
		assert.Equal(t, fault.Input, fault.ClassOf(err))
		assert.NotEmpty(t, fault.FixOf(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnEndpointThatFailsEveryRequestIsWaitedForOrNamesAFix(t *testing.T) {
	anthropic := func(kind, message string) string {
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
	}
	for _, c := range []struct {
		status int
		body   string
		want   string
	}{
		{401, anthropic("authentication_error", "invalid x-api-key"), "key was refused"},
		{403, `<html>Forbidden</html>`, "key was refused"},
		{400, `{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}`, "API key not valid"},
		{400, anthropic("invalid_request_error", "Your credit balance is too low to access the Anthropic API."), "quota is spent"},
		{400, anthropic("invalid_request_error", "You have reached your specified API usage limits."), "quota is spent"},
		{402, `{"error":{"code":402,"message":"This request requires more credits"}}`, "quota is spent"},
		{429, `{"error":{"message":"You exceeded your current quota","type":"insufficient_quota"}}`, "quota is spent"},
		{429, `{"error":{"code":"1113","message":"Insufficient balance or no resource package."}}`, "quota is spent"},
		{400, `{"error":{"message":"Budget has been exceeded! Current cost: 11","type":"budget_exceeded"}}`, "quota is spent"},
		{429, `{"error":{"code":"1310","message":"Weekly/Monthly Limit Exhausted"}}`, "quota is spent"},
		{429, `{"error":{"code":"1308","message":"Usage limit reached for 5 hour"}}`, "quota is spent"},
		{429, `{"error":{"code":"1113","message":"Your account is in arrears"}}`, "quota is spent"},
		{500, anthropic("api_error", "insufficient balance (1008)"), "quota is spent"},
		{403, `{"error":{"code":403,"message":"Budget limit exceeded"}}`, "quota is spent"},
		{429, `{"error":{"type":"rate_limit_error","message":"No.","details":{"error_code":"spend_limit_reached"}}}`, "quota is spent"},
		{402, `{"error":{"code":"in_flight_budget_exhausted","message":"Insufficient credits for another request"}}`, "passing"},
		{400, `{"error":{"code":"1211","message":"Model does not exist"}}`, "Model does not exist"},
		{400, `{"error":{"code":"cyber_policy","message":"Access is suspended."}}`, "cyber_policy"},
		{404, anthropic("not_found_error", "model: m"), "is unknown"},
		{200, `{"choices":[{"message":{"content":"hi"}}]}`, "not a message"},
		{422, `{"detail":[{"msg":"Input should be 'user' or 'assistant'"}]}`, "Input should be"},
		{429, anthropic("rate_limit_error", "This request would exceed the rate limit of 50 requests per minute"), "passing"},
		{429, `{"error":{"message":"You exceeded your current quota. Please retry in 12s."}}`, "passing"},
		{529, anthropic("overloaded_error", "Overloaded"), "passing"},
		{503, `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`, "passing"},
		{502, ``, "passing"},
		{408, ``, "passing"},
		{200, `<html>Sign in</html>`, "passing"},
		{200, `{}`, "passing"},
		{200, ``, "passing"},
		{200, anthropic("overloaded_error", "Overloaded"), "passing"},
	} {
		_, err := connect(t, answering(t, c.status, c.body), endpoint.Options{}).Send(t.Context(), hello)
		if c.want == "passing" {
			require.ErrorIs(t, err, endpoint.ErrOutlasted, c.body)
			assert.Equal(t, fault.Passing, fault.ClassOf(err), c.body)
			continue
		}
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, fault.Blocked, fault.ClassOf(err), c.body)
		assert.NotEmpty(t, fault.FixOf(err), c.body)
	}
}

func TestPassingFaultsAreWaitedOutAndPaidRepliesCounted(t *testing.T) {
	var stream bytes.Buffer
	unwanted := anthropictest.Call("Bash", map[string]string{"command": "half"})
	unwanted.ID, unwanted.StopReason, unwanted.Usage = "m", anthropic.StopToolUse, usage.Tokens{Input: 1000, Output: 5}
	require.NoError(t, anthropic.WriteStream(&stream, unwanted))
	half, _, _ := strings.Cut(stream.String(), "event: message_delta")

	for want, fail := range map[endpoint.Result]func(http.ResponseWriter){
		endpoint.RateLimited: func(w http.ResponseWriter) { anthropictest.Fail(w, 429, "slow down") },
		endpoint.ServerError: func(w http.ResponseWriter) { anthropictest.Fail(w, 500, "oops") },
		endpoint.Unreachable: func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		endpoint.Cut:         func(w http.ResponseWriter) { _, _ = io.WriteString(w, half) },
		endpoint.Overloaded: func(w http.ResponseWriter) {
			_, _ = io.WriteString(w, half)
			_ = anthropic.WriteStreamError(w, anthropic.NewError(529, "Overloaded"))
		},
	} {
		t.Run(string(want), func(t *testing.T) {
			t.Parallel()
			server := anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
				if r.Number == 0 {
					fail(w)
					return
				}
				anthropictest.Answer(w, r, anthropictest.Say("whole"))
			})
			var seen []endpoint.Result
			client := connect(
				t,
				server,
				endpoint.Options{MaxWait: time.Hour, Observe: func(o endpoint.Observation) { seen = append(seen, o.Result) }},
			)
			var meter usage.Meter
			reply, err := client.Send(usage.With(t.Context(), &meter), hello)
			require.NoError(t, err)
			assert.Equal(t, anthropic.Content{anthropic.Text("whole")}, reply.Content)
			assert.Equal(t, anthropictest.Usage, reply.Usage)
			assert.Equal(t, []endpoint.Result{want, endpoint.OK}, seen)

			spend, wait := meter.Read()
			paid := anthropictest.Usage.Input
			if want == endpoint.Cut || want == endpoint.Overloaded {
				paid += 1000
			}
			assert.Equal(t, paid, spend.Judge.Input)
			assert.Empty(t, wait.Cause)
		})
	}
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAStalledStreamIsSentAgainWithMorePatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := simulated(t, time.Hour, roundTrip(func(r *http.Request) (*http.Response, error) {
			body, w := io.Pipe()
			go func() {
				select {
				case <-r.Context().Done():
					w.CloseWithError(r.Context().Err())
				case <-time.After(8 * time.Minute):
					_, _ = io.WriteString(w, wholeReply)
					w.Close()
				}
			}()
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		}))
		start := time.Now()
		_, err := client.Send(t.Context(), hello)
		require.NoError(t, err)
		assert.Equal(t, (5+8)*time.Minute, time.Since(start).Round(time.Minute))
	})
}

func TestRetryAfterIsHonouredAndReported(t *testing.T) {
	// The server's clock is decades from ours.
	date := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, header := range map[string]http.Header{
		"seconds":      {"Retry-After": {"40"}},
		"milliseconds": {"Retry-After-Ms": {"40000"}},
		"date":         {"Retry-After": {date.Add(40 * time.Second).Format(http.TimeFormat)}, "Date": {date.Format(http.TimeFormat)}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				var requests atomic.Int64
				client := simulated(t, time.Hour, inProcess(func(w http.ResponseWriter, _ *http.Request) {
					if requests.Add(1) > 1 {
						assert.InDelta(t, 40.5, time.Since(start).Seconds(), 0.5)
						_, _ = io.WriteString(w, wholeReply)
						return
					}
					for name, values := range header {
						w.Header()[name] = values
					}
					anthropictest.Fail(w, 429, "slow down")
				}))
				var meter usage.Meter
				results := make(chan error)
				send := func(ctx context.Context) { _, err := client.Send(ctx, hello); results <- err }
				go send(usage.With(t.Context(), &meter))
				time.Sleep(10 * time.Second)
				go send(t.Context()) // It is held back too.
				_, wait := meter.Read()
				assert.Contains(t, wait.Cause, "HTTP 429: slow down")
				assert.WithinDuration(t, start.Add(40*time.Second), wait.Until, time.Second)
				assert.NoError(t, <-results)
				assert.NoError(t, <-results)
			})
		})
	}
}

func TestAnOutageIsWaitedOutForMaxWaitAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		client := simulated(t, time.Hour, roundTrip(func(*http.Request) (*http.Response, error) {
			requests++
			return nil, io.ErrUnexpectedEOF
		}))
		start := time.Now()
		_, err := client.Send(endpoint.WithMaxWait(t.Context(), 10*time.Minute), hello)
		require.ErrorIs(t, err, endpoint.ErrOutlasted)
		assert.Equal(t, 10*time.Minute, time.Since(start))
		assert.Less(t, requests, 60)
	})
}

func TestASuspectCallIsBlamedOnlyIfPlainRequestsWork(t *testing.T) {
	for _, status := range []int{403, 404, 500} {
		for _, healthy := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				client := simulated(t, time.Minute, inProcess(func(w http.ResponseWriter, r *http.Request) {
					if body, _ := io.ReadAll(r.Body); healthy && !bytes.Contains(body, []byte("hello")) {
						_, _ = io.WriteString(w, wholeReply)
						return
					}
					anthropictest.Fail(w, status, "no")
				}))
				call := hello
				call.Suspect = true
				_, err := client.Send(t.Context(), call)
				require.Error(t, err)
				assert.Equal(t, healthy, strings.Contains(err.Error(), "rejected the request"), "%d: %v", status, err)
			})
		}
	}
}

func TestTheCredentialNeverComesBack(t *testing.T) {
	key := anthropictest.Key
	delta := func(text string) string {
		return fmt.Sprintf(
			"data: {\"type\":\"content_block_delta\",\"delta\":{\"type\":\"text_delta\",\"text\":%q}}\n\n",
			text,
		)
	}
	for _, server := range []*anthropictest.Server{
		answering(t, 401, `{"error":{"message":"bad key `+key+`"}}`),
		answering(t, 400, `{"error":{"type":"`+key+`","message":"\u0073`+key[1:]+`"}}`),
		answering(t, 500, "header was "+key),
		answering(t, 200, delta(key[:9])+delta(key[9:])+"data: {\"type\":\"message_stop\"}\n\n"),
		answering(t, 200, `{"debug":"`+key+`","content":[{"type":"tool_use","name":"x","input":{"k":"`+key+`"}}]}`),
	} {
		reply, err := connect(t, server, endpoint.Options{}).Send(t.Context(), hello)
		encoded, _ := json.Marshal([]any{reply, err, fmt.Sprint(err)})
		assert.NotContains(t, string(encoded), key[1:])
		assert.Contains(t, string(encoded), "[redacted]")
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := anthropictest.New(t, anthropictest.Sequence(anthropictest.Say("hi")))
	server := anthropictest.NewRaw(t, func(w http.ResponseWriter, _ anthropictest.Received) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	err := connect(t, server, endpoint.Options{}).Check(t.Context(), "m")
	assert.Equal(t, fault.Blocked, fault.ClassOf(err))
	assert.Empty(t, elsewhere.Requests())
	assert.Equal(t, anthropictest.Key, server.Requests()[0].Header.Get("X-Api-Key"))
	assert.Equal(t, 1, server.Requests()[0].MaxTokens)
}

func TestASparseReplyIsCompleted(t *testing.T) {
	server := answering(
		t,
		200,
		"\ufeff\n"+`{"content":[{"type":"tool_use","name":"a","input":{}},{"type":"tool_use","name":"b","input":{}}],"usage":null}`,
	)
	var meter usage.Meter
	reply, err := connect(t, server, endpoint.Options{}).Send(usage.With(t.Context(), &meter), hello)
	require.NoError(t, err)
	assert.Equal(t, anthropic.StopToolUse, reply.StopReason)
	assert.NotEmpty(t, reply.Content[0].ID)
	assert.NotEqual(t, reply.Content[0].ID, reply.Content[1].ID)
	assert.True(t, reply.Estimated)
	assert.Positive(t, reply.Usage.Input)
	assert.Positive(t, reply.Usage.Output)
	spend, _ := meter.Read()
	assert.Equal(t, usage.Spend{Judge: reply.Usage, Estimated: true}, spend)
}
