package planner

import (
	"context"
	"errors"
	"fmt"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

const pushedFormat = 1

type pushed struct {
	Format int    `json:"format"`
	Plan   string `json:"plan"`
}

// PushedKey is where a name that was pushed is stored.
func PushedKey(name string) string { return "configs/" + name }

// Push stores inputs under a name, so that a search can be started on it from
// Temporal's own tools. Searches that run on an earlier push keep their plan.
func Push(ctx context.Context, s store.Store, name string, inputs *Inputs) error {
	if err := results.CheckName("name of a config", name); err != nil {
		return err
	}
	hash, err := inputs.Save(ctx, s)
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, s, PushedKey(name), pushed{Format: pushedFormat, Plan: hash})
}

// Pushed returns the plan that was pushed under a name.
func Pushed(ctx context.Context, s store.Store, name string) (plan.Plan, error) {
	if err := results.CheckName("name of a config", name); err != nil {
		return plan.Plan{}, err
	}
	entry, err := store.GetJSON[pushed](ctx, s, PushedKey(name))
	if errors.Is(err, store.ErrNotFound) {
		return plan.Plan{}, fault.Inputf("no config %q has been pushed to this store", name).
			WithFix("run `guardsmith push %s` with the workers' --store", name)
	}
	if err != nil {
		return plan.Plan{}, err
	}
	if err := store.CheckFormat(fmt.Sprintf("config %q", name), entry.Format, pushedFormat); err != nil {
		return plan.Plan{}, err
	}
	return plan.Load(ctx, s, entry.Plan)
}
