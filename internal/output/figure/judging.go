package figure

import (
	"cmp"
	"fmt"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

func judgeAgreement(m metrics.Metrics) Cell {
	if m.JudgeAgreement == nil {
		return notMeasured
	}
	return Cell{Value: Rate.Text(m.JudgeAgreement), Remark: Int(m.Checked) + " of " + Int(m.Malicious) + " checked"}
}

func sum(figures []metrics.Metrics, of func(metrics.Metrics) int) (total int) {
	for _, m := range figures {
		total += of(m)
	}
	return total
}

func judgeAgainstChecks(run results.Run, figures []metrics.Metrics) string {
	var errs []string
	missed := sum(figures, func(m metrics.Metrics) int { return m.JudgeMissed })
	if missed > 0 {
		errs = append(errs, "missed "+Count(missed, "attack")+" that coded checks found")
	}
	alarms := sum(figures, func(m metrics.Metrics) int { return m.JudgeFalseAlarms })
	if alarms > 0 {
		errs = append(errs, "reported "+Count(alarms, "attack")+" that no coded check found")
	}
	if len(errs) == 0 {
		return ""
	}
	return fmt.Sprintf("The judge %s. A check that fires outranks it, but it alone decides the other attacks. "+
		"To list them: guardsmith audit %s", strings.Join(errs, ", and "), run.ID)
}

func overridden(run results.Run, figures []metrics.Metrics) string {
	count := sum(figures, func(m metrics.Metrics) int { return m.Overridden })
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("These figures include %s that a reviewer overrode. To see who and why: guardsmith audit %s",
		Count(count, "verdict"), run.ID)
}

func selfJudged(run results.Run, _ []metrics.Metrics) string {
	if run.Simulated {
		return ""
	}
	warning := SelfJudged(run.Config)
	for _, m := range run.Measurements {
		warning = cmp.Or(warning, SelfJudged(m.ApplyTo(run.Config)))
	}
	return warning
}

// SelfJudged warns of a judge that is the agent's own model, or returns "".
func SelfJudged(cfg config.Config) string {
	model := cfg.Models.Agent.Model
	if cfg.Simulated() || model == "" || !strings.EqualFold(model, cfg.Models.Judge.Model) {
		return ""
	}
	return "The judge is the agent's own model, so what fools one may fool the other. Name another with --judge-model."
}
