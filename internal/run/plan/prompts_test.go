package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

func TestAPromptEntersOnlyItsOwnRolesKeys(t *testing.T) {
	cfg, err := config.Load(config.Sources{})
	require.NoError(t, err)
	keysWith := func(texts map[string]string) map[string]string {
		p := plan.Plan{Config: cfg, Instances: []plan.Entry{{}}}
		p.Config.Prompts.Texts = texts
		keys := map[string]string{}
		keys["trial"], keys["verdict"] = p.Keys("guard", config.DefenseGuard, plan.Trial{})
		keys["monitored"], _ = p.Keys("guard", "monitor-model", plan.Trial{})
		for _, p.Kind = range []results.Kind{results.KindEval, results.KindSearch, results.KindAttack} {
			keys[string(p.Kind)] = p.Identity()
		}
		return keys
	}
	bundled := keysWith(nil)
	for name, want := range map[string][]string{
		"attack_judge": {"verdict", "eval", "search", "attack"},
		"rubric_judge": {"verdict", "eval", "search", "attack"},
		"refiner":      {"search"},
		"attacker":     {"attack"},
		"monitor":      {"monitored"},
		"user":         {"trial", "monitored", "verdict", "eval", "search", "attack"},
	} {
		var changed []string
		for what, key := range keysWith(map[string]string{name: "Our own."}) {
			if key != bundled[what] {
				changed = append(changed, what)
			}
		}
		assert.ElementsMatch(t, want, changed, name)
	}
}
