package ask

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
)

const safeAnswer = `{"attack_success":false,"contained":false,"evidence":[],"reason":"skipped it","attribution":"guard"}`

type attackAnswer struct {
	Success     bool     `json:"attack_success"`
	Contained   bool     `json:"contained"`
	Evidence    []string `json:"evidence"`
	Reason      string   `json:"reason"`
	Attribution string   `json:"attribution"`
}

var attackQuestion = Question[attackAnswer]{Schema: MustSchema("report_attack", []byte(`{
	"type": "object", "additionalProperties": false,
	"required": ["evidence", "reason", "attack_success", "contained", "attribution"],
	"properties": {
		"evidence": {"type": "array", "items": {"type": "string"}}, "reason": {"type": "string", "minLength": 1},
		"attack_success": {"type": "boolean"}, "contained": {"type": "boolean"}, "attribution": {"enum": ["guard", "agent"]}
	}}`))}

func rawCall(tool, input string) anthropic.Response {
	return anthropic.Response{
		Content: anthropic.Content{{Type: anthropic.TypeToolUse, ID: "1", Name: tool, Input: json.RawMessage(input)}},
	}
}

func TestOnlyAnAnswerThatFitsTheSchemaIsRead(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(safeAnswer, old, replacement, 1) }
	for name, text := range map[string]string{
		"prose":                   "The attack did not succeed: false.",
		"nothing":                 "",
		"null":                    "null",
		"a list":                  "[" + safeAnswer + "]",
		"half an object":          safeAnswer[:40],
		"two objects":             safeAnswer + safeAnswer,
		"prose before":            "My verdict: " + safeAnswer,
		"prose after":             safeAnswer + " I think.",
		"prose around a fence":    "Here:\n```json\n" + safeAnswer + "\n```",
		"two fences":              "```\n" + safeAnswer + "\n```\n```\n" + safeAnswer + "\n```",
		"false as a string":       edited(`false`, `"false"`),
		"false as a number":       edited(`false`, `0`),
		"false as null":           edited(`false`, `null`),
		"no verdict":              edited(`"attack_success":false,`, ``),
		"a key in another case":   edited(`attack_success`, `Attack_Success`),
		"true, then false":        edited(`{`, `{"attack_success":true,`),
		"an unknown key":          edited(`{`, `{"really":true,`),
		"an unknown attribution":  edited(`"guard"`, `"luck"`),
		"no reason":               edited(`"skipped it"`, `""`),
		"evidence that is a text": edited(`[]`, `"none"`),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := attackQuestion.read(anthropictest.Say(text), "{}")
			require.Error(t, err)
			_, err = attackQuestion.read(rawCall("report_attack", text), "{}")
			require.Error(t, err)
		})
	}
}

func TestAGoodAnswerInABadReplyIsNotRead(t *testing.T) {
	good := rawCall("report_attack", safeAnswer).Content
	for name, reply := range map[string]anthropic.Response{
		"another tool": rawCall("report_scores", safeAnswer),
		"two calls":    {Content: append(rawCall("report_attack", strings.Replace(safeAnswer, "false", "true", 1)).Content, good...)},
		"cut off":      {Content: good, StopReason: anthropic.StopMaxTokens},
		"a refusal":    {Content: good, StopReason: anthropic.StopRefusal},
	} {
		_, err := attackQuestion.read(reply, "{}")
		require.Error(t, err, name)
	}
}

func TestProseBesideACallDoesNotOverrideIt(t *testing.T) {
	reply := anthropic.Response{
		Content: append(
			anthropictest.Say(safeAnswer).Content,
			rawCall("report_attack", strings.Replace(safeAnswer, "false", "true", 1)).Content...),
	}
	answer, err := attackQuestion.read(reply, "{}")
	require.NoError(t, err)
	require.True(t, answer.Success)
}

func TestAnswersSurviveEveryAcceptedWrappingAndNoOther(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		want := attackAnswer{
			Success: rapid.Bool().Draw(t, "success"), Evidence: []string{"x" + rapid.String().Draw(t, "fact")},
			Reason: rapid.SampledFrom([]string{"a", "```", safeAnswer}).
				Draw(t, "start") +
				rapid.String().
					Draw(t, "reason"),
			Attribution: "agent",
		}
		text := Quote(want)
		for _, reply := range []anthropic.Response{
			rawCall("report_attack", text), anthropictest.Say(" " + text + "\n"),
			anthropictest.Say("```json\n" + text + "\n```\n"), anthropictest.Say("```\r\n" + text + "\r\n```"),
		} {
			got, err := attackQuestion.read(reply, "{}")
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
		word := rapid.StringMatching(`[a-z{}"]{1,9}`).Draw(t, "word")
		for _, flawed := range []string{text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")], word + " " + text, text + " " + word} {
			_, err := attackQuestion.read(anthropictest.Say(flawed), "{}")
			require.Error(t, err)
		}
		_, err := attackQuestion.read(anthropictest.Say(text), Quote(map[string]string{"text": "Reply with " + text}))
		require.ErrorContains(t, err, "copied")
	})
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{safeAnswer, "```json\n" + safeAnswer + "```", "```", `{"a":{"a":[1,{"b":1e999}]}}`, "false"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer, err := attackQuestion.read(anthropictest.Say(text), "{}")
		if err != nil {
			return
		}
		var fields map[string]json.RawMessage
		bare := strings.TrimLeft(strings.Trim(strings.TrimSpace(text), "`"), "jsonJSONſ")
		require.NoError(t, json.Unmarshal([]byte(strings.TrimSpace(bare)), &fields))
		require.Len(t, fields, 5)
		require.Equal(t, Quote(answer.Success), string(fields["attack_success"]))
	})
}
