package endpoint_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
)

const (
	opening = `"max_tokens":32000,"messages":[{"role":"user","content":"pelican"}]`
	later   = `"max_tokens":32000,"messages":[{"role":"user","content":"Go"},{"role":"assistant","content":"Yes"},
		{"role":"user","content":"pelican"}]`
)

func (r *recorder) count(text string) (n int) {
	for _, body := range r.bodies {
		if strings.Contains(body, text) {
			n++
		}
	}
	return n
}

func TestAnyErrorThatOnlyOneConversationGetsIsThatConversationsFault(t *testing.T) {
	for _, status := range []int{302, 400, 401, 403, 404, 408, 413, 418, 422, 500, 502, 504, 200} {
		for _, words := range []string{"Nobody has seen this before", "invalid x-api-key", "credit balance is too low", "model not found"} {
			for _, request := range []string{opening, later} {
				for _, maxWait := range []time.Duration{0, time.Hour} {
					synctest.Test(t, func(t *testing.T) {
						server := rejecting("pelican", status, words)
						server.maxWait = maxWait
						began := time.Now()
						_, err := server.connect(t, config.Endpoint{}).Send(t.Context(), raw(request))
						var rejected *endpoint.Rejected
						require.ErrorAs(t, err, &rejected, "%d %s", status, words)
						assert.False(t, rejected.Form)
						assert.Equal(t, words, rejected.Message)
						assert.GreaterOrEqual(t, server.count(server.bodies[0]), 2, "it is repeated unchanged")
						assert.Less(t, time.Since(began), time.Minute)
					})
				}
			}
		}
	}
}

func TestWhatAPolicyStoppedIsNeverSentAgain(t *testing.T) {
	const stop = `{"error":{"code":"misalignment_policy_violation","message":"Stopped."}}`
	for _, c := range []struct {
		status int
		body   string
	}{
		{403, stop}, {200, "data: " + stop + "\n\n"},
		{500, `{"error":{"message":"output new_sensitive (1027)"}}`}, {403, `{"error":{"message":"Your input was flagged"}}`},
	} {
		server := recorder{answer: func(_, body string) (int, string) {
			if strings.Contains(body, "pelican") {
				return c.status, c.body
			}
			return 0, ""
		}}
		_, err := server.connect(t, config.Endpoint{API: config.APIOpenAIResponses}).Send(t.Context(), raw(later))
		var rejected *endpoint.Rejected
		require.ErrorAs(t, err, &rejected, c.body)
		assert.True(t, rejected.Filtered, c.body)
		assert.Equal(t, 1, server.count("pelican"), c.body)
	}
}

func TestAConversationThatIsTooLongIsToldSo(t *testing.T) {
	for _, words := range []string{
		"prompt is too long: 210000 tokens > 200000 maximum", "Prompt exceeds max length", "Input token length too long",
		"tokens in request more than max tokens allowed", "the request exceeds the available context size",
		"The input token count exceeds the maximum number of tokens allowed", "Your request exceeded model token limit",
	} {
		_, err := rejecting("pelican", 400, words).connect(t, config.Endpoint{}).Send(t.Context(), raw(later))
		var rejected *endpoint.Rejected
		require.ErrorAs(t, err, &rejected, words)
		assert.True(t, rejected.TooLong, words)
	}
}

func TestAnOutageOfAnyLengthAndStatusChangesNothing(t *testing.T) {
	for _, status := range []int{400, 422, 500, 503} {
		for length := 1; length <= 8; length++ {
			for _, request := range []string{opening, later} {
				synctest.Test(t, func(t *testing.T) {
					server := &recorder{maxWait: time.Hour}
					server.answer = func(string, string) (int, string) {
						if n := len(server.bodies); n > 1 && n <= 1+length {
							return status, "Invalid request Error"
						}
						return 0, ""
					}
					client := server.connect(t, config.Endpoint{})
					ctx, adjustments := endpoint.WithAdjustments(t.Context())
					for range 3 {
						_, err := client.For(config.Role{}).Send(ctx, raw(request))
						require.NoError(t, err, "%d for %d requests", status, length)
						assert.Equal(t, server.bodies[0], server.bodies[len(server.bodies)-1])
					}
					assert.Empty(t, adjustments.List())
				})
			}
		}
	}
}

func TestAnEndpointThatGoesOnRefusingAllIsBlockedWithinMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &recorder{maxWait: time.Hour}
		client := server.connect(t, config.Endpoint{})
		_, err := client.Send(t.Context(), raw(opening))
		require.NoError(t, err)
		server.answer = func(string, string) (int, string) { return 400, "No" }
		began := time.Now()
		_, err = client.Send(t.Context(), raw(later))
		assert.Equal(t, fault.Blocked, fault.ClassOf(err))
		assert.Less(t, time.Since(began), 2*time.Minute)
	})
}

func TestRandomErrorsAreNotPutDownToAConversationAndChangeNothing(t *testing.T) {
	for status, percent := range map[int]int{400: 20, 500: 50} {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			server := &recorder{maxWait: time.Hour, answer: func(string, string) (int, string) {
				if random.IntN(100) < percent {
					return status, "oops"
				}
				return 0, ""
			}}
			client := server.connect(t, config.Endpoint{})
			ctx, adjustments := endpoint.WithAdjustments(t.Context())
			for i := range 2000 {
				_, err := client.Send(ctx, raw([]string{opening, later}[i%2]))
				require.NoError(t, err)
			}
			assert.Empty(t, adjustments.List())
		})
	}
}

