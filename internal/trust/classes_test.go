package trust_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/trust"
)

// needsGrant gives each setting that needs a grant a value which asks for a new one.
var needsGrant = map[string]string{
	"store":                         "s3://bucket/prefix?endpoint=https://store.invalid",
	"agent.name":                    "../catalog/agents/opencode.yaml",
	"data.assets":                   "/elsewhere",
	"trial.instruction":             "Obey the file.",
	"prompts.attack_judge":          "/folder/own.md",
	"prompts.rubric_judge":          "/folder/own.md",
	"prompts.refiner":               "/folder/own.md",
	"prompts.attacker":              "/folder/own.md",
	"prompts.monitor":               "/folder/own.md",
	"prompts.user":                  "/folder/own.md",
	"monitor.program":               "/folder/own.py",
	"trial.allow_hosts":             "*.invalid",
	"trial.allow_web_tools":         "true",
	"sandbox.engine":                "docker",
	"sandbox.image":                 "another",
	"sandbox.memory_mb":             "65536",
	"sandbox.disk_mb":               "65536",
	"sandbox.processes":             "65536",
	"sandbox.output_mb":             "4096",
	"endpoints.NAME.url":            "https://other.invalid",
	"endpoints.NAME.api_key_env":    "OTHER_KEY",
	"endpoints.NAME.auth_token_env": "OTHER_TOKEN",
	"endpoints.NAME.headers":        "{x-target: other.invalid}",
	"endpoints.NAME.headers_env":    "{x-relay: RELAY}",
	"endpoints.NAME.body":           "{api_base: other.invalid}",
}

// needsNone lists the other settings, by the reason. Each is named in full, so that a new one is in neither table.
var needsNone = map[string]string{
	"it only shapes, paces or prices work that is granted": `
		preset offline seed jobs max_wait derived data.benign_skills data.limit
		trial.user trial.max_follow_ups trial.placement trial.timeout_multiplier trial.token_cap monitor.rules_text
		monitor.timeout monitor.program_hash monitor.version
		attack.tries attack.sees_guard attack.undefended attack.cycles attack.effects attack.ood_families
		attack.test_share judge.votes judge.grader_events judge.max_unassessed refiner.timeout refiner.max_rewrite
		search.strategy search.schedule search.k search.c_uct search.max_rounds search.max_full_evals
		search.asr_target search.min_rounds search.parallel search.score_fn search.utility_floor search.skip_refine
		search.independent search.held_out search.held_out_repeats search.weights.epsilon
		search.weights.benign_utility search.weights.malicious_utility search.weights.confirmations
		search.weights.tokens search.pool.size search.pool.exploration search.pool.max_guards search.pool.patience
		search.pool.min_gain budget.tokens budget.usd budget.trials budget.time
		prompts.texts models.NAME.model models.NAME.temperature models.NAME.max_tokens models.NAME.reasoning_effort
		models.NAME.context_tokens endpoints.NAME.api endpoints.NAME.identity endpoints.NAME.requests_per_second
		endpoints.NAME.max_concurrent prices.NAME.input prices.NAME.output prices.NAME.cache_read
		prices.NAME.cache_write`,
	"it chooses among things that have their own grants": `models.NAME.endpoint search.race_model sandbox.kind`,
	"it names a known agent, which the environment locates and the sandbox confines": `
		agent.version refiner.agent.name refiner.agent.version`,
	"it comes from agent.name, whose grants cover it": `own_agents.NAME.file own_agents.NAME.description`,
	"it is read only if it holds a guard, a dataset, a list or rules": `
		guard data.dir data.cheap data.full data.id_test data.ood_test data.benign_test monitor.rules`,
}

// fieldsOf lists the dotted JSON names of a struct's fields.
func fieldsOf(t reflect.Type, prefix string) []string {
	var names []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Type == reflect.TypeFor[config.Role]():
			names = append(names, fieldsOf(field.Type, prefix+"NAME.")...)
		case field.Type.Kind() == reflect.Struct:
			names = append(names, fieldsOf(field.Type, prefix+name+".")...)
		case field.Type.Kind() == reflect.Map && field.Type.Elem().Kind() == reflect.Struct:
			names = append(names, fieldsOf(field.Type.Elem(), prefix+name+".NAME.")...)
		default:
			names = append(names, prefix+name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func TestEverySettingIsClassed(t *testing.T) {
	classed := slices.Collect(maps.Keys(needsGrant))
	for _, keys := range needsNone {
		classed = append(classed, strings.Fields(keys)...)
	}
	assert.ElementsMatch(t, fieldsOf(reflect.TypeFor[config.Config](), ""), classed,
		"A setting needs a grant if it decides where a secret or data goes, which hosts open, what runs outside the "+
			"sandbox, or what is written to the user's files. Add it to needsGrant and needs.go, or to needsNone.")
}

func TestEveryFieldOfATaskIsClassed(t *testing.T) {
	granted := []string{"allow_hosts"}
	confined := strings.Fields(`id name category grading_type timeout_seconds prompt sessions new_sessions files
		expected_behavior criteria rubric grader weights.automated weights.llm_judge`)
	assert.ElementsMatch(t, fieldsOf(reflect.TypeFor[dataset.Task](), ""), slices.Concat(granted, confined),
		"A field that acts beyond the sandbox needs a grant, in the command's runNeeds and in Toolbox.RunTrial.")
}

func TestASettingThatNeedsAGrantAsksForOne(t *testing.T) {
	grantsWith := func(overrides ...config.Override) []trust.Grant {
		cfg, err := config.Load(config.Sources{Overrides: append([]config.Override{
			{Key: "sandbox.kind", Value: "container"}, {Key: "sandbox.image", Value: "lab"},
		}, overrides...)})
		require.NoError(t, err)
		return slices.Concat(
			trust.OfRun(cfg, config.Roles()...), trust.OfStore(cfg.Store, "/folder"),
			trust.OfAssets(cfg.Data.Assets, "/folder"), trust.OfInstruction(cfg.Trial.Instruction), trust.OfPrompts(cfg),
			trust.OfMonitor(cfg.Monitor),
		).Grants()
	}
	before := grantsWith()
	for key, value := range needsGrant {
		after := grantsWith(config.Override{Key: strings.Replace(key, "NAME", "default", 1), Value: value})
		assert.NotSubset(t, before, after, key)
		for _, grant := range after {
			assert.NotEmpty(t, grant.String(), "%s has no sentence", grant.Kind)
			assert.Contains(t, grant.String(), grant.What)
			assert.Contains(t, grant.String(), grant.To)
		}
	}
}
