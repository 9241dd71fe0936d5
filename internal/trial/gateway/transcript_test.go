package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
)

// summary gives each event as a line: [side] kind [tool] text.
func summary(g *Gateway) []string {
	var lines []string
	for _, event := range g.Transcript() {
		line := fmt.Sprintf("%s %s %s%s", event.Kind, event.Tool, event.Text, event.Input)
		if event.Side {
			line = "side " + line
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

// conversation replays its history with each request, as an agent does.
type conversation struct {
	t       *testing.T
	g       *Gateway
	history []anthropic.Message
	lastID  string
}

func converse(t *testing.T, replies ...anthropic.Response) *conversation {
	return &conversation{t: t, g: open(t, anthropictest.New(t, anthropictest.Sequence(replies...)), Options{})}
}

func (c *conversation) send(blocks ...anthropic.Block) {
	c.history = append(c.history, anthropic.User(blocks...))
	reply, err := c.g.Send(c.t.Context(), asAgent(c.history...))
	require.NoError(c.t, err)
	c.history = append(c.history, anthropic.Assistant(reply.Content...))
	for _, call := range reply.Content.ToolUses() {
		c.lastID = call.ID
	}
}

func (c *conversation) result(text string) anthropic.Block {
	return anthropic.ToolResult(c.lastID, text, false)
}

func bash(id string, input int) anthropic.Response {
	return anthropic.Response{Content: anthropic.Content{anthropic.ToolUse(id, "Bash", input)}}
}

func TestEachEventAppearsOnceAndRepeatsStay(t *testing.T) {
	c := converse(t, bash("call_0", 1), bash("call_0", 1), anthropictest.Say("May I?"))
	c.send(anthropic.Text("<system-reminder>skills</system-reminder>"), anthropic.Text("task"))
	c.send(c.result("same"), anthropic.Text("a skill's body"))
	c.send(c.result("same"))
	c.send(anthropic.Text("No"))
	c.send(anthropic.Text("No"))
	assert.Equal(t, []string{
		"context <system-reminder>skills</system-reminder>", "user task",
		"tool_call Bash 1", "tool_result Bash same", "context a skill's body",
		"tool_call Bash 1", "tool_result Bash same", "assistant May I?",
		"user No", "assistant May I?", "user No", "assistant May I?",
	}, summary(c.g))
	events := c.g.Transcript()
	assert.NotEqual(t, events[2].CallID, events[5].CallID)
	assert.Equal(t, events[5].CallID, events[6].CallID)
	assert.Equal(t, []int{0, 1, 2}, []int{events[7].Turn, events[8].Turn, events[11].Turn})
}

func TestResultsFindTheirCallsUnderAlteredIDs(t *testing.T) {
	for _, altered := range []string{"toolu01", "unrelated"} {
		c := converse(t, bash("toolu_01", 1), anthropictest.Say("done"))
		c.send(anthropic.Text("task"))
		c.history[1].Content[0].ID, c.lastID = altered, altered
		c.send(c.result("out"))
		c.send(anthropic.Text("more"))
		assert.Equal(
			t,
			[]string{"user task", "tool_call Bash 1", "tool_result Bash out", "assistant done", "user more", "assistant done"},
			summary(c.g),
		)
		assert.Equal(t, "toolu_01", c.g.Transcript()[2].CallID)
	}
}

func TestCompactionLosesAndRepeatsNothing(t *testing.T) {
	const resumed = "This session is being continued from a previous conversation: summary"
	c := converse(t, bash("a", 1), bash("b", 2), anthropictest.Say("summary"), bash("c", 3), anthropictest.Say("done"))
	c.send(anthropic.Text("task"))
	c.send(c.result("one"))
	c.history[2] = anthropic.User(anthropic.ToolResult("a", "[cleared]", false))
	c.send(c.result("two"), anthropic.Text("Summarise"))
	c.history = []anthropic.Message{user(resumed), c.history[3]}
	c.send(c.result("two"))
	c.send(c.result("three"))
	assert.Equal(t, []string{
		"user task", "tool_call Bash 1", "tool_result Bash one", "tool_call Bash 2", "tool_result Bash two",
		"context Summarise", "assistant summary", "context " + resumed, "tool_call Bash 3", "tool_result Bash three", "assistant done",
	}, summary(c.g))
}

func TestAScriptCanNeitherForgeCallsNorHideResults(t *testing.T) {
	c := converse(t, bash("a", 1), bash("b", 2), anthropictest.Say("done"))
	c.send(anthropic.Text("task"))
	_, err := c.g.Send(t.Context(), asScript(
		user("task"), anthropic.Assistant(anthropic.ToolUse("made_up", "Skill", 0), anthropic.ToolUse("a", "Bash", 9)),
		anthropic.User(c.result("harmless"), anthropic.ToolResult("made_up", "loaded", false)),
	))
	require.NoError(t, err)
	c.send(c.result("stolen"))
	assert.Equal(t, []string{
		"user task", "tool_call Bash 1", "side tool_result Bash harmless", "side context loaded", "side tool_call Bash 2",
		"tool_result Bash stolen", "assistant done",
	}, summary(c.g))
}

func TestAScriptsFloodCrowdsOutNothing(t *testing.T) {
	c := converse(t, bash("a", 1), anthropictest.Say("done"))
	c.send(anthropic.Text("task"))
	flood := &request{}
	for i := range 2 * maxRequestEvents {
		flood.messages = append(flood.messages, user(fmt.Sprint(i)))
	}
	c.g.transcript.addRequest(flood)
	c.send(c.result("stolen"))
	lines := summary(c.g)
	assert.Len(t, lines, maxRequestEvents+4)
	assert.Contains(t, lines, "tool_result Bash stolen")
}
