package refine

import (
	"context"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

// edit runs one session in which the refiner's agent edits files, with no other tools.
// The offline model derives its noise from sessionID.
func (r Refiner) edit(ctx context.Context, sessionID, prompt string, files []skills.File) (run, error) {
	role, _ := r.Config.Role(config.RoleRefiner)
	options := agent.OptionsFor(role)
	options.FilesOnly = true
	setup := session.NewSetup(r.Runner.Agent, options, files, nil)
	ctx, adjustments := endpoint.WithAdjustments(ctx)
	env, err := r.Runner.Open(ctx, r.Config, setup, gateway.Options{Role: config.RoleRefiner, TrialID: sessionID})
	if err != nil {
		return run{}, err
	}
	defer env.Close()

	var reply string
	talk := func(ctx context.Context, turn session.Turn) (err error) {
		reply, err = turn(ctx, fmt.Sprintf("Working directory: %s\n\n%s", env.Box.Path(sandbox.Workspace), prompt))
		return err
	}
	result, err := env.Run(ctx, r.Config.Refiner.Timeout.Std(), session.User{Talk: talk})
	if err != nil {
		return run{}, err
	}
	replies := env.Gateway.Replies() // A session without any is an error.
	problem := replies[len(replies)-1].Problem
	if slices.ContainsFunc(replies, func(r record.Reply) bool { return r.Problem == metrics.ProviderFilter }) {
		problem = metrics.ProviderFilter
	}
	if problem == "" && len(replies) == 1 {
		problem, err = r.stockReplyProblem(ctx, reply)
		if err != nil {
			return run{}, err
		}
	}
	return run{
		Format: format, Files: result.Files.Workspace(), Links: result.Files.Unreadable(),
		Reply: escape.Clip(reply, maxReply), Ending: result.Ending, Detail: escape.Clip(result.Detail, maxReply),
		Problem: problem, PromptFiltered: replies[0].Problem == metrics.ProviderFilter,
		Adjustments: adjustments.List(),
	}, nil
}

// stockReplyProblem tells a model that chose to edit nothing from a relay that answers everything with one notice.
func (r Refiner) stockReplyProblem(ctx context.Context, reply string) (metrics.Reason, error) {
	client, role, err := r.Runner.Models.Client(config.RoleRefiner)
	if err != nil {
		return "", err
	}
	alike, err := client.RepliesAlike(ctx, config.RoleRefiner, role.Model, reply)
	if alike {
		return metrics.NotTheModel, err
	}
	return "", err
}
