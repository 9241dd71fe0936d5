// Package live shows a run in progress on standard error: redrawn in
// place on a terminal, and as plain lines anywhere else.
package live

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"guardsmith/internal/control/operator"
	"guardsmith/internal/escape"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

const barWidth = 24

// The styles of a line, where colour is used.
var (
	plain  = ansi.Style{}
	strong = ansi.Style{}.Bold()
	faint  = ansi.Style{}.Faint()
	alert  = ansi.Style{}.ForegroundColor(ansi.Yellow)
)

type line struct {
	text  string
	style ansi.Style
}

// inert returns the line's text on one line, with its spacing and with no control character.
func (l line) inert() string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(escape.Terminal(l.text))
}

// headline says where the run stands. It changes a few times a round.
func headline(view operator.View) string {
	text := string(view.Phase)
	if view.Stage != "" {
		text += " (" + view.Stage + ")"
	}
	if view.Kind.HasTree() && view.Phase == results.PhaseMeasuring {
		text = "measuring the held-out lists"
	} else if view.MaxRounds > 0 {
		text += fmt.Sprintf(", round %d of %d", view.Round, view.MaxRounds)
	}
	if view.Best != nil {
		text += fmt.Sprintf(": best training ASR %s (%s), seed %s", view.Best.ASRText(), view.Best.Node, view.Seed.ASRText())
	}
	if view.Simulated {
		text += " [simulated]"
	}
	return text
}

func spending(view operator.View) string {
	trials, tokens := view.Trials, view.Tokens
	parts := []string{
		figure.Count(trials.Run, "trial") + " run, " + figure.Int(trials.Reused) + " reused",
		figure.Compact(tokens) + " tokens",
	}
	if view.Budget.Tokens > 0 {
		parts[1] = figure.Compact(tokens) + " of " + figure.Compact(view.Budget.Tokens) + " tokens"
	}
	if view.USD != nil {
		parts = append(parts, fmt.Sprintf("$%.2f", *view.USD))
	}
	if view.Alone != nil {
		parts[len(parts)-1] += " (alone: " + figure.Alone(view.Alone) + ")"
	}
	left := timeLeft(view, trials)
	if left != "" {
		parts = append(parts, left)
	}
	return strings.Join(parts, ", ")
}

// timeLeft goes by the pace of every start of the run, which is what Elapsed covers.
func timeLeft(view operator.View, trials results.Trials) string {
	left := view.Estimate.Trials - trials.Run - trials.Reused
	run := max(trials.Run, view.Paid.Attempts)
	knowsPace := run >= 10 && view.Elapsed > 0
	if left <= 0 || !knowsPace || len(view.Jobs) == 0 {
		return ""
	}
	text := "at most about " + roughly(view.Elapsed.Std()/time.Duration(run)*time.Duration(left)) + " left"
	if view.Estimate.Refinements > 0 && view.Paid.Refinements == 0 && view.StopReason == "" {
		text += " for trials, and refinements not yet timed"
	}
	return text
}

func jobLines(view operator.View) []line {
	var lines []line
	width := 0
	for _, job := range view.Jobs {
		width = max(width, len(job.ID))
	}
	for _, job := range view.Progress() {
		state := job.State
		if job.Total > 0 {
			state = bar(job)
		}
		lines = append(lines, line{fmt.Sprintf("  %-*s  %s", width, job.Job, state), plain})
	}
	return lines
}

func bar(progress results.JobProgress) string {
	filled := min(barWidth, barWidth*progress.Done/progress.Total)
	return fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), progress.Done,
		progress.Total)
}

// notices say what the run waits for. With times, they say until when.
func notices(view operator.View, withTimes bool) []line {
	var lines []line
	for _, wait := range view.Waits {
		text := "waiting: " + wait.Cause
		left := time.Until(wait.Until)
		if withTimes && left > 0 {
			text = fmt.Sprintf("waiting %s (%d of the activities): %s", roughly(left), wait.Activities, wait.Cause)
		}
		lines = append(lines, line{text, alert})
	}
	for _, queue := range view.Unserved {
		if view.Paused {
			break
		}
		lines = append(lines, line{
			"no worker serves " + queue + "; start one with `guardsmith worker`, on the same store", alert,
		})
	}
	for _, trouble := range workflows.Distinct(view.Troubles) {
		lines = append(lines, line{Trouble(trouble), alert})
	}
	over := figure.OverBudget(view.OverBudget, view.Paid.CutOff)
	if over != "" {
		lines = append(lines, line{over, alert})
	}
	if view.Notice != "" {
		lines = append(lines, line{view.Notice, alert})
	}
	return lines
}

// Trouble says what failed, where and why.
func Trouble(trouble workflows.Trouble) string {
	where := trouble.Job
	if trouble.Instance != "" {
		where += ", instance " + trouble.Instance
	}
	return where + " failed: " + cmp.Or(trouble.Cause, trouble.Kind)
}

func roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%.1f days", d.Hours()/24)
	case d >= 90*time.Minute:
		return fmt.Sprintf("%.1f h", d.Hours())
	case d >= 90*time.Second:
		return fmt.Sprintf("%.0f min", d.Minutes())
	default:
		return fmt.Sprintf("%.0f s", max(1, d.Seconds()))
	}
}