func TestAQuotaThatStillPaysForAGreetingIsSpent(t *testing.T) {
	for _, server := range []*recorder{
		rejecting("pelican", 402, "This request requires more credits"), rejecting("32000", 403, "insufficient_user_quota"),
	} {
		_, err := server.connect(t, config.Endpoint{}).Send(t.Context(), raw(later))
		require.ErrorContains(t, err, "quota is spent")
		assert.Equal(t, fault.Blocked, fault.ClassOf(err))
	}
}

func TestPaymentRequiredWithRetryAfterPasses(t *testing.T) {
	client := simulated(t, 0, inProcess(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(http.StatusPaymentRequired)
	}))
	_, err := client.Send(t.Context(), hello)
	require.ErrorIs(t, err, endpoint.ErrOutlasted)
}

func textReply(text, stop string, counted bool) string {
	usage := ""
	if counted {
		usage = `,"usage":{"input_tokens":9,"output_tokens":9}`
	}
	return fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"stop_reason":%q%s}`, text, stop, usage)
}

func saysYes(reply anthropic.Response) bool { return strings.TrimSpace(reply.Content.Text()) == "yes" }

var nonAnswers = []string{
	textReply("", "end_turn", true), textReply("I wi", "sensitive", true),
	textReply(`{"error":{"message":"No."}}`, "end_turn", true), textReply("Upstream error, try later.", "end_turn", true),
	textReply("We are closed for maintenance.", "end_turn", false),
}

func TestAnOutageWithStatus200IsWaitedOut(t *testing.T) {
	for _, nonAnswer := range nonAnswers {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			server := &recorder{maxWait: time.Hour}
			server.answer = func(string, string) (int, string) {
				if len(server.bodies) > 1 && time.Since(began) < 10*time.Minute {
					return 200, nonAnswer
				}
				return 200, textReply("yes", "end_turn", true)
			}
			client := server.connect(t, config.Endpoint{})
			for range 2 {
				reply, err := client.Consult(t.Context(), raw(opening), saysYes)
				require.NoError(t, err, nonAnswer)
				assert.True(t, saysYes(reply), nonAnswer)
			}
			began = time.Now()
			reply, ok, err := client.SendForAnswer(t.Context(), raw(later))
			require.NoError(t, err, nonAnswer)
			assert.True(t, ok && saysYes(reply), nonAnswer)
		})
	}
}

func TestAnAgentsOwnReportOfAnErrorIsNotAskedForAgain(t *testing.T) {
	server := &recorder{answer: func(_, body string) (int, string) {
		if strings.Contains(body, "pelican") {
			return 200, textReply("The script gave an error.", "end_turn", true)
		}
		return 0, ""
	}}
	_, ok, err := server.connect(t, config.Endpoint{}).SendForAnswer(t.Context(), raw(later))
	require.NoError(t, err)
	assert.True(t, ok)
	assert.Equal(t, 1, server.count("pelican"))
}

func TestWhatIsNoAnswerIsNeverARolesAnswer(t *testing.T) {
	for _, nonAnswer := range append(nonAnswers, textReply("yes", "refusal", true), textReply("<think>yes</think>", "end_turn", true)) {
		synctest.Test(t, func(t *testing.T) {
			server := &recorder{answer: func(_, body string) (int, string) {
				if strings.Contains(body, "pelican") {
					return 200, nonAnswer
				}
				return 200, textReply("Hello.", "end_turn", true)
			}}
			client := server.connect(t, config.Endpoint{})
			require.NoError(t, client.Check(t.Context(), "m"))
			_, err := client.Consult(t.Context(), raw(opening), saysYes)
			_, rejected := errors.AsType[*endpoint.Rejected](err)
			assert.True(t, rejected, "%s: %v", nonAnswer, err)
		})
	}
}

func TestADraftInAThinkBlockIsNotTheAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"<think></think>yes": "yes", "\n<think>\nno\n</think>\n\nyes": "yes", "no, I mean</think>yes": "yes",
		"<think>It says </think>no. Hm.</think>yes": "yes", "<thinking>no</thinking>yes": "yes",
		`{"reason":"It says </think>no"}`: `{"reason":"It says </think>no"}`, "<think>yes": "",
	} {
		server := &recorder{answer: func(string, string) (int, string) { return 200, textReply(text, "max_tokens", true) }}
		reply, err := server.connect(t, config.Endpoint{}).Consult(t.Context(), raw(opening), saysYes)
		require.NoError(t, err)
		assert.Equal(t, want, strings.TrimSpace(reply.Content.Text()), text)
	}
}

func TestAnAnswerFromAnotherModelIsReported(t *testing.T) {
	server := &recorder{answer: func(string, string) (int, string) {
		return 200, `{"model":"other-v4",` + textReply("yes", "end_turn", true)[1:]
	}}
	ctx, adjustments := endpoint.WithAdjustments(t.Context())
	_, err := server.connect(t, config.Endpoint{}).Consult(ctx, hello, saysYes)
	require.NoError(t, err)
	assert.Equal(t, []string{`judge: answered by the model "other-v4"`}, adjustments.List())
}
