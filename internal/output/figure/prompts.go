package figure

import (
	"slices"
	"strings"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/prompts"
	"guardsmith/internal/run/results"
)

// ownPrompts names the prompts that shaped a run and were not the bundled ones.
func ownPrompts(run results.Run, _ []metrics.Metrics) string {
	hasMonitorPrompt := func(m results.Measurement) bool {
		d, _ := defense.Lookup(m.Defense)
		return d.Monitor == defense.Model
	}
	unused := map[string]bool{
		prompts.Refiner.Name:  !run.Kind.Searches(),
		prompts.Attacker.Name: !run.Kind.HasAttacker(),
		prompts.Monitor.Name:  !slices.ContainsFunc(run.Measurements, hasMonitorPrompt),
	}
	var own []string
	for _, prompt := range prompts.All() {
		if prompt.Own(run.Config) != "" && !unused[prompt.Name] {
			own = append(own, prompt.Setting()+" ("+prompt.Fingerprint(run.Config)+")")
		}
	}
	if own == nil {
		return ""
	}
	return "These figures rest on guidance that is not Guardsmith's: " + strings.Join(own, ", ") +
		". Publish it with them."
}
