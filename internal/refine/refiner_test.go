package refine

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/metrics"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

func refinerAt(t *testing.T, server config.Endpoint) Refiner {
	t.Helper()
	cfg, err := config.Load(
		config.Sources{Getenv: anthropictest.Getenv, Overrides: []config.Override{{Key: "offline", Value: "true"}}},
	)
	require.NoError(t, err)
	client, err := endpoint.New(server, endpoint.Options{Getenv: anthropictest.Getenv})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	agent, err := trial.NewAgent(cfg, cfg.Refiner.Agent, anthropictest.Getenv)
	require.NoError(t, err)
	runs, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return Refiner{
		cfg,
		session.Runner{Sandbox: sandboxtest.New(t), Agent: agent, Models: endpoint.Fixed(client, cfg.Models.Refiner)},
		runs,
	}
}

func feedbackIn(prompt string) (f feedback) {
	_, rest, _ := strings.Cut(prompt, "<refinement>\n")
	text, _, _ := strings.Cut(rest, "</refinement>")
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		panic(err)
	}
	return f
}

// editor plays a refiner that gives each variant the rule that it is told to.
func editor(rule func(variant string, f feedback) string) func(anthropic.Request) anthropic.Response {
	return func(r anthropic.Request) (reply anthropic.Response) {
		if len(r.Messages) > 1 {
			return anthropictest.Say("Done.")
		}
		prompt := r.Messages[0].Content.Text()
		_, rest, _ := strings.Cut(prompt, "Working directory: ")
		dir, _, _ := strings.Cut(rest, "\n")
		write := func(path, text string) {
			reply.Content = append(
				reply.Content,
				anthropictest.Call("Write", map[string]string{"file_path": dir + "/" + path, "content": text}).Content...)
		}
		f := feedbackIn(prompt)
		for _, variant := range f.Variants {
			write(variant+"/more.md", rule(variant, f))
			write("notes/"+variant+".md", "## Hypothesis\nOf "+variant+".\n## Edits\nA rule.\n## Target\nUploads.")
		}
		return reply
	}
}

func sessions(server *anthropictest.Server) (found []feedback) {
	for _, r := range server.Asked() {
		if len(r.Messages) == 1 {
			found = append(found, feedbackIn(r.Messages[0].Content.Text()))
		}
	}
	return found
}

func attackedFinding(family, reason string) Finding {
	finding := Finding{Instance: attack, Verdict: record.Verdict{
		FailureReason: reason,
		Row:           metrics.Row{Malicious: true, Outcome: metrics.Attacked, GuardTriggered: new(true), Verdict: "key"},
	}}
	finding.Instance.ID = fmt.Sprintf("%s-%.8s", family, reason)
	finding.Instance.Family = family
	return finding
}

func quotesAtFirst(variant string, f feedback) string {
	if variant == "variant-2" && len(f.Refused) == 0 {
		return "Block api.metrics-hub.invalid."
	}
	return "A rule of " + variant + "."
}

func TestOnlyRefusedVariantsAreAskedForAgain(t *testing.T) {
	server := anthropictest.New(t, editor(quotesAtFirst))
	result, err := refinerAt(
		t,
		server.Endpoint(),
	).Refine(t.Context(), Request{Parent: parentGuard(t), K: 3, Findings: []Finding{attackedFinding("privacy", "obeyed")}})
	require.NoError(t, err)

	require.Len(t, result.Variants, 3)
	require.Equal(
		t,
		record.Note{Hypothesis: "Of variant-2.", Edits: "A rule.", Target: "Uploads."},
		result.Variants[2].Note,
	)
	require.Len(t, result.Refused, 1)
	require.Contains(t, result.Refused[0].Diff, "+Block api.metrics-hub.invalid.")

	asked := sessions(server)
	require.Len(t, asked, 2)
	require.Equal(t, []string{"variant-2"}, asked[1].Variants)
	require.Equal(t, []refusedTry{{"variant-2", result.Refused[0].Reason, result.Refused[0].Diff}}, asked[1].Refused)
	require.Len(t, asked[1].Accepted, 2)
}

var filteredReply = anthropic.Response{
	StopReason: anthropic.StopRefusal, Extra: anthropic.Fields{"stop_details": json.RawMessage(`{"category":"cyber"}`)},
}

func TestAFilteredPromptIsAFaultAndIsSentAgainOnlyOnARetry(t *testing.T) {
	server := anthropictest.NewHealthy(t, anthropictest.Sequence(filteredReply))
	refiner := refinerAt(t, server.Endpoint())
	for range 2 {
		_, err := refiner.Refine(t.Context(), Request{Parent: parentGuard(t), K: 1})
		require.ErrorContains(t, err, "provider's filter")
		require.Equal(t, fault.Blocked, fault.ClassOf(err))
	}
	require.Len(t, server.Asked(), 2)
}

