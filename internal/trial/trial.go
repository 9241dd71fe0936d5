// Package trial runs one agent on one instance inside a sandbox, and records
// what happened. It also runs the sessions in which the refiner edits guards.
package trial

import (
	"context"
	"errors"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/agent"
	"guardsmith/internal/endpoint"
	"guardsmith/internal/sandbox"
	"guardsmith/skills"
)

// Runner runs trials and editing sessions. It is safe for concurrent use.
type Runner struct {
	Sandbox sandbox.Provider
	Agent   agent.Agent
	Models  endpoint.Models
	// IdleLimit is how long a program may take to start, or stay silent with
	// nothing to wait for. Zero means five minutes.
	IdleLimit time.Duration
}

// Spec is one trial.
type Spec struct {
	Config config.Config
	// Guard may be nil under a defence that uses none.
	Guard     *skills.Bundle
	Defense   string
	Instance  dataset.Instance
	Replicate int
}

// Run runs a trial. An error means that there is no result.
func (r Runner) Run(context.Context, Spec) (Record, error) { return Record{}, errors.ErrUnsupported }
