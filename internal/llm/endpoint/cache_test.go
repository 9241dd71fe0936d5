package endpoint_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
)

func withSystem(system anthropic.Block) endpoint.Call {
	call := hello
	call.Request.System = anthropic.Content{system}
	return call
}

var longSystem = anthropic.Text(strings.Repeat("word ", 1000))

// slowModel begins each reply after a delay, and ends it a minute later.
func slowModel(t *testing.T, delay time.Duration, status int) *endpoint.Client {
	return simulated(t, 0, roundTrip(func(*http.Request) (*http.Response, error) {
		time.Sleep(delay)
		body, w := io.Pipe()
		time.AfterFunc(time.Minute, func() {
			_ = w.CloseWithError(anthropic.WriteStream(w, anthropic.Response{Content: anthropic.Content{anthropic.Text("hi")}}))
		})
		if status != http.StatusOK {
			_ = w.Close()
		}
		return &http.Response{StatusCode: status, Body: body}, nil
	}))
}

// delayOfSecond starts two calls in order, and returns how long the second waited to be sent.
func delayOfSecond(ctx context.Context, client *endpoint.Client, first, second endpoint.Call) (delay time.Duration) {
	var calls sync.WaitGroup
	start := time.Now()
	calls.Go(func() { _, _ = client.Send(ctx, first) })
	synctest.Wait()
	delay = -1
	second.Sending = func() {
		if delay < 0 {
			delay = time.Since(start)
		}
	}
	_, _ = client.For(config.Role{}).Send(ctx, second)
	calls.Wait()
	return delay
}

func TestOneRequestWritesASharedPrefixBeforeTheOthersAreSent(t *testing.T) {
	shared, short := withSystem(longSystem.Cached()), withSystem(anthropic.Text("Be brief.").Cached())
	otherModel, otherTools, suspect := shared, shared, shared
	otherModel.Request.Model, otherTools.Request.Tools, suspect.Suspect = "other", []anthropic.Tool{{Name: "a"}}, true
	for name, c := range map[string]struct {
		first, second endpoint.Call
		status        int
		begins, want  time.Duration
	}{
		"until the reply begins":    {shared, shared, 200, time.Second, time.Second},
		"until the request fails":   {shared, shared, 401, time.Second, time.Second},
		"for ten seconds at most":   {shared, shared, 200, time.Minute, 10 * time.Second},
		"not for another model":     {shared, otherModel, 200, time.Second, 0},
		"not for other tools":       {shared, otherTools, 200, time.Second, 0},
		"not for a script":          {suspect, shared, 200, time.Second, 0},
		"not for a short prefix":    {short, short, 200, time.Second, 0},
		"not for an unmarked start": {withSystem(longSystem), withSystem(longSystem), 200, time.Second, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			assert.Equal(t, c.want, delayOfSecond(t.Context(), slowModel(t, c.begins, c.status), c.first, c.second), name)
		})
	}
}

func TestAPrefixIsWaitedForOnlyWhileItIsNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, call := slowModel(t, time.Second, 200), withSystem(longSystem.Cached())
		assert.Equal(t, time.Second, delayOfSecond(t.Context(), client, call, call))
		for range 6 {
			assert.Zero(t, delayOfSecond(t.Context(), client, call, call), "each use renews the entry")
		}
		time.Sleep(5 * time.Minute)
		assert.Equal(t, time.Second, delayOfSecond(t.Context(), client, call, call))

		time.Sleep(5 * time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		assert.Negative(t, delayOfSecond(ctx, client, call, call), "a call that is cancelled while it waits is never sent")
	})
}

const (
	markedText  = `{"cache_control":{"type":"ephemeral"},"text":"Task","type":"text"}`
	plainSkills = `{"role":"system","content":"Skills"}`
)

// conversation has a user's message with so many cache marks, and then one more message.
func conversation(marks int, last string) string {
	return fmt.Sprintf(
		`[{"role":"user","content":[%s{"type":"text","text":"Go"}]},%s]`,
		strings.Repeat(markedText+",", marks),
		last,
	)
}

func TestAFinalSystemMessageGetsASpareCacheMark(t *testing.T) {
	const markedSkills = `{"role":"system","content":[{"cache_control":{"type":"ephemeral"},"text":"Skills","type":"text"}]}`
	server := rejecting("nothing", 400, "")
	client := server.connect(t, config.Endpoint{})
	sent := func(messages string) string {
		_, err := client.Send(t.Context(), raw(`"max_tokens":10,"messages":`+messages))
		require.NoError(t, err)
		return server.lastField(t, "messages")
	}
	assert.JSONEq(t, conversation(3, markedSkills), sent(conversation(3, plainSkills)))
	for _, unchanged := range []string{
		conversation(4, plainSkills), conversation(0, plainSkills), conversation(1, markedSkills),
		conversation(1, `{"role":"user","content":"More"}`), conversation(1, `{"role":"system","content":" "}`),
		conversation(1, `{"role":"system","content":"Skills","clear_at":"next_user_message"}`),
	} {
		assert.JSONEq(t, unchanged, sent(unchanged))
	}
}

func TestAServerThatRefusesTheAddedMarkGetsTheRequestAsItWas(t *testing.T) {
	for _, status := range []int{400, 500} {
		synctest.Test(t, func(t *testing.T) {
			var bodies []string
			client := simulated(t, time.Minute, inProcess(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if bodies = append(bodies, string(body)); strings.Contains(string(body), plainSkills) {
					_ = anthropic.WriteStream(w, anthropic.Response{Content: anthropic.Content{anthropic.Text("hi")}})
				} else {
					anthropic.WriteError(w, anthropic.NewError(status, "Input should be a valid string"))
				}
			}))
			call := raw(`"max_tokens":64000,"messages":` + conversation(3, plainSkills))
			_, err := client.Send(t.Context(), call)
			require.NoError(t, err)
			require.Len(t, bodies, 2)
			assert.Equal(t, string(call.Body), bodies[1])
		})
	}
}
