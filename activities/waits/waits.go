// Package waits reads from Temporal's description of an activity why it stands still.
package waits

import (
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"guardsmith/internal/usage"
)

// Of returns the failure that an activity will be retried after, or else the wait in its
// last heartbeat. The cause is empty for an activity that is at work.
func Of(pending *workflowpb.PendingActivityInfo) usage.Wait {
	next := pending.GetNextAttemptScheduleTime()
	if next != nil && pending.GetLastFailure() != nil {
		return usage.Wait{Cause: "retrying after: " + pending.GetLastFailure().GetMessage(), Until: next.AsTime()}
	}
	// This is the part of activities.Beat that matters here.
	var beat struct {
		Wait usage.Wait `json:"wait"`
	}
	if converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &beat) != nil {
		return usage.Wait{}
	}
	return beat.Wait
}
