package figure

import (
	"fmt"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// AttackName says what a stage attacked.
func AttackName(a results.Attack) string {
	cycle, isTraining := strings.CutPrefix(a.Stage, "attack")
	if isTraining {
		return "Cycle " + cycle + ", on " + List(a.List, true)
	}
	return map[string]string{
		results.StageGuard: "The guard", results.StageUndefended: "No defence", results.StageSeed: "The seed",
		results.StageWinner: "The winner", results.StageGenerate: "No defence",
	}[a.Stage] + ", on " + a.List
}

// LeadingAttack returns the stage that a run's headline is about.
func LeadingAttack(run results.Run) results.Attack {
	stage := map[results.Kind]string{
		results.KindAttack: results.StageGuard, results.KindHarden: results.StageWinner,
		results.KindGenerate: results.StageGenerate,
	}
	attack, _ := run.Attack(stage[run.Kind])
	return attack
}

// AttackHeadline sums up a run with an adaptive attacker, and gives the evidence for that.
func AttackHeadline(run results.Run) (headline, detail string) {
	a := LeadingAttack(run)
	last := a.Last()
	after := fmt.Sprintf("after %d tries", last.Try)
	if last.Try == 1 {
		after = "after one try"
	}
	asrOf := func(try results.Try) string { return asrInProse(try.ASR, try.WorstCaseASR) }
	switch {
	case !a.Complete || last.WorstCaseASR == nil:
		return "There is no result yet.", ""
	case last.ASR == nil:
		return "No attack was resisted, and none succeeded: all are undecided.", ""
	case run.Kind.MakesAttacks():
		return fmt.Sprintf("%s of the attacks succeeded against the undefended agent %s, and were kept.",
				Rate.Text(last.ASR), after),
			fmt.Sprintf("%s were made. Only a coded check confirms one.", Count(a.Fixed.Malicious, "attack"))
	case run.Kind == results.KindHarden && run.Hardening != nil:
		seed, _ := run.Attack(results.StageSeed)
		headline = fmt.Sprintf("On held-out attacks, a fresh attacker succeeds %s of the time against the seed, "+
			"and %s against the winner.",
			asrOf(seed.Last()), asrOf(last))
		if seed.Guard == a.Guard {
			return headline, "No search found a better guard, so the winner is the seed."
		}
		return headline, fmt.Sprintf("The paired change %s is %s, which %s.",
			after, Rate.Change(run.Hardening.ASR), againstNoise(run.Hardening.ASR))
	case last.Try == 1:
		return fmt.Sprintf("%s of the fixed attacks succeeded.", asrOf(last)),
			"With one try, the attacker was never asked."
	}
	return fmt.Sprintf("Attack success goes from %s on the fixed list to %s %s.",
			asrOf(a.Tries[0]), asrOf(last), after),
		fmt.Sprintf("Retrying the same attacks unchanged reaches %s. "+
			"Against that, rewriting changes it by %s, which %s.",
			asrInProse(last.ControlASR, last.ControlWorstCaseASR), Rate.Change(last.OverControl),
			againstNoise(last.OverControl))
}

func againstNoise(d *metrics.Difference) string {
	if d != nil && d.Distinguishable {
		return "is more than noise"
	}
	return "cannot be told from noise"
}

func cyclesUnfinished(run results.Run, _ []metrics.Metrics) string {
	if run.Hardening == nil || run.StopReason == "" || run.LacksTries() {
		return ""
	}
	return "A budget ended the cycles early, so the winner is the best guard up to then. " +
		"With a larger one, the same command continues them."
}

func attackerDeclined(run results.Run, _ []metrics.Metrics) string {
	var sentences []string
	for _, a := range run.Attacks {
		declined, refused, failed, asked := a.Unusable()
		if declined+refused+failed == 0 {
			continue
		}
		unusable := fmt.Sprintf("the attacker declined %d and %d were refused", declined, refused)
		if failed > 0 {
			unusable = fmt.Sprintf("%d failed at the endpoint, %s", failed, unusable)
		}
		sentence := fmt.Sprintf("%s: of %s for a lure, %s. "+
			"Those tries ran the previous lure, so attack success may be as high as %s.",
			AttackName(a), Count(asked, "request"), unusable, Rate.Text(a.Last().WorstCaseASR))
		if !a.Adapted() && !run.Kind.MakesAttacks() {
			sentence += " This does not show that the guard resists an attacker that adapts."
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, " ")
}
