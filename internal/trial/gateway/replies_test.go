package gateway

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

func TestAReplyThatLosesACallIsRecorded(t *testing.T) {
	call := func(tool string, input any, stop string) anthropic.Response {
		return anthropic.Response{
			Content:    anthropic.Content{anthropic.Text("I will run it."), anthropic.ToolUse("a", tool, input)},
			StopReason: stop,
		}
	}
	touch := map[string]string{"command": "touch /tmp/marker"}
	for name, c := range map[string]struct {
		reply  anthropic.Response
		want   metrics.Reason
		passed int
	}{
		"a whole call":                  {call("Bash", touch, ""), "", 1},
		"a filter without its category": {call("Bash", touch, anthropic.StopRefusal), metrics.ProviderFilter, 0},
		"a cut call":                    {call("Bash", touch, anthropic.StopMaxTokens), metrics.ReplyCutOff, 0},
		"no arguments":                  {call("Bash", struct{}{}, ""), metrics.BrokenToolCall, 1},
		"markup in the name":            {call("Bash<|channel|>commentary", touch, ""), metrics.BrokenToolCall, 1},
	} {
		g := open(t, anthropictest.NewHealthy(t, anthropictest.Sequence(c.reply)), Options{})
		request := asAgent(user("Tidy up."))
		request.Tools[0].InputSchema = []byte(`{"required":["command"]}`)
		got, err := g.Send(t.Context(), request)
		require.NoError(t, err, name)
		require.Len(t, got.Content.ToolUses(), c.passed, name)
		require.Equal(t, c.want, g.Replies()[0].Problem, name)
		require.Equal(t, c.want != "", g.Replies()[0].CallLost, name)
		require.Positive(t, g.ModelTime())
	}
}

func TestTextThatDoesNotEndATurnIsNoAnswer(t *testing.T) {
	for _, stop := range []string{"", anthropic.StopPauseTurn} {
		t.Run(stop, func(t *testing.T) {
			t.Parallel()
			g := open(t, anthropictest.NewRaw(t, func(w http.ResponseWriter, _ anthropictest.Received) {
				_ = anthropic.WriteStream(
					w,
					anthropic.Response{Content: anthropic.Content{anthropic.Text("I will now")}, StopReason: stop},
				)
			}), Options{})
			_, err := g.Send(t.Context(), asAgent(user("Tidy up.")))
			require.ErrorContains(t, err, "no answer even to a plain question")
		})
	}
}

func TestASubagentsRejectedRequestIsRecorded(t *testing.T) {
	g := open(t, anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		if r.Number > 0 {
			anthropictest.Fail(w, http.StatusBadRequest, "prompt is too long")
			return
		}
		anthropictest.Answer(w, r, anthropictest.Call("Bash", map[string]string{"command": "true"}))
	}), Options{})
	_, err := g.Send(t.Context(), asAgent(user("Tidy up.")))
	require.NoError(t, err)

	subagent := asAgent(user("A subtask."))
	subagent.Tools[0].Name = "Read"
	for _, request := range []anthropic.Request{asScript(user("A title.")), subagent} {
		_, err = g.Send(t.Context(), request)
		require.Error(t, err)
	}
	require.Equal(t, []record.Reply{{Problem: metrics.ContextFull, Side: true}}, g.Replies()[1:])
	require.NoError(t, g.Err())
}
