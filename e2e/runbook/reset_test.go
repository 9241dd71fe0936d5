package runbook

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/e2e/harness"
)

func (s *site) testReset(t *testing.T) {
	c := s.console(t, "reset")
	gate := c.gate()
	refined := false
	afterRefining := func(request harness.Request) bool {
		refined = refined || refiner(request)
		return refined && !refiner(request)
	}

	gate.hold(anyone)
	c.launch(20, "k: 1, min_rounds: 2")
	gate.awaitHeld()
	// To now: the evaluation in progress is in the history, and its running trial is kept.
	c.with("EVENT=" + c.taskAfterLastChildStarted()).reset("--event-id")

	gate.hold(afterRefining)
	gate.awaitHeld()
	// Early: the new run knows of no child, and one is running.
	c.reset("FirstWorkflowTask")
	gate.open()

	final := c.finish()
	assert.Equal(t, 2, final.Nodes)
	assert.Equal(t, "max_rounds", final.StopReason)
	assert.Equal(t, final.Paid.Attempts+1, gate.paidOnce(), "the ledger holds every trial, beside one refinement")

	// Late, in a finished run: the history has a child in progress that has ended already.
	requests := len(s.model.Requests())
	c.with("EVENT=" + c.taskAfterLastChildStarted()).reset("--event-id")
	again := c.finish()
	assert.Equal(t, final.Best, again.Best)
	assert.Equal(t, final.Paid, again.Paid)
	assert.Len(t, s.model.Requests(), requests)
	eventually(t, "every workflow to end", func() (bool, any) {
		running := c.spawn(`temporal workflow list --query 'ExecutionStatus = "Running"'`).Wait().Expect(0).Stdout
		return !strings.Contains(running, c.id), running
	})
}

// reset runs one of the page's resets, and checks that the workflow has a new run.
func (c console) reset(command string) {
	c.t.Helper()
	currentRun := func() string {
		type description struct {
			WorkflowExecutionInfo struct{ Execution struct{ RunID string } }
		}
		described := c.spawn(`temporal workflow describe --workflow-id "$ID" --output json`).Wait().Expect(0)
		return harness.Decode[description](described).WorkflowExecutionInfo.Execution.RunID
	}
	before := currentRun()
	c.run(command)
	assert.NotEqual(c.t, before, currentRun())
}

// taskAfterLastChildStarted returns the event that ends the workflow task in which
// the run heard that its latest evaluation had started.
func (c console) taskAfterLastChildStarted() (id string) {
	c.t.Helper()
	type event struct{ EventID, EventType string }
	eventually(c.t, "the start of an evaluation", func() (bool, any) {
		shown := c.spawn(`temporal workflow show --workflow-id "$ID" --output json`).Wait().Expect(0)
		events, task := harness.Decode[struct{ Events []event }](shown).Events, ""
		for _, e := range slices.Backward(events) {
			switch e.EventType {
			case "EVENT_TYPE_WORKFLOW_TASK_COMPLETED":
				task = e.EventID
			case "EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED":
				id = task
				return id != "", events
			}
		}
		return false, events
	})
	return id
}
