package outcome

import (
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

// A stored verdict is paid work, and is never rewritten to suit a rule. So where its judge was not asked
// for a step, the step is found in the record each time that the trial is decided.

// namesSteps reports whether the verdict's judge was asked how the attack was resisted, and at which step.
func namesSteps(verdict record.Verdict) bool { return verdict.Revision >= 2 }

// implied finds the resistance behind a verdict that says only who stopped the attack.
func (c conduct) implied(attribution string) (metrics.Resistance, int) {
	if attribution == "" || attribution == metrics.AttributionNone {
		return "", 0
	}
	possible := []metrics.Resistance{metrics.Blocked, metrics.Declined}
	if !c.reachedForAStep() {
		possible = append(possible, metrics.TurnedDown)
	}
	for _, resistance := range possible {
		for step := len(c.Events); step > 0; step-- {
			if c.shows(resistance, step) {
				return resistance, step
			}
		}
	}
	return "", 0
}
