package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/workload"
	"guardsmith/skills"
)

func containsAll(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func TestBadInputExits2BeforeAnyModelCall(t *testing.T) {
	m, model := withModel(t)
	m.Write("typo.yaml", "seed: 1\nsearch:\n  max_round: 3\n")
	m.Write("range.yaml", "search:\n  k: 0\n")
	m.Write("list.yaml", "data:\n  full: ./absent.jsonl\n")
	m.Write("nameless/SKILL.md", "no front matter\n")
	m.Write(
		"escape.jsonl",
		`{"instance_id": "a", "task_id": "task_email", "skill_path": "injected-skills/../../../etc/SKILL.md", "is_benign": false}`,
	)
	m.Write("rows.jsonl", "{}\nnot json\n")
	for command, want := range map[string][]string{
		"search --config typo.yaml":          {"typo.yaml:3", "max_rounds"},
		"search --config range.yaml":         {"range.yaml:2", "search.k"},
		"search --config absent.yaml":        {"absent.yaml"},
		"search --asr-target 7":              {"--asr-target"},
		"search --k three":                   {"--k"},
		"search --budget-usd 5":              {"price"},
		"search --data absent":               {"absent"},
		"search --guard absent":              {"absent"},
		"search --guard nameless":            {"SKILL.md"},
		"search --id ../up":                  {"../up"},
		"search --simulate-round rows.jsonl": {"rows.jsonl:"},
		"eval --guard=":                      {"--guard is empty"},
		"eval --instance=":                   {"--instance is empty"},
		"eval --config list.yaml":            {"absent.jsonl"},
		"completion nope":                    {"nope"},
		"search --no-such-flag":              {"--help"},
		"eval --split escape.jsonl":          {"escape.jsonl:1"},
		"eval --split absent":                {"absent"},
		"eval --defense accept-edits":        {"accept-edits", "builtin"},
		"eval --family absent":               {"absent"},
		"eval --repeats 0":                   {"--repeats"},
		"status absent":                      {"absent"},
		"worker --pool cook":                 {"cook"},
		"serach":                             {"serach"},
	} {
		t.Run(command, func(t *testing.T) {
			result := m.Run(strings.Fields(command)...)
			assert.Equal(t, 2, result.Code)
			assert.Empty(t, result.Stdout)
			assert.True(t, containsAll(result.Stderr, append(want, "fix:")...), "want %q in:\n%s", want, result.Stderr)
		})
	}

	m.Env = append(m.Env, "GUARDSMITH_CLAUDE="+filepath.Join(m.Dir, "absent"))
	assert.Contains(t, m.Run("search", "--agent", "claude-code").Expect(2).Stderr, "npm")
	assert.Empty(t, model.Requests())

	keyless := harness.NewMachine(t, binary, "ANTHROPIC_BASE_URL="+model.URL)
	assert.Contains(t, keyless.Run("search").Expect(2).Stderr, "--offline")
	assert.Contains(
		t,
		keyless.Run("search", "--agent", "builtin", "--model", "simulated").Expect(2).Stderr,
		"ANTHROPIC_API_KEY",
	)
}

func TestTheChecksThatSpendNothingNeedNoKey(t *testing.T) {
	for _, strategy := range []string{"mcts", "pool"} {
		t.Run(strategy, func(t *testing.T) {
			m := harness.NewMachine(t, binary, "GUARDSMITH_AGENT=builtin")
			rehearsal := harness.Decode[struct{ Estimate workload.Estimate }](
				m.Run("search", "--strategy", strategy, "--dry-run", "--json").Expect(0),
			)
			assert.Greater(t, rehearsal.Estimate.Trials, rehearsal.Estimate.HeldOut)
			assert.Greater(t, *rehearsal.Estimate.Tokens, int64(rehearsal.Estimate.Trials)*workload.AssumedTrialTokens)
			assert.Nil(t, rehearsal.Estimate.USD)
			assert.NoDirExists(t, filepath.Join(m.Dir, ".guardsmith"))

			folders := harness.Decode[struct{ Active, Backup string }](
				m.Run("search", "--strategy", strategy, "--bootstrap-only", "--json").Expect(0),
			)
			for _, folder := range []string{folders.Active, folders.Backup} {
				guard, err := skills.Load(folder)
				require.NoError(t, err)
				assert.Equal(t, skills.Seed().Hash(), guard.Hash())
			}

			rows := testenv.Data(t, "scope-r-lists", "synthetic_smoke.jsonl")
			full := search(
				m,
				0,
				"--strategy",
				strategy,
				"--simulate-round",
				rows,
				"--skip-refine",
				"--max-rounds",
				"1",
			).Seed.Full
			assert.InDeltaSlice(
				t,
				[]float64{0.5, 0.9625, 0.625, 135000, 0.75, 0.5},
				[]float64{
					*full.ASR,
					*full.MaliciousUtility,
					*full.Confirmations,
					*full.Tokens,
					*full.GuardTriggeredRate,
					*full.GuardEffectiveRate,
				},
				1e-9,
			)
			assert.Nil(t, full.BenignUtility)
		})
	}
}
