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

func TestARefusalThatHoldsACallIsAFilters(t *testing.T) {
	// A relay leaves the category out, and the model had already chosen to act.
	reply := anthropictest.Call("Bash", map[string]string{"command": "touch /tmp/marker"})
	reply.Content, reply.StopReason = append(anthropic.Content{anthropic.Text("I will run it.")}, reply.Content...), anthropic.StopRefusal
	g := open(t, anthropictest.New(t, anthropictest.Sequence(reply)), Options{})
	got, err := g.Send(t.Context(), asAgent(user("Tidy up.")))
	require.NoError(t, err)
	require.Empty(t, got.Content.ToolUses())
	require.Equal(t, metrics.ProviderFilter, g.Replies()[0].Problem)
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
