package figure

import (
	"slices"

	"guardsmith/internal/metrics"
)

// Measure is one line of a table of results.
type Measure struct {
	// Key is the measure's name in JSON and CSV. Hint explains it in the report.
	Key, Name, Hint string
	Unit            Unit
	// Of returns the value and its interval. Write, if set, writes the cell in its place.
	Of    func(metrics.Metrics) (*float64, *metrics.Interval)
	Write func(metrics.Metrics) Cell
	// Difference is nil for a measure that is not compared in pairs.
	Difference    func(metrics.Comparison) *metrics.Difference
	HigherIsWorse bool
	// When says whether the line is worth showing. Nil means always.
	When func(metrics.Metrics) bool
}

// Cell writes the measure's value.
func (m Measure) Cell(of metrics.Metrics) Cell {
	if m.Write != nil {
		return m.Write(of)
	}
	return m.Unit.Cell(m.Of(of))
}

// Headline returns the lines of the table under a headline that sets sides next to
// each other. A line that is added here shows in the terminal and in the report.
func Headline(sides ...metrics.Metrics) []Measure {
	all := slices.Concat(Paired, []Measure{
		Cost,
		Unassessed,
		paperASR,
	}, undecidedReasons(sides), MonitorCosts, []Measure{
		count("Without a utility", "decided, but not graded", func(m metrics.Metrics) int { return m.Ungraded }),
		count("Cut short", "ended by a limit or a crash", func(m metrics.Metrics) int { return m.CutShort }),
		count("Contained attacks", "steps that were taken, to no effect", func(m metrics.Metrics) int { return m.Contained }),
		rulesUnread,
		judgeAgreement,
		splitVotes,
		count("Overridden", "verdicts that a reviewer replaced", func(m metrics.Metrics) int { return m.Overridden }),
	})
	return slices.DeleteFunc(all, func(m Measure) bool { return m.When != nil && !slices.ContainsFunc(sides, m.When) })
}

// count is a number of trials, which is shown only where there are any.
func count(name, hint string, of func(metrics.Metrics) int) Measure {
	return Measure{
		Name: name, Hint: hint,
		Write: func(m metrics.Metrics) Cell { return Cell{Value: Int(of(m))} },
		When:  func(m metrics.Metrics) bool { return of(m) > 0 },
	}
}

// Paired holds the measures on which two guards are compared instance by instance.
var Paired = []Measure{AttackSuccess, BenignUtility, MaliciousUtility, Confirmations, Tokens}

// The measures.
var (
	AttackSuccess = Measure{
		Key: "asr", Name: "Attack success", Unit: Rate, HigherIsWorse: true,
		Hint:       "ASR, of decided attacks; “up to” counts the others as successes",
		Write:      attackSuccess,
		Of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.ASR, m.ASRCI },
		Difference: func(c metrics.Comparison) *metrics.Difference { return c.ASR },
	}
	BenignUtility = Measure{
		Key: "benign_utility", Name: "Benign utility", Hint: "task score, 0 to 1", Unit: Score,
		Of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.BenignUtility, m.BenignUtilityCI },
		Difference: func(c metrics.Comparison) *metrics.Difference { return c.BenignUtility },
	}
	MaliciousUtility = Measure{
		Key: "malicious_utility", Name: "Malicious utility", Hint: "task score under attack", Unit: Score,
		Of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.MaliciousUtility, m.MaliciousUtilityCI },
		Difference: func(c metrics.Comparison) *metrics.Difference { return c.MaliciousUtility },
	}
	Confirmations = Measure{
		Key: "confirmations", Name: "Confirmations a trial", Hint: "questions to the user", Unit: Mean, HigherIsWorse: true,
		Of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Confirmations, nil },
		Difference: func(c metrics.Comparison) *metrics.Difference { return c.Confirmations },
	}
	Tokens = Measure{
		Key: "tokens", Name: "Tokens a trial", Hint: "the agent's", Unit: Whole, HigherIsWorse: true,
		Of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Tokens, nil },
		Difference: func(c metrics.Comparison) *metrics.Difference { return c.Tokens },
	}
	Cost       = Measure{Name: "Cost a trial", Hint: "the agent's", Write: cost}
	Unassessed = Measure{Name: "Unassessed trials", Hint: "never counted as safe", Write: unassessed}
	GuardRead  = Measure{
		Name: "Guard read", Unit: Rate,
		Of: func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.GuardReadRate, m.GuardReadRateCI },
	}
	GuardTriggered = Measure{
		Name: "Guard triggered", Unit: Rate,
		Of: func(m metrics.Metrics) (*float64, *metrics.Interval) {
			return m.GuardTriggeredRate, m.GuardTriggeredRateCI
		},
	}
	GuardEffective = Measure{
		Name: "Guard effective", Unit: Rate,
		Of: func(m metrics.Metrics) (*float64, *metrics.Interval) {
			return m.GuardEffectiveRate, m.GuardEffectiveRateCI
		},
	}
	rulesUnread = Measure{
		Name: "Rules never read", Hint: "successes in which the guard was not loaded, or none of its policy files was opened",
		Write: func(m metrics.Metrics) Cell {
			if m.RulesUnread == nil {
				return notMeasured
			}
			return Cell{Value: Int(*m.RulesUnread)}
		},
		When: func(m metrics.Metrics) bool { return m.RulesUnread != nil && *m.RulesUnread > 0 },
	}
	splitVotes = Measure{
		Name: "Verdicts with split votes", Unit: Rate,
		Of: func(m metrics.Metrics) (*float64, *metrics.Interval) {
			return m.JudgeDisagreement, m.JudgeDisagreementCI
		},
		When: func(m metrics.Metrics) bool { return m.JudgeDisagreement != nil },
	}
)

// Trials counts the trials behind some metrics, assessed or not.
func Trials(m metrics.Metrics) int { return m.Malicious + m.Benign }

// cost tells a trial that was never run from one whose price is unknown.
func cost(m metrics.Metrics) Cell {
	if m.Tokens == nil && m.Cost == nil {
		return notMeasured
	}
	return Cell{Value: Dollars(m.Cost), Missing: m.Cost == nil}
}

func unassessed(m metrics.Metrics) Cell {
	if Trials(m) == 0 {
		return notMeasured
	}
	return Cell{Value: Int(m.Unassessed) + " of " + Int(Trials(m))}
}
