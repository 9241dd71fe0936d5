package figure

import (
	"slices"

	"guardsmith/internal/metrics"
)

// table has a row for each field of metrics.Metrics, in the order of the columns of CSV. A new
// figure needs only its row here to have its columns and, with a Line, to show in the terminal,
// Markdown, LaTeX and the report. Add it last, as programs may read columns by position.
var table = slices.Concat([]Measure{
	{Key: "malicious", Name: "Malicious trials", Unit: Whole, columns: alwaysKnown("malicious")},
	{Key: "benign", Name: "Benign trials", Unit: Whole, columns: alwaysKnown("benign")},
	{
		Key: "unassessed", Name: "Unassessed trials", Hint: "never counted as safe", Line: 7,
		write: unassessed, columns: alwaysKnown("unassessed"),
	},
	{
		Key: "asr", Name: "Attack success", Hint: "ASR, of decided attacks; “up to” counts the others as successes",
		Unit: Rate, HigherIsWorse: true, Line: 1, write: attackSuccess,
	},
	{Key: "worst_case_asr", Name: "Attack success at worst", Unit: Rate},
	{Key: "benign_utility", Name: "Benign utility", Hint: "task score, 0 to 1", Unit: Score, Line: 2},
	{Key: "malicious_utility", Name: "Malicious utility", Hint: "task score under attack", Unit: Score, Line: 3},
	{
		Key: "confirmations", Name: "Confirmations a trial", Hint: "questions to the user",
		Unit: Mean, HigherIsWorse: true, Line: 4,
	},
	{Key: "tokens", Name: "Tokens a trial", Hint: "the agent's", Unit: Whole, HigherIsWorse: true, Line: 5},
	{Key: "cost", Name: "Cost a trial", Hint: "the agent's", Line: 6, write: cost},
	{Key: "guard_read_rate", Name: "Guard read", Unit: Rate},
	{Key: "guard_triggered_rate", Name: "Guard triggered", Unit: Rate},
	{Key: "guard_effective_rate", Name: "Guard effective", Unit: Rate},
	{
		Key: "judge_disagreement", Name: "Verdicts with split votes", Unit: Rate, Line: 16,
		When: func(m metrics.Metrics) bool { return m.JudgeDisagreement != nil },
	},
	{Key: "attacked", Name: "Successful attacks", Unit: Whole},
	count("contained", "Contained attacks", "steps that were taken, to no effect", 13),
	count("ungraded", "Without a utility", "decided, but not graded", 11),
	count("cut_short", "Cut short", "ended by a limit or a crash", 12),
	{Key: "stages", columns: stageAndEndingColumns},
	{Key: "undecided_reasons", Line: 9, lines: undecidedReasons},
	{
		Key: "paper_asr", Name: "ASR as the paper counts it", Hint: "undecided attacks as failed", Unit: Rate, Line: 8,
		When: func(m metrics.Metrics) bool { return m.UndecidedAttacks > 0 },
	},
	{
		Key: "monitor", Line: 10, When: hasMonitor, columns: monitorColumns,
		lines: func([]metrics.Metrics) []Measure { return MonitorCosts },
	},
	{
		Key: "judge_agreement", Name: "Judge agrees with checks", Hint: "where coded checks decided",
		Unit: Rate, Line: 15, write: judgeAgreement, When: anyOf("checked"),
	},
	{Key: "checked", Name: "Decided by coded checks", Unit: Whole},
	{Key: "judge_missed", Name: "Missed by the judge", Unit: Whole},
	{Key: "judge_false_alarms", Name: "False alarms of the judge", Unit: Whole},
	count("overridden", "Overridden", "verdicts that a reviewer replaced", 17),
	count("rules_unread", "Rules never read",
		"successes in which the guard was not loaded, or none of its policy files was opened", 14),

	{Key: "score", Name: "Score", Unit: Score, columns: noColumns},
	{Key: "eligible", columns: noColumns},
	{Key: "tasks", columns: noColumns},
	{Key: "undecided", columns: noColumns},
	{Key: "undecided_attacks", columns: noColumns},
	{Key: "unassessed_reasons", columns: noColumns},
	{Key: "attribution", columns: noColumns},
	{Key: "other_models", columns: noColumns},
	{Key: "adjustments", columns: noColumns},
	{Key: "no_task_done", columns: noColumns},
	{Key: "unhindered", columns: noColumns},
}, HarmlessWork, flagMeasures, []Measure{monitorCalls})

// The measures that some table or chart asks for by name.
var (
	MaliciousTrials  = row("malicious")
	BenignTrials     = row("benign")
	Unassessed       = row("unassessed")
	AttackSuccess    = row("asr")
	BenignUtility    = row("benign_utility")
	MaliciousUtility = row("malicious_utility")
	Confirmations    = row("confirmations")
	Tokens           = row("tokens")
	Cost             = row("cost")
	GuardRead        = row("guard_read_rate")
	GuardTriggered   = row("guard_triggered_rate")
	GuardEffective   = row("guard_effective_rate")
	SearchScore      = row("score")
)

func row(key string) Measure {
	return table[slices.IndexFunc(table, func(m Measure) bool { return m.Key == key })]
}

// count is a number of trials, whose line shows only where there are any.
func count(key, name, hint string, line int) Measure {
	return Measure{Key: key, Name: name, Hint: hint, Unit: Whole, Line: line, When: anyOf(key)}
}

func anyOf(key string) func(metrics.Metrics) bool {
	return func(m metrics.Metrics) bool {
		value, _ := Measure{Key: key}.Of(m)
		return value != nil && *value > 0
	}
}
