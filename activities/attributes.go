package activities

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
)

// The search attributes that a run keeps current, where its namespace has them.
const (
	AttributePhase   = "GuardsmithPhase"
	AttributeBestASR = "GuardsmithBestASR"
	AttributeTokens  = "GuardsmithTokens"
	AttributeNodes   = "GuardsmithNodes"
)

// SearchAttributes gives the type of each search attribute.
func SearchAttributes() map[string]enums.IndexedValueType {
	return map[string]enums.IndexedValueType{
		AttributePhase:   enums.INDEXED_VALUE_TYPE_KEYWORD,
		AttributeBestASR: enums.INDEXED_VALUE_TYPE_DOUBLE,
		AttributeTokens:  enums.INDEXED_VALUE_TYPE_INT,
		AttributeNodes:   enums.INDEXED_VALUE_TYPE_INT,
	}
}

// indexed asks first, because setting an unknown attribute would jam the workflow.
func (a *Activities) indexed(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	namespace := activity.GetInfo(ctx).Namespace
	listed, err := a.Cluster.OperatorService().ListSearchAttributes(ctx,
		&operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	if err != nil {
		// Temporal Cloud denies the operator service. A query shows that the names exist, but not their types.
		query := strings.Join(slices.Sorted(maps.Keys(SearchAttributes())), " IS NOT NULL AND ") + " IS NOT NULL"
		_, err := a.Cluster.CountWorkflow(ctx,
			&workflowservice.CountWorkflowExecutionsRequest{Namespace: namespace, Query: query})
		return err == nil
	}
	for name, kind := range SearchAttributes() {
		if listed.GetCustomAttributes()[name] != kind {
			return false
		}
	}
	return true
}
