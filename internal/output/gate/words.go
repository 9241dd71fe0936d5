package gate

import (
	"fmt"
	"math"

	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
)

// wording is how a measure is written, and set on the command line.
type wording struct {
	name, flag string
	unit       figure.Unit
	// step is how finely a limit is suggested.
	step float64
}

var wordings = map[gaterule.Measure]wording{
	gaterule.ASR:           {"attack success", "--max-asr", figure.Rate, 0.01},
	gaterule.Utility:       {"benign utility", "--min-utility", figure.Score, 0.01},
	gaterule.Confirmations: {"confirmations a trial", "--max-confirmations", figure.Mean, 0.01},
	gaterule.Tokens:        {"tokens a trial", "--max-tokens", figure.Whole, 1},
}

// Name says which figure a condition bounds.
func Name(c gaterule.Condition) string {
	if c.Paired {
		return "the change in " + wordings[c.Measure].name
	}
	return wordings[c.Measure].name
}

// Measured writes a finding's figure with its interval.
func Measured(f gaterule.Finding) figure.Cell {
	unit, e := wordings[f.Measure].unit, f.Estimate
	switch {
	case e == nil:
		return unit.Cell(nil, nil)
	case f.Paired:
		return unit.Change(&metrics.Difference{Value: e.Value, CI: e.CI})
	default:
		return unit.Cell(&e.Value, &e.CI)
	}
}

// Limit writes a condition's limit.
func Limit(c gaterule.Condition) string {
	unit, side, limit := wordings[c.Measure].unit, "at most ", c.Limit
	if c.Measure == gaterule.Utility {
		side = "at least "
	}
	if !c.Paired {
		return side + unit.Text(&limit)
	}
	if c.Measure == gaterule.Utility {
		limit = -limit
	}
	return side + unit.Change(&metrics.Difference{Value: limit}).Value
}

func describe(f gaterule.Finding) string {
	text := fmt.Sprintf("%s is %s", Name(f.Condition), Measured(f))
	if f.Estimate != nil {
		text += " on " + figure.Count(f.Estimate.Tasks, "task")
	}
	if f.Unmeasured > 0 && f.Answer == gaterule.CannotTell {
		text += fmt.Sprintf(
			", with %s that did not measure it counted against the guard",
			figure.Count(f.Unmeasured, "trial"),
		)
	}
	return text + ", and must be " + Limit(f.Condition)
}

// fallLeftOpen describes a change in utility that passed on its measured value.
func fallLeftOpen(f gaterule.Finding) string {
	return fmt.Sprintf("the measured change in benign utility is within the margin, but the trials do not rule out "+
		"a fall of %s. For a strict bound, add --min-utility.", figure.Score.Text(new(-f.Estimate.CI[0])))
}

// settle says what would decide a condition that the trials leave open.
func settle(f gaterule.Finding, t gaterule.Trials) string {
	name := wordings[f.Measure].name
	if f.Estimate == nil {
		return "measure lists that show " + name + ", such as --split held-out"
	}
	text := fmt.Sprintf("for %s, more trials like these are unlikely to help, so change the guard or the limit", name)
	tasks := f.TasksToSettle(t)
	if tasks > 0 {
		text = fmt.Sprintf(
			"for %s, measure about %d tasks in place of %d, or try more --repeats",
			name,
			tasks,
			f.Estimate.Tasks,
		)
	}
	if f.Unmeasured > 0 {
		return "run the same command again, which tries the trials without a result once more; " + text
	}
	if f.Estimate.Tasks < metrics.FewestTasks {
		return text
	}
	return text + " (these trials meet " + limitThatPasses(f) + ")"
}

// limitThatPasses gives the flag with the tightest limit that the interval meets.
func limitThatPasses(f gaterule.Finding) string {
	w, e := wordings[f.Measure], f.Estimate
	up := func(x float64) float64 { return math.Ceil(x/w.step) * w.step }
	switch {
	case f.Paired && f.Measure == gaterule.Utility:
		return fmt.Sprintf("--margin %.4g", up(-e.CI[0]))
	case f.Paired:
		return fmt.Sprintf("--margin %.4g", up(e.CI[1]))
	case f.Measure == gaterule.Utility:
		return fmt.Sprintf("%s %.4g", w.flag, max(0, -up(-e.CI[0])))
	default:
		return fmt.Sprintf("%s %.10g", w.flag, up(e.CI[1]))
	}
}