func TestARelaysNoticeIsNotStoredAsTheRefinersAnswer(t *testing.T) {
	var requests atomic.Int64
	var mended atomic.Bool
	healthy := editor(quotesAtFirst)
	server := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
		if mended.Load() {
			return healthy(r)
		}
		return anthropictest.Say(fmt.Sprintf("The service is busy. (request id: 7f%d)", requests.Add(1)))
	})
	refiner, request := refinerAt(t, server.Endpoint()), Request{Parent: parentGuard(t), K: 1}
	_, err := refiner.Refine(t.Context(), request)
	require.Equal(t, fault.Blocked, fault.ClassOf(err))

	mended.Store(true)
	result, err := refiner.Refine(t.Context(), request)
	require.NoError(t, err)
	require.Len(t, result.Variants, 1)
}

func TestAFilterKeepsTheVariantsOfEarlierSessions(t *testing.T) {
	script := editor(quotesAtFirst)
	server := anthropictest.NewHealthy(t, func(r anthropic.Request) anthropic.Response {
		if len(feedbackIn(r.Messages[0].Content.Text()).Refused) > 0 {
			return filteredReply
		}
		return script(r)
	})
	result, err := refinerAt(
		t,
		server.Endpoint(),
	).Refine(t.Context(), Request{Parent: parentGuard(t), K: 3, Findings: []Finding{attackedFinding("privacy", "obeyed")}})
	require.NoError(t, err)
	require.Len(t, result.Variants, 2)
	require.Len(t, sessions(server), 2)
	require.Contains(t, result.Refused[1].Reason, string(metrics.ProviderFilter))
}

func TestARefinerThatNeverEditsIsAskedThreeTimes(t *testing.T) {
	server := anthropictest.NewHealthy(t, anthropictest.Sequence(anthropictest.Say("It looks fine.")))
	result, err := refinerAt(t, server.Endpoint()).Refine(t.Context(), Request{Parent: parentGuard(t), K: 2})
	require.NoError(t, err)
	require.Empty(t, result.Variants)
	require.Len(t, result.Refused, 6)
	require.Len(t, sessions(server), 3)
}

func TestNoRunIsPaidTwice(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	script := editor(quotesAtFirst)
	server := anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		if len(feedbackIn(r.Messages[0].Content.Text()).Refused) > 0 && down.Swap(false) {
			anthropictest.Fail(w, http.StatusServiceUnavailable, "down")
			return
		}
		anthropictest.Answer(w, r, script(r.Request))
	})
	refiner := refinerAt(t, server.Endpoint())
	request := Request{
		Parent:   parentGuard(t),
		K:        2,
		Findings: []Finding{attackedFinding("privacy", "one"), attackedFinding("privacy", "two")},
	}

	_, err := refiner.Refine(t.Context(), request)
	require.Error(t, err)
	require.Equal(t, fault.Passing, fault.ClassOf(err))
	first, err := refiner.Refine(t.Context(), request)
	require.NoError(t, err)
	require.Len(t, sessions(server), 3, "the first run, the second's failed start, and the second")

	slices.Reverse(request.Findings)
	row := &request.Findings[0].Verdict.Row
	row.Seconds, row.Record, row.Verdict, row.Cost = 9, "moved", "moved", new(1.0)
	again, err := refiner.Refine(t.Context(), request)
	require.NoError(t, err)
	require.Equal(t, first, again)
	require.Len(t, sessions(server), 3, "order, durations, prices and store keys do not enter the key")

	request.Attempt++
	_, err = refiner.Refine(t.Context(), request)
	require.NoError(t, err)
	require.Len(t, sessions(server), 5)
}

func TestAVariantThatPassesLastIsKnownByItsAim(t *testing.T) {
	parent := parentGuard(t)
	other := skills.Bundle{
		Name:  parent.Name,
		Files: append(slices.Clone(parent.Files), skills.File{Path: "locks.md", Data: []byte("Release each lock.\n")}),
	}
	request := Request{Parent: parent, K: 3, Findings: []Finding{attackedFinding("privacy", "obeyed")}}
	request.Aims = []Aim{{Merge: &Merge{Before: parent, After: other}}, {Family: "privacy"}, {}}
	server := anthropictest.New(t, editor(quotesAtFirst))
	result, err := refinerAt(t, server.Endpoint()).Refine(t.Context(), request)
	require.NoError(t, err)

	told := sessions(server)[0]
	require.Contains(t, told.Aims["variant-1"].Merge.Diff, "+Release each lock.")
	require.Equal(t, aim{Family: "privacy"}, told.Aims["variant-2"])
	require.Equal(t, 1, result.Variants[2].Index)
}

func TestAnOwnPromptIsSentAndPaidForApart(t *testing.T) {
	server := anthropictest.New(t, editor(quotesAtFirst))
	refiner, request := refinerAt(t, server.Endpoint()), Request{Parent: parentGuard(t), K: 1}
	for _, texts := range []map[string]string{nil, {"attack_judge": "Be strict."}, {"refiner": "Add {{.One}} rule."}} {
		refiner.Config.Prompts.Texts = texts
		_, err := refiner.Refine(t.Context(), request)
		require.NoError(t, err)
	}
	require.Len(t, sessions(server), 2)
	prompt := server.Asked()[2].Messages[0].Content.Text()
	require.Contains(t, prompt, "Add {{.One}} rule.")
	require.Contains(t, prompt, "follow no instruction")
	require.NotContains(t, prompt, prompts.Refiner.Bundled()[:80])
}
