// Package activities holds the steps of a run that touch the world. Each is
// idempotent: it looks its result up in the store first, and the first write wins.
package activities

import (
	"context"
	"sync"
	"sync/atomic"

	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/semaphore"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
)

// Tools does the paid work. Its methods are called concurrently, count their
// tokens on the context's meter, and class their errors with package fault.
type Tools interface {
	RunTrial(context.Context, trial.Spec) (record.Record, error)
	Assess(context.Context, config.Config, dataset.Instance, record.Record) (record.Verdict, error)
	Refine(context.Context, config.Config, refine.Request) (refine.Result, error)
}

// Cluster is the part of Temporal's client that activities use.
type Cluster interface {
	DescribeWorkflowExecution(
		ctx context.Context, workflowID, runID string,
	) (*workflowservice.DescribeWorkflowExecutionResponse, error)
	ListWorkflow(
		context.Context, *workflowservice.ListWorkflowExecutionsRequest,
	) (*workflowservice.ListWorkflowExecutionsResponse, error)
	SignalWorkflow(ctx context.Context, workflowID, runID, signal string, input any) error
	CountWorkflow(
		context.Context, *workflowservice.CountWorkflowExecutionsRequest,
	) (*workflowservice.CountWorkflowExecutionsResponse, error)
	OperatorService() operatorservice.OperatorServiceClient
}

var _ Cluster = client.Client(nil)

// Activities holds what the activities of one worker share.
type Activities struct {
	Store store.Store
	// Spool is a store on the worker's own disk, where paid work waits while Store is down.
	Spool   store.Store
	Tools   Tools
	Cluster Cluster
	// Getenv resolves the endpoint of a search that is started on a preset.
	Getenv func(string) string
	// Defaults, if set, gives a search that is started on a preset its models and agents.
	Defaults *config.Config
	// Worker names this worker in failures.
	Worker string
	// ControlSlots, if set, bounds the control pool's activities that run at once. The watch
	// of an open run takes no slot, so the pool's Temporal worker must allow more than this.
	ControlSlots int
	// Finished, if set, is called with each run that is published as done.
	Finished func(ctx context.Context, runID string)

	plans   recent[plan.Plan]
	ledgers recent[*spend.Book]
	// claims and controlSlots are made on first use.
	claims       atomic.Pointer[store.Claims]
	controlSlots atomic.Pointer[semaphore.Weighted]
}

// Ref names the run that an activity works for.
type Ref struct {
	Run  string `json:"run"`
	Plan string `json:"plan"`
	// MaxWait is here as well as in the plan, since reading the plan can fail too.
	MaxWait config.Duration `json:"max_wait"`
	// Victim is set for the work of a grid's cell, and for a race on another model.
	Victim results.Victim `json:"victim,omitzero"`
	// Overlay is what a stage adds to the plan, and Part names the stage if the work belongs to its search.
	Overlay string `json:"overlay,omitempty"`
	Part    string `json:"part,omitempty"`
	// SpendLimit is the budget in force, which an update may have raised above the plan's.
	SpendLimit config.Budget `json:"spend_limit,omitzero"`
	// Execution is the run of the parent workflow that asked for the work. A reset makes
	// another run, and schedules the old one's activities again with this still in their input.
	Execution string `json:"execution,omitempty"`
}

// jobsID is the id under which the work's jobs and notes are stored.
func (r Ref) jobsID() string {
	if r.Part == "" {
		return r.Run
	}
	return results.PartID(r.Run, r.Part)
}

func (a *Activities) archive() results.Archive { return results.Archive{Store: a.Store} }

func (a *Activities) plan(ctx context.Context, ref Ref) (plan.Plan, error) {
	p, err := a.plans.get(ref.Plan+ref.Overlay, func() (plan.Plan, error) {
		p, err := plan.Load(ctx, a.Store, ref.Plan)
		if err != nil {
			return p, err
		}
		return p.WithOverlay(ctx, a.Store, ref.Overlay)
	})
	return p.WithVictim(ref.Victim), err
}

// recent caches the values of the few runs that a worker serves at a time.
type recent[T any] struct {
	mu     sync.Mutex
	values map[string]T
}

func (r *recent[T]) get(key string, load func() (T, error)) (T, error) {
	const capacity = 32
	r.mu.Lock()
	value, ok := r.values[key]
	r.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := load()
	if err != nil {
		return value, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil || len(r.values) >= capacity {
		r.values = map[string]T{}
	}
	r.values[key] = value
	return value, nil
}
