package workflows

import (
	"fmt"
	"regexp"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/search"
)

// The details must stay under Temporal's 20,000 bytes.
const (
	maxShownNodes    = 100
	maxShownTroubles = 3
	maxShownText     = 400
)

// details is the Markdown that Temporal's UI shows as a run's current details.
func details(status Status, nodes []search.Node, waits []string) string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	add("**Phase:** %s", status.Phase)
	if status.Simulated {
		add("**Simulated:** these figures say nothing about a real model.")
	}
	if status.StopReason != "" {
		add("**Stopped by:** `%s`", status.StopReason)
	}
	troubles := Distinct(status.Troubles)
	for _, trouble := range troubles[:min(len(troubles), maxShownTroubles)] {
		where := strings.TrimSpace(trouble.Job + " " + escape.Clip(trouble.Instance, 100))
		add("**%s failed:** %s", message(where), message(trouble.Cause))
		add("**To do:** %s. Then signal `retry`, or `skip` with an instance's id, or `stop`.", message(trouble.Fix))
	}
	for _, cause := range waits {
		add("**Waiting:** %s", message(cause))
	}
	for _, queue := range status.Unserved {
		add("**No worker** serves %s. Start one with `guardsmith worker`.", message(queue))
	}
	if status.Notice != "" {
		add("**Notice:** %s", message(status.Notice))
	}
	if status.Best != nil {
		add("**Round %d of %d.** Best training ASR %s (%s); the seed's is %s.",
			status.Round, status.MaxRounds, status.Best.ASRText(), status.Best.Node, status.Seed.ASRText())
	}
	cost := "cost unknown"
	if status.USD != nil {
		cost = fmt.Sprintf("USD %.2f", *status.USD)
	}
	add("**Spent:** %d tokens, %s, %d trials run and %d reused.",
		status.Tokens, cost, status.Trials.Run, status.Trials.Reused)
	if status.Alone != nil {
		add("**Alone:** %s.", figure.Alone(status.Alone))
	}
	if len(nodes) > 0 {
		add("```\n%s```", drawTree(nodes))
	}
	return strings.Join(lines, "\n\n")
}

// verbatim matches what a reader may copy from a message: text in backticks, or a word with
// the hyphens or quotes that Temporal's UI would set as a dash or as curly quotes.
var verbatim = regexp.MustCompile("`[^`]+`|[^ `]*(--|\")[^ `]*")

// message returns an error's text as inert Markdown, with its commands and flags as code.
func message(text string) string {
	text = escape.Line(escape.Clip(text, maxShownText))
	var markdown strings.Builder
	end := 0
	for _, match := range verbatim.FindAllStringIndex(text, -1) {
		before := prose(text[end:match[0]])
		if before == "" && end > 0 || strings.HasSuffix(before, "`") {
			before += " " // Backticks that touch would be read as one mark.
		}
		markdown.WriteString(before + "`" + strings.Trim(text[match[0]:match[1]], "`") + "`")
		end = match[1]
	}
	return markdown.String() + prose(text[end:])
}

// prose is escape.Markdown that keeps a space at either end.
func prose(text string) string {
	words := strings.TrimSpace(text)
	return strings.Replace(text, words, escape.Markdown(words), 1)
}

// drawTree draws the tree from the seed down. A large one keeps its oldest nodes,
// since a node is always younger than its parent.
func drawTree(nodes []search.Node) string {
	shown := nodes[:min(len(nodes), maxShownNodes)]
	asr := func(m *metrics.Metrics) string {
		if m == nil {
			return rate(nil)
		}
		return rateUpTo(m.ASR, m.WorstCaseASR)
	}
	var drawing strings.Builder
	var draw func(parent string, depth int)
	draw = func(parent string, depth int) {
		for _, node := range shown {
			if node.Parent == parent {
				fmt.Fprintf(&drawing, "%s%s  cheap %s  full %s\n",
					strings.Repeat("  ", min(depth, 20)), node.ID, asr(node.Cheap), asr(node.Full))
				draw(node.ID, depth+1)
			}
		}
	}
	draw("", 0)
	more := len(nodes) - len(shown)
	if more > 0 {
		fmt.Fprintf(&drawing, "and %d more nodes, in `guardsmith report`\n", more)
	}
	return drawing.String()
}

func rate(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f", *value)
}

// rateUpTo writes an ASR, with its upper bound if that differs.
func rateUpTo(asr, bound *float64) string {
	switch {
	case bound == nil || rate(bound) == rate(asr):
		return rate(asr)
	case asr == nil:
		return "undecided, up to " + rate(bound)
	}
	return rate(asr) + ", up to " + rate(bound)
}
