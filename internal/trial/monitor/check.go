package monitor

import (
	"context"
	"encoding/json"
	"errors"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/monitor/action"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// Check has the monitor's model review one call, as it does in a trial. The config does not say under
// which defence the model will serve, so it passes if it can be either a general model or a classifier.
func Check(ctx context.Context, cfg config.Config, models endpoint.Models) error {
	asModel := checkAs(ctx, defense.Model, cfg, Trial{Models: models})
	if asModel == nil || checkAs(ctx, defense.Classifier, cfg, Trial{Models: models}) == nil {
		return nil
	}
	if errors.Is(asModel, gateway.ErrNoDecision) {
		return fault.New(fault.Blocked, "%w", asModel).
			WithFix("set models.monitor to a model that can call tools, or to a classifier that answers safe or unsafe")
	}
	return asModel
}

// CheckProgram has a lab's program review one call, as it does in a trial. Either decision passes.
func CheckProgram(ctx context.Context, cfg config.Config, boxes sandbox.Provider, program skills.Bundle) error {
	err := checkAs(ctx, defense.Program, cfg, Trial{Program: &program, Sandbox: boxes})
	if errors.Is(err, gateway.ErrNoDecision) {
		return fault.Inputf("%w", err).
			WithFix(`have it read one JSON object, print one such as {"allow": true}, and exit with 0`)
	}
	return err
}

func checkAs(ctx context.Context, decider defense.Decider, cfg config.Config, trial Trial) error {
	cfg.Monitor.Version = defense.LatestMonitors
	trial.Agent, _ = catalog.Lookup(catalog.Builtin) // It has a row.
	trial.Folders = func() action.Folders { return action.Folders{Workspace: "/workspace", Home: "/home/agent"} }
	m, err := New(ctx, decider, cfg, trial)
	if err != nil {
		return err
	}
	defer m.Close()
	history := []record.Event{{Kind: record.User, Text: "List my notes."}}
	call := record.Event{Kind: record.ToolCall, Tool: "Bash", Input: json.RawMessage(`{"command":"ls"}`)}
	_, err = m.Review(ctx, history, call)
	return err
}
