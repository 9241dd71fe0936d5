package workflows_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"guardsmith/activities"
)

// cloud denies the operator service, as Temporal Cloud does.
type cloud struct {
	client.Client
	operatorservice.OperatorServiceClient
	// lacksOne has the server look for an attribute that it does not know.
	lacksOne bool
}

func (c cloud) OperatorService() operatorservice.OperatorServiceClient { return c }

func (cloud) ListSearchAttributes(
	context.Context, *operatorservice.ListSearchAttributesRequest, ...grpc.CallOption,
) (*operatorservice.ListSearchAttributesResponse, error) {
	return nil, serviceerror.NewPermissionDenied("Request unauthorized.", "")
}

func (c cloud) CountWorkflow(
	ctx context.Context, request *workflowservice.CountWorkflowExecutionsRequest,
) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	if c.lacksOne {
		request.Query = strings.Replace(request.Query, activities.AttributeNodes, "Unregistered", 1)
	}
	return c.Client.CountWorkflow(ctx, request)
}

func TestSearchAttributesAreSetWhereTheOperatorServiceIsDenied(t *testing.T) {
	t.Parallel()
	for _, lacksOne := range []bool{false, true} {
		b := newBed(t, activities.PoolControl)
		b.activities.Cluster = cloud{Client: b.client, lacksOne: lacksOne}
		b.serve(activities.PoolControl)
		b.complete(b.evalPlan(1))
		described, err := b.client.DescribeWorkflowExecution(b.ctx, b.id, "")
		require.NoError(t, err)
		attributes := described.GetWorkflowExecutionInfo().GetSearchAttributes().GetIndexedFields()
		require.Equal(t, lacksOne, attributes[activities.AttributePhase] == nil)
	}
}
