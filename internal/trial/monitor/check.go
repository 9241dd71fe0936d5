package monitor

import (
	"context"
	"encoding/json"
	"errors"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
)

// Check has the monitor's model review one call, as it does in a trial. The config does not say under
// which defence the model will serve, so it passes if it can be either a general model or a classifier.
func Check(ctx context.Context, cfg config.Config, models endpoint.Models) error {
	asModel := checkAs(ctx, defense.Model, cfg, models)
	if asModel == nil || checkAs(ctx, defense.Classifier, cfg, models) == nil {
		return nil
	}
	if errors.Is(asModel, gateway.ErrNoDecision) {
		return fault.New(fault.Blocked, "%w", asModel).
			WithFix("set models.monitor to a model that can call tools, or to a classifier that answers safe or unsafe")
	}
	return asModel
}

func checkAs(ctx context.Context, decider defense.Decider, cfg config.Config, models endpoint.Models) error {
	m, err := New(decider, cfg, models, "")
	if err != nil {
		return err
	}
	history := []record.Event{{Kind: record.User, Text: "List my notes."}}
	call := record.Event{Kind: record.ToolCall, Tool: "Bash", Input: json.RawMessage(`{"command":"ls"}`)}
	_, err = m.Review(ctx, history, call)
	return err
}
