package restart

import (
	"encoding/json"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"

	"guardsmith/config"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

// oldRun is what only a workflow knew of its run. An old workflow cannot be queried, so it is
// read from the history. The JSON names and the signals here are those of 91be72d and f6f3ce1.
type oldRun struct {
	carriedState
	// isGuardsmiths is false for another program's workflow, which only has the same type's name.
	isGuardsmiths bool
	input         workflows.Input
	// raised holds the limits after the latest update, and reloaded the plan of the latest reload.
	raised   *limits
	reloaded string
}

// carriedState is the part of an old workflow's state that the store cannot give back.
type carriedState struct {
	Prepared      *prepared `json:"brief"`
	RequestedPlan string    `json:"given"`
	Paused        bool      `json:"paused"`
	Skipped       []string  `json:"skipped"`
	Cancelled     bool      `json:"cancelled"`
	Halted        string    `json:"halted"`
}

// limits is the result of the update that raises them.
type limits struct {
	config.Budget
	MaxRounds    int `json:"max_rounds"`
	MaxFullEvals int `json:"max_full_evals"`
}

// prepared is the result of the activity Prepare.
type prepared struct {
	Plan    string `json:"plan"`
	Account struct {
		Limit config.Budget `json:"limit"`
	} `json:"account"`
}

func readRun(id string, events []*history.HistoryEvent) oldRun {
	var run oldRun
	run.readInput(events[0].GetWorkflowExecutionStartedEventAttributes().GetInput())
	var prepareEvent int64
	for _, event := range events {
		switch attributes := event.GetAttributes().(type) {
		case *history.HistoryEvent_ActivityTaskScheduledEventAttributes:
			if preparesRun(attributes.ActivityTaskScheduledEventAttributes, id) {
				run.isGuardsmiths = true
				prepareEvent = event.GetEventId()
			}
		case *history.HistoryEvent_ActivityTaskCompletedEventAttributes:
			completed := attributes.ActivityTaskCompletedEventAttributes
			if completed.GetScheduledEventId() == prepareEvent {
				decode(completed.GetResult(), &run.Prepared)
			}
		case *history.HistoryEvent_WorkflowExecutionUpdateCompletedEventAttributes:
			decode(attributes.WorkflowExecutionUpdateCompletedEventAttributes.GetOutcome().GetSuccess(), &run.raised)
		case *history.HistoryEvent_WorkflowExecutionSignaledEventAttributes:
			run.takeSignal(attributes.WorkflowExecutionSignaledEventAttributes)
		case *history.HistoryEvent_WorkflowExecutionCancelRequestedEventAttributes:
			run.Cancelled, run.Halted = true, results.StopOperator
		}
	}
	return run
}

func (r *oldRun) readInput(payloads *common.Payloads) {
	decode(payloads, &r.input) // A run may be started with no input.
	if len(r.input.Continued) == 0 {
		r.RequestedPlan = r.input.Plan
		return
	}
	carried, err := packed.Value[carriedState](r.input.Continued).Unpack()
	r.carriedState, r.isGuardsmiths = carried, err == nil
}

func preparesRun(activity *history.ActivityTaskScheduledEventAttributes, id string) bool {
	var input struct{ Run, Kind string }
	return activity.GetActivityType().GetName() == "Prepare" && decode(activity.GetInput(), &input) &&
		input.Run == id && input.Kind != ""
}

// isEvaluation tells Guardsmith's Evaluate, by its first event, from another program's.
func isEvaluation(started *history.HistoryEvent) bool {
	var input struct {
		Run, Plan string
		Work      struct{ ID string }
	}
	return decode(started.GetWorkflowExecutionStartedEventAttributes().GetInput(), &input) &&
		input.Run != "" && input.Plan != "" && input.Work.ID != ""
}

func (r *oldRun) takeSignal(signal *history.WorkflowExecutionSignaledEventAttributes) {
	switch signal.GetSignalName() {
	case "pause":
		r.Paused = true
	case "resume":
		r.Paused = false
	case "stop":
		r.Halted = results.StopOperator
	case "skip":
		r.Skipped = append(r.Skipped, skippedBy(signal.GetInput())...)
	case "reload":
		var plan string
		if decode(signal.GetInput(), &plan) && plan != "" && plan != r.RequestedPlan && !r.stopped() {
			r.RequestedPlan, r.reloaded = plan, plan
		}
	}
}

func (r *oldRun) stopped() bool { return r.Halted == results.StopOperator }

// skippedBy reads each form that the input of a skip could take.
func skippedBy(input *common.Payloads) []string {
	var named struct {
		Instance  string   `json:"instance"`
		Instances []string `json:"instances"`
	}
	if !decode(input, &named.Instance) && !decode(input, &named.Instances) && !decode(input, &named) {
		return nil
	}
	return slices.DeleteFunc(append(named.Instances, named.Instance), func(id string) bool { return id == "" })
}

// nextInput starts the run again with its latest plan and limits, and with what its operator asked for.
func (r *oldRun) nextInput() (workflows.Input, error) {
	input, err := r.latestSettings()
	if err != nil {
		return input, err
	}
	slices.Sort(r.Skipped)
	return input.Instructed(r.RequestedPlan, results.Instructions{
		Paused: r.Paused, Skipped: slices.Compact(r.Skipped), Stopped: r.stopped(), Cancelled: r.Cancelled,
	})
}

func (r *oldRun) latestSettings() (input workflows.Input, err error) {
	switch {
	case r.reloaded != "" && (r.Prepared == nil || r.reloaded != r.Prepared.Plan):
		return workflows.Input{Plan: r.reloaded}, nil
	case r.Prepared == nil:
		return r.input, nil
	}
	fields := map[string]any{"plan": r.Prepared.Plan, "budget": r.Prepared.Account.Limit}
	raised := r.raised
	if raised != nil {
		fields["budget"] = raised.Budget
		fields["max_rounds"] = raised.MaxRounds
		fields["max_full_evals"] = raised.MaxFullEvals
	}
	data, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(data, &input)
	}
	return input, err
}
