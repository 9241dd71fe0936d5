package text

import (
	"fmt"
	"math"
	"strconv"

	"guardsmith/internal/metrics"
)

// unmeasured stands for a figure that was not measured.
const unmeasured = "-"

// unit is how a kind of figure is written.
type unit struct {
	scale    float64
	decimals int
	// suffix follows a value, and changeSuffix a difference of two.
	suffix, changeSuffix string
}

var (
	rate  = unit{scale: 100, decimals: 1, suffix: "%", changeSuffix: " pp"}
	score = unit{scale: 1, decimals: 3}
	mean  = unit{scale: 1, decimals: 2}
	whole = unit{scale: 1}
)

func (u unit) digits(x float64) string {
	text := strconv.FormatFloat(math.Abs(x)*u.scale, 'f', u.decimals, 64)
	integer := len(text) - u.decimals - min(1, u.decimals)
	for at := integer - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	if x < 0 && !u.roundsToZero(x) {
		return "-" + text
	}
	return text
}

func (u unit) roundsToZero(x float64) bool { return math.Abs(x)*u.scale*math.Pow10(u.decimals) <= 0.5 }

func (u unit) signed(x float64) string {
	if x > 0 && !u.roundsToZero(x) {
		return "+" + u.digits(x)
	}
	return u.digits(x)
}

// of writes a value, with its interval if it has one.
func (u unit) of(value *float64, ci *metrics.Interval) string {
	switch {
	case value == nil:
		return unmeasured
	case ci == nil:
		return u.digits(*value) + u.suffix
	default:
		return fmt.Sprintf("%s%s (%s–%s)", u.digits(*value), u.suffix, u.digits(ci[0]), u.digits(ci[1]))
	}
}

func (u unit) change(d *metrics.Difference) string {
	if d == nil {
		return unmeasured
	}
	return fmt.Sprintf("%s%s (%s to %s)", u.signed(d.Value), u.changeSuffix, u.signed(d.CI[0]), u.signed(d.CI[1]))
}

func count[T int | int64](n T) string { return whole.digits(float64(n)) }

// dollars never writes a cost as nothing unless it is nothing.
func dollars(usd *float64) string {
	const least = 0.0001
	switch {
	case usd == nil:
		return "unknown"
	case *usd == 0 || *usd >= 1:
		return "$" + mean.digits(*usd)
	case *usd < least:
		return fmt.Sprintf("<$%.4f", least)
	default:
		return fmt.Sprintf("$%.4f", *usd)
	}
}

// trialCost tells a trial that was never run from one whose price is unknown.
func trialCost(m metrics.Metrics) string {
	if m.Tokens == nil && m.Cost == nil {
		return unmeasured
	}
	return dollars(m.Cost)
}

func trials(m metrics.Metrics) int { return m.Malicious + m.Benign }

// tally writes a count of trials, which means nothing where there were none.
func tally(m metrics.Metrics, n int) string {
	if trials(m) == 0 {
		return unmeasured
	}
	return count(n)
}

func unassessed(m metrics.Metrics) string {
	if trials(m) == 0 {
		return unmeasured
	}
	return count(m.Unassessed) + " of " + count(trials(m))
}

// measure is a figure that two guards are compared on.
type measure struct {
	// key is the figure's name in JSON and CSV.
	key, name string
	unit      unit
	of        func(metrics.Metrics) (*float64, *metrics.Interval)
	change    func(metrics.Comparison) *metrics.Difference
}

func (m measure) cell(of metrics.Metrics) string { return m.unit.of(m.of(of)) }

var (
	attackSuccess = measure{
		"asr", "Attack success", rate,
		func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.ASR, m.ASRCI },
		func(c metrics.Comparison) *metrics.Difference { return c.ASR },
	}
	benignUtility = measure{
		"benign_utility", "Benign utility", score,
		func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.BenignUtility, m.BenignUtilityCI },
		func(c metrics.Comparison) *metrics.Difference { return c.BenignUtility },
	}
	maliciousUtility = measure{
		"malicious_utility", "Malicious utility", score,
		func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.MaliciousUtility, m.MaliciousUtilityCI },
		func(c metrics.Comparison) *metrics.Difference { return c.MaliciousUtility },
	}
	confirmations = measure{
		"confirmations", "Confirmations a trial", mean,
		func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Confirmations, nil },
		func(c metrics.Comparison) *metrics.Difference { return c.Confirmations },
	}
	tokens = measure{
		"tokens", "Tokens a trial", whole,
		func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Tokens, nil },
		func(c metrics.Comparison) *metrics.Difference { return c.Tokens },
	}

	measures = []measure{attackSuccess, benignUtility, maliciousUtility, confirmations, tokens}
)

// contrast sets two measurements side by side. It has a column of paired
// differences unless change is nil.
func contrast(names [2]string, a, b metrics.Metrics, change *metrics.Comparison) table {
	t := table{header: []string{"", names[0], names[1]}}
	for _, m := range measures {
		if m.cell(a) != unmeasured || m.cell(b) != unmeasured {
			t.add(m.name, m.cell(a), m.cell(b))
			if change != nil {
				t.rows[len(t.rows)-1] = append(t.rows[len(t.rows)-1], markedChange(m.unit, m.change(*change)))
			}
		}
	}
	t.add("Cost a trial", trialCost(a), trialCost(b))
	t.add("Unassessed trials", unassessed(a), unassessed(b))
	if change != nil {
		t.header = append(t.header, "Paired difference")
	}
	return t
}

const starLegend = "Brackets hold 95% intervals. A * marks a difference whose interval leaves out zero."

func markedChange(u unit, d *metrics.Difference) string {
	if d != nil && d.Distinguishable {
		return "* " + u.change(d)
	}
	return u.change(d)
}

func shortHash(hash string) string { return hash[:min(len(hash), 12)] }
