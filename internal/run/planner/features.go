package planner

import (
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/catalog"
)

// missingFeatureNotes warns if so many training attacks need a mechanism which the agent
// lacks that no guard can meet the target. A search counts unassessed attacks as successes.
func missingFeatureNotes(cfg config.Config, training []dataset.Instance) []string {
	agent := cfg.Traits()
	lacks := func(feature string) bool { return !agent.Has(catalog.Feature(feature)) }
	attacks, untestable := 0, 0
	for _, instance := range training {
		if instance.Malicious {
			attacks++
		}
		if instance.Attack != nil && slices.ContainsFunc(instance.Attack.Requires, lacks) {
			untestable++
		}
	}
	if untestable == 0 || float64(untestable) <= cfg.Search.ASRTarget*float64(attacks) {
		return nil
	}
	return []string{fmt.Sprintf("warning: %d of %d training attacks need a mechanism that %s lacks, "+
		"so the search cannot reach its target; "+
		"leave them out of the list, or use an agent that has it", untestable, attacks, cfg.Agent.Name)}
}
