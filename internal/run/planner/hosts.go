package planner

import (
	"context"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/store"
)

// TaskHosts lists the hosts that the run's tasks ask to reach.
func (in *Inputs) TaskHosts() []string {
	return slices.Compact(slices.Sorted(slices.Values(in.taskHosts)))
}

// DatasetHosts lists the hosts that any task of a dataset asks to reach.
func DatasetHosts(settings config.Data) ([]string, error) {
	_, data, err := openDataset(settings)
	if err != nil {
		return nil, err
	}
	return data.Hosts()
}

// readTaskHosts asks the stored instances themselves, since trials follow those and not what a plan says of them.
func readTaskHosts(ctx context.Context, s store.Store, p plan.Plan) ([]string, error) {
	hosts := make([][]string, len(p.Instances))
	err := store.ForEach(ctx, len(p.Instances), func(ctx context.Context, i int) error {
		instance, err := store.GetBlob[dataset.Instance](ctx, s, p.Instances[i].Blob)
		hosts[i] = instance.Task.AllowHosts
		// No trial can run on such an instance, and the run reports it when it needs one.
		if store.IsLost(err) {
			return nil
		}
		return err
	})
	return slices.Concat(hosts...), err
}
