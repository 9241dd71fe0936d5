package live

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/internal/workload"
	"guardsmith/workflows"
)

func searching() operator.View {
	return operator.View{
		Status: workflows.Status{
			Kind: results.KindSearch, Phase: results.PhaseSearching, Simulated: true, Round: 2, MaxRounds: 10,
			Seed: &workflows.Standing{Node: "n0", ASR: new(0.4)}, Best: &workflows.Standing{Node: "n3", ASR: new(0.25)},
			Jobs: []workflows.JobStatus{{ID: "n4-cheap", Workflow: "s/n4-cheap"}, {ID: "n3-refine"}},
			Trials: results.Trials{
				Run: 100,
			}, Tokens: 2_500_000, Estimate: workload.Estimate{Trials: 400}, Elapsed: config.Duration(100 * time.Minute),
		},
		Evaluations: []operator.Evaluation{{Job: "n4-cheap", Progress: workflows.Progress{
			Done: 6, Total: 12, Trials: results.Trials{Run: 6},
		}}},
	}
}

func terminal(out *bytes.Buffer, width int, colour bool) *Display {
	return &Display{out: out, colour: colour, size: func() (int, int) { return width, 24 }}
}

func TestAViewShowsTheRoundTheBarsTheSpendAndTheTimeLeft(t *testing.T) {
	var out bytes.Buffer
	Print(&out, searching())
	assert.Equal(t, `searching, round 2 of 10: best training ASR 0.250 (n3), seed 0.400 [simulated]
  n4-cheap   [############------------] 6/12
  n3-refine  refining
100 trials run, 0 reused, 2.5M tokens, at most about 5.0 h left
`, out.String())
}

func TestTimeLeftGoesByEveryStartAndSaysWhatItLeavesOut(t *testing.T) {
	view := searching()
	view.Paid.Attempts, view.Estimate.Refinements = 200, 10
	assert.Contains(t, spending(view), "at most about 2.5 h left for trials, and refinements not yet timed")
	view.Jobs = nil
	assert.NotContains(t, spending(view), "left", "nothing is running")
}

func TestPlainOutputSaysEachThingOnce(t *testing.T) {
	var out bytes.Buffer
	display, view := New(&out, func(string) string { return "" }), searching()
	display.Show(view)
	view.Trials.Run++
	display.Show(view)
	view.Waits = []operator.Wait{{Cause: "the endpoint answers 429", Activities: 3, Until: time.Now().Add(time.Hour)}}
	display.Show(view)
	display.Show(view)

	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	assert.Len(t, lines, 2)
	assert.Equal(t, "waiting: the endpoint answers 429", lines[1])
}

func TestATerminalIsRedrawnInPlaceWithinItsWidth(t *testing.T) {
	var out bytes.Buffer
	display := terminal(&out, 30, false)
	display.Show(searching())
	assert.NotContains(t, out.String(), "\x1b", "no colour was asked for")
	for line := range strings.Lines(out.String()) {
		assert.Less(t, ansi.StringWidth(line), 30)
	}
	out.Reset()
	display.Clear()
	assert.Equal(t, "\r"+ansi.CursorUp(4)+ansi.EraseScreenBelow, out.String())
}

func TestACauseCannotSteerTheTerminal(t *testing.T) {
	view := searching()
	view.Troubles = []workflows.Trouble{{Job: "n4-cheap", Instance: "a\nb", Cause: "\x1b]0;title\x07\x1b[2J"}}
	var out bytes.Buffer
	terminal(&out, 200, true).Show(view)
	assert.Contains(t, out.String(), "n4-cheap, instance a")
	assert.NotContains(t, out.String(), "\x1b]")
	assert.NotContains(t, out.String(), "\x1b[2J")
	assert.Equal(t, 5, strings.Count(out.String(), "\n"))
}
