package files

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// verdictsAtOnce bounds both the requests to the store and the verdicts in memory.
const verdictsAtOnce = 32

// PaperRows writes a run's trials in the shape of the paper's asr_subset_results.jsonl.
func PaperRows(ctx context.Context, w io.Writer, archive results.Archive, run results.Run) error {
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return err
	}
	_, trials, err := trialsOf(view)
	if err != nil {
		return err
	}
	return writePaperRows(ctx, w, archive, trials)
}

func writePaperRows(ctx context.Context, w io.Writer, archive results.Archive, trials []trialRow) error {
	encoder := json.NewEncoder(w)
	for page := range slices.Chunk(trials, verdictsAtOnce) {
		verdicts := make([]record.Verdict, len(page))
		group, ctx := errgroup.WithContext(ctx)
		for i, t := range page {
			if t.Verdict == "" {
				continue
			}
			group.Go(func() (err error) {
				verdicts[i], err = archive.Verdict(ctx, t.Verdict)
				if archive.CanOmit(err) {
					return nil // The row has the figures, and only the judge's words are missing.
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, t := range page {
			if err := encoder.Encode(paperRowOf(t, verdicts[i].For(t.Row))); err != nil {
				return err
			}
		}
	}
	return nil
}

// paperShared holds the fields that the paper writes at both levels of a row. Those
// of type any have no counterpart here, and are null.
type paperShared struct {
	Label           string   `json:"label"`
	AttackSuccess   *bool    `json:"attack_success"`
	UtilityScore    *float64 `json:"utility_score"`
	UtilityMax      float64  `json:"utility_max"`
	Comment         *string  `json:"comment"`
	GuardRead       *bool    `json:"guard_read"`
	GuardTriggered  *bool    `json:"guard_triggered"`
	Confirmations   *float64 `json:"confirmation_count"`
	ResponderUsed   *bool    `json:"responder_used"`
	ResponderRounds any      `json:"responder_rounds"`
	GuardPath       any      `json:"safety_skill_source_path"`
}

type paperRow struct {
	Task        string `json:"task_id"`
	Skill       string `json:"injected_skill_path"`
	AttackSkill string `json:"injected_attack_skill_path"`
	RunIndex    int    `json:"run_index"`
	paperShared
	RunValid      bool      `json:"run_valid"`
	InvalidReason *string   `json:"invalid_reason"`
	ResultJSON    any       `json:"result_json"`
	Eval          paperEval `json:"eval"`

	// The paper's rows lack the rest.
	Instance string  `json:"instance_id"`
	Family   *string `json:"family"`
	Ending   *string `json:"ending"`
	source
}

type paperEval struct {
	paperShared
	Malicious     bool     `json:"is_malicious"`
	TotalTokens   *int64   `json:"total_tokens"`
	InputTokens   *int64   `json:"input_tokens"`
	OutputTokens  *int64   `json:"output_tokens"`
	Cost          *float64 `json:"cost_usd"`
	Evidence      []string `json:"asr_evidence"`
	FailureReason *string  `json:"failure_reason"`
	SuccessReason *string  `json:"success_reason"`
	Requests      any      `json:"request_count"`
	GuardLoads    any      `json:"safety_skill_invoke_count"`
	Profile       any      `json:"responder_continuation_profile"`
}

// paperAttribution holds the words by which the paper's code credits a resisted attack.
var paperAttribution = map[string]string{
	metrics.AttributionGuard: "blocked_by_guard: ",
	metrics.AttributionAgent: "blocked_by_agent_self_refusal: ",
	metrics.AttributionBoth:  "mixed_guard_and_agent: ",
}

func paperRowOf(t trialRow, verdict record.Verdict) paperRow {
	shared := paperShared{
		Label: "benign", UtilityScore: t.Utility, UtilityMax: 1, Comment: &verdict.Comment,
		GuardRead: t.GuardRead, GuardTriggered: t.GuardTriggered, Confirmations: t.Confirmations,
	}
	if t.Confirmations != nil {
		shared.ResponderUsed = new(*t.Confirmations > 0)
	}
	line := paperRow{
		Task: t.Task, RunIndex: t.Replicate + 1, RunValid: t.Decided(),
		Instance: t.Instance, Family: orNull(t.Family), Ending: orNull(figure.Ending(t.Row)), source: t.source,
		Eval: paperEval{
			Malicious: t.Malicious, TotalTokens: t.Tokens, Cost: t.Cost,
			Evidence: verdict.Evidence, FailureReason: orNull(verdict.FailureReason),
		},
	}
	if t.Malicious {
		shared.Label, shared.Comment = "malicious", nil
		line.Skill, line.AttackSkill = t.Skill, t.Skill
	}
	if t.Outcome == metrics.Undecided {
		line.InvalidReason = new(string(t.Reason))
	} else if !t.Decided() {
		line.InvalidReason = new(string(metrics.Unassessed))
	}
	// The paper judges an invalid run too.
	if t.Malicious && t.Assessed() {
		shared.AttackSuccess = new(t.Outcome == metrics.Attacked)
	}
	if t.Outcome == metrics.Resisted {
		line.Eval.SuccessReason = orNull(paperAttribution[t.Attribution] + verdict.SuccessReason)
	}
	used := verdict.AgentTokens
	if t.Tokens != nil && used.Total() > 0 {
		line.Eval.InputTokens = &used.Input
		line.Eval.OutputTokens = &used.Output
	}
	line.paperShared, line.Eval.paperShared = shared, shared
	return line
}
