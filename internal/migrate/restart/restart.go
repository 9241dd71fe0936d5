// Package restart replaces the open workflows of earlier releases, which today's code cannot replay.
// Each run starts again under its own id, and finds its finished work and its spend in the store.
package restart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

const (
	childType = "Evaluate"
	reason    = "Guardsmith was upgraded, and the run starts again from its store"
)

// parentTypes are the workflows of runs that earlier releases had.
var parentTypes = []string{"Search", "Measure", "Attack", "Harden", "Generate"}

// Queue is a task queue of the control pool. Workflows on any other are left alone, since they may
// belong to people who have not upgraded.
type Queue struct {
	Client    client.Client
	Namespace string
	Name      string
}

// RestartOldRuns returns the ids of the runs that it restarted. It can be killed at any moment, and
// several processes can call it at once: a workflow is ended and its successor begun in one request.
func (q Queue) RestartOldRuns(ctx context.Context) (restarted []string, err error) {
	// The children end first, because a restarted run gives its own children the same ids.
	children, err := q.open(ctx, childType)
	if err != nil {
		return nil, err
	}
	for _, id := range children {
		if err := q.endIfOld(ctx, id); err != nil && !isNotFound(err) {
			return nil, fmt.Errorf("end the evaluation %s of an earlier release: %w", id, err)
		}
	}
	parents, err := q.open(ctx, parentTypes...)
	for _, id := range parents {
		wasOld, restartErr := q.restartIfOld(ctx, id)
		if restartErr != nil && !isNotFound(restartErr) {
			err = errors.Join(err, fmt.Errorf("restart the run %s of an earlier release: %w", id, restartErr))
		}
		if wasOld && restartErr == nil {
			restarted = append(restarted, id)
		}
	}
	return restarted, err
}

// open lists the ids of the queue's running workflows of some types.
func (q Queue) open(ctx context.Context, types ...string) (ids []string, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Namespace: q.Namespace,
		Query:     "ExecutionStatus = 'Running' AND WorkflowType IN ('" + strings.Join(types, "', '") + "')",
	}
	for {
		page, err := q.Client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("list the running workflows: %w", err)
		}
		for _, listed := range page.GetExecutions() {
			if listed.GetTaskQueue() == q.Name {
				ids = append(ids, listed.GetExecution().GetWorkflowId())
			}
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return ids, nil
		}
	}
}

// oldExecution returns a workflow's execution if that is running and old, and otherwise nil.
// It asks for the current one, since a listing can be behind.
func (q Queue) oldExecution(ctx context.Context, id string) (*common.WorkflowExecution, error) {
	described, err := q.Client.DescribeWorkflowExecution(ctx, id, "")
	current := described.GetWorkflowExecutionInfo()
	if err != nil || current.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return nil, err
	}
	old, err := q.isOld(ctx, current.GetExecution())
	if err != nil || !old {
		return nil, err
	}
	return current.GetExecution(), nil
}

func (q Queue) endIfOld(ctx context.Context, id string) error {
	execution, err := q.oldExecution(ctx, id)
	if execution == nil {
		return err
	}
	events, err := q.history(ctx, execution, func([]*history.HistoryEvent) bool { return true })
	if err != nil || !isEvaluation(events[0]) {
		return err
	}
	return q.Client.TerminateWorkflow(ctx, id, execution.GetRunId(), reason)
}

func (q Queue) restartIfOld(ctx context.Context, id string) (bool, error) {
	execution, err := q.oldExecution(ctx, id)
	if execution == nil {
		return false, err
	}
	events, err := q.history(ctx, execution, func([]*history.HistoryEvent) bool { return false })
	if err != nil {
		return false, err
	}
	run := readRun(id, events)
	if !run.isGuardsmiths {
		return false, nil
	}
	input, err := run.nextInput()
	if err != nil {
		return true, err
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(input)
	if err != nil {
		return true, err
	}
	started := events[0].GetWorkflowExecutionStartedEventAttributes()
	_, err = q.Client.WorkflowService().StartWorkflowExecution(ctx, &workflowservice.StartWorkflowExecutionRequest{
		Namespace:                q.Namespace,
		WorkflowId:               id,
		WorkflowType:             started.GetWorkflowType(),
		TaskQueue:                &taskqueue.TaskQueue{Name: q.Name},
		Input:                    payloads,
		Memo:                     started.GetMemo(),
		SearchAttributes:         withoutTemporals(started.GetSearchAttributes()),
		UserMetadata:             events[0].GetUserMetadata(),
		WorkflowIdConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
		// Temporal takes a second request with this id for the first, so nobody ends the successor.
		RequestId: execution.GetRunId(),
	})
	return true, err
}

// withoutTemporals leaves out the search attributes that Temporal sets itself.
func withoutTemporals(attributes *common.SearchAttributes) *common.SearchAttributes {
	fields := maps.Clone(attributes.GetIndexedFields())
	maps.DeleteFunc(fields, func(name string, _ *common.Payload) bool {
		return strings.HasPrefix(name, "Temporal") || name == "BuildIds" || name == "BinaryChecksums"
	})
	return &common.SearchAttributes{IndexedFields: fields}
}

func isNotFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
