package restart

import (
	"context"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"guardsmith/workflows"
)

// firstPageSize is enough for a workflow's first task, which is all that is read of today's workflows.
const firstPageSize = 8

// isOld reports whether an earlier release began an execution, or wrote its input.
func (q Queue) isOld(ctx context.Context, execution *common.WorkflowExecution) (bool, error) {
	// A task's markers are in the same page as its end.
	events, err := q.history(ctx, execution, hasEndedATask)
	if err != nil {
		return false, err
	}
	if hasEndedATask(events) {
		return !slices.ContainsFunc(events, isTodaysMarker), nil
	}
	// No worker has taken it yet, so it is as old as the workflow that started it.
	started := events[0].GetWorkflowExecutionStartedEventAttributes()
	var starter *common.WorkflowExecution
	switch {
	case started.GetContinuedExecutionRunId() != "":
		starter = &common.WorkflowExecution{
			WorkflowId: execution.GetWorkflowId(), RunId: started.GetContinuedExecutionRunId(),
		}
	case started.GetWorkflowType().GetName() == childType && started.GetParentWorkflowExecution() != nil:
		starter = started.GetParentWorkflowExecution()
	default:
		return false, nil
	}
	old, err := q.isOld(ctx, starter)
	if isNotFound(err) {
		return true, nil // Temporal has forgotten the starter, and a needless restart costs nothing.
	}
	return old, err
}

func hasEndedATask(events []*history.HistoryEvent) bool {
	return slices.ContainsFunc(events, func(event *history.HistoryEvent) bool {
		return event.GetWorkflowTaskCompletedEventAttributes() != nil
	})
}

func isTodaysMarker(event *history.HistoryEvent) bool {
	var changeID string
	return decode(event.GetMarkerRecordedEventAttributes().GetDetails()["change-id"], &changeID) &&
		changeID == workflows.Marker
}

// history reads an execution's events until they are enough, or there are no more. There is at least one.
func (q Queue) history(
	ctx context.Context, execution *common.WorkflowExecution, enough func([]*history.HistoryEvent) bool,
) (events []*history.HistoryEvent, err error) {
	request := &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: q.Namespace, Execution: execution, MaximumPageSize: firstPageSize,
	}
	for {
		page, err := q.Client.WorkflowService().GetWorkflowExecutionHistory(ctx, request)
		if err != nil {
			return nil, err
		}
		events = append(events, page.GetHistory().GetEvents()...)
		request.NextPageToken = page.GetNextPageToken()
		request.MaximumPageSize = 0
		if len(request.NextPageToken) == 0 || len(events) > 0 && enough(events) {
			return events, nil
		}
	}
}

// decode reads the first of some payloads, and reports whether there is one that fits.
func decode(payloads *common.Payloads, into any) bool {
	all := payloads.GetPayloads()
	return len(all) > 0 && converter.GetDefaultDataConverter().FromPayload(all[0], into) == nil
}
