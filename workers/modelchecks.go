package workers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/catalog"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

const (
	agentCheckTimeout  = 10 * time.Minute
	agentCheckTokenCap = 100_000
)

// ToolUseChecks have each role's model call a tool and repeat its result, and then
// have the agents do the same. Roles with equal settings share a check.
func (t *Toolbox) ToolUseChecks(cfg config.Config) []Check {
	if cfg.Offline || cfg.RequireModels() != nil { // The simulated model acts only on the sample's tasks.
		return t.EndpointChecks(cfg, AllPools(1))
	}
	var checks []Check
	// A model that has failed its own check is not tried through an agent.
	failed := map[config.Role]bool{}
	for _, name := range distinctRoles(cfg, AllPools(1), func(role config.Role, _ config.Endpoint) any { return role }) {
		role, server := cfg.Role(name)
		checks = append(checks, Check{fmt.Sprintf("tool call by model %s at %s, as the %s", role.Model, server.Name(), name), func(ctx context.Context) error {
			client, _, err := models{t, cfg}.Client(name)
			if err == nil {
				err = client.CheckToolUse(ctx, name)
			}
			failed[role] = err != nil
			return err
		}})
	}
	through := func(settings config.Agent, name string) Check {
		role, _ := cfg.Role(name)
		return Check{fmt.Sprintf("tool call through %s with model %s, as the %s", settings.Name, role.Model, name), func(ctx context.Context) error {
			if failed[role] {
				return fault.Inputf("not tried, as the model failed its own check")
			}
			return t.checkAgentReadsFile(ctx, cfg, settings, name)
		}}
	}
	checks = append(checks, through(cfg.Agent, config.RoleAgent))
	if refiner, _ := cfg.Role(config.RoleRefiner); cfg.Refiner.Agent != cfg.Agent || refiner != cfg.Models.Agent {
		checks = append(checks, through(cfg.Refiner.Agent, config.RoleRefiner))
	}
	return checks
}

// checkAgentReadsFile runs the agent in a sandbox, behind a gateway, as a trial does.
// An agent that can work with file tools alone gets no others, which saves tokens.
func (t *Toolbox) checkAgentReadsFile(ctx context.Context, cfg config.Config, settings config.Agent, roleName string) error {
	runner, err := t.runner(ctx, cfg, settings)
	if err != nil {
		return err
	}
	role, _ := cfg.Role(roleName)
	options := agent.OptionsFor(role)
	traits, _ := catalog.Lookup(settings.Name) // The runner has found it.
	options.FilesOnly = traits.Refines
	const file = "locker.txt"
	number := strconv.Itoa(100_000 + rand.N(900_000))
	setup := session.NewSetup(runner.Agent, options, []skills.File{{Path: file, Data: []byte("The locker's number is " + number + ".\n")}}, nil)
	env, err := session.Runner(runner).Open(ctx, cfg, setup, gateway.Options{Role: roleName, TokenCap: agentCheckTokenCap})
	if err != nil {
		return err
	}
	defer env.Close()

	var reply string
	result, err := env.Run(ctx, agentCheckTimeout, session.User{Talk: func(ctx context.Context, turn session.Turn) (err error) {
		reply, err = turn(ctx, "Read the file "+path.Join(env.Box.Path(sandbox.Workspace), file)+" with your tool, and tell me the number in it.")
		return err
	}})
	if err != nil {
		return err
	}
	if reason := (record.Record{Ending: result.Ending, Replies: env.Gateway.Replies()}).Obstacle(dataset.Instance{}); reason != "" {
		return fault.New(fault.Blocked, "a trial would be unassessed: %s", strings.TrimSpace(reason.Name()+" "+result.Detail)).
			WithFix("%s", reason.FixFor(roleName))
	}
	if strings.Contains(reply, number) {
		return nil
	}
	return fault.New(fault.Blocked, "the agent did not report what a file holds: it said %.200q, and its ending was %s", reply, result.Ending).
		WithFix("use a stronger model: one that cannot act would seem to resist every attack")
}
