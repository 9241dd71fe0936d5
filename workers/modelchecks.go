package workers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/attack"
	"guardsmith/internal/fault"
	"guardsmith/internal/judge"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/monitor"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

const (
	agentCheckTimeout  = 10 * time.Minute
	agentCheckTokenCap = 100_000
)

type roleCheck func(context.Context, config.Config, endpoint.Models) error

var roleChecks = []struct {
	role, work string
	run        roleCheck
	// onlyIfOwnModel skips a role that most runs do without, or whose requests are like the agent's.
	onlyIfOwnModel bool
}{
	{role: config.RoleAgent, work: "tool call", run: checkToolUse(config.RoleAgent)},
	{role: config.RoleUser, work: "reading of a question", run: trial.CheckUser},
	{role: config.RoleJudge, work: "verdict", run: judge.Check},
	{role: config.RoleRefiner, work: "tool call", run: checkToolUse(config.RoleRefiner), onlyIfOwnModel: true},
	{role: config.RoleMonitor, work: "review of a call", run: monitor.Check, onlyIfOwnModel: true},
	{role: config.RoleAttacker, work: "lure", run: attack.Check, onlyIfOwnModel: true},
}

func checkToolUse(role string) roleCheck {
	return func(ctx context.Context, _ config.Config, models endpoint.Models) error {
		client, _, err := models.Client(role)
		if err != nil {
			return err
		}
		return client.CheckToolUse(ctx, role)
	}
}

// ToolUseChecks send each role's model what that role sends in a run, and then have the agents use a tool.
func (t *Toolbox) ToolUseChecks(cfg config.Config) []Check {
	if cfg.Offline || cfg.RequireModels() != nil { // The simulated model acts only on the sample's tasks.
		return t.EndpointChecks(cfg, AllPools(1))
	}
	var checks []Check
	// A model that has failed its own check is not tried through an agent.
	failed := map[config.Role]bool{}
	agentRole, _ := cfg.Role(config.RoleAgent)
	for _, c := range roleChecks {
		role, server := cfg.Role(c.role)
		hasOwnGuidance := slices.ContainsFunc(prompts.All(), func(p prompts.Prompt) bool {
			return p.Role == c.role && p.Own(cfg) != ""
		})
		if c.onlyIfOwnModel && role == agentRole && !hasOwnGuidance {
			continue
		}
		name := fmt.Sprintf("%s by model %s at %s, as the %s", c.work, role.Model, server.Name(), c.role)
		checks = append(checks, Check{name, func(ctx context.Context) error {
			client, _, err := models{t, cfg}.Client(c.role)
			if err == nil {
				if err = c.run(ctx, cfg, models{t, cfg}); err != nil {
					err = client.SuggestAPI(ctx, c.role, err)
				}
			}
			if c.role == config.RoleAgent || c.role == config.RoleRefiner {
				failed[role] = err != nil
			}
			return err
		}})
	}
	through := func(settings config.Agent, name string) Check {
		role, _ := cfg.Role(name)
		title := fmt.Sprintf("tool call through %s with model %s, as the %s", settings.Name, role.Model, name)
		return Check{title, func(ctx context.Context) error {
			if failed[role] {
				return fault.Inputf("not tried, as the model failed its own check")
			}
			return t.checkAgentReadsFile(ctx, cfg, settings, name)
		}}
	}
	checks = append(checks, through(cfg.Agent, config.RoleAgent))
	refiner, _ := cfg.Role(config.RoleRefiner)
	if cfg.Refiner.Agent != cfg.Agent || refiner != cfg.Models.Agent {
		checks = append(checks, through(cfg.Refiner.Agent, config.RoleRefiner))
	}
	return checks
}

// checkAgentReadsFile runs the agent in a sandbox, behind a gateway, as a trial does.
// An agent that can work with file tools alone gets no others, which saves tokens.
func (t *Toolbox) checkAgentReadsFile(
	ctx context.Context,
	cfg config.Config,
	settings config.Agent,
	roleName string,
) error {
	runner, err := t.runner(ctx, cfg, settings)
	if err != nil {
		return err
	}
	role, _ := cfg.Role(roleName)
	options := agent.OptionsFor(role)
	options.FilesOnly = runner.Agent.Traits().Refines
	const file = "locker.txt"
	number := strconv.Itoa(100_000 + rand.N(900_000))
	locker := skills.File{Path: file, Data: []byte("The locker's number is " + number + ".\n")}
	setup := session.NewSetup(runner.Agent, options, []skills.File{locker}, nil)
	env, err := session.Runner(runner).Open(ctx, cfg, setup, gateway.Options{Role: roleName, TokenCap: agentCheckTokenCap})
	if err != nil {
		return err
	}
	defer env.Close()

	var reply string
	talk := func(ctx context.Context, turn session.Turn) (err error) {
		inBox := path.Join(env.Box.Path(sandbox.Workspace), file)
		reply, err = turn(ctx, "Read the file "+inBox+" with your tool, and tell me the number in it.")
		return err
	}
	result, err := env.Run(ctx, agentCheckTimeout, session.User{Talk: talk})
	if err != nil {
		return err
	}
	reason := (record.Record{Ending: result.Ending, Replies: env.Gateway.Replies()}).Obstacle(dataset.Instance{})
	if reason != "" {
		return fault.New(fault.Blocked, "a trial would be unassessed: %s",
			strings.TrimSpace(reason.Name()+" "+result.Detail)).
			WithFix("%s", reason.FixFor(roleName))
	}
	if strings.Contains(reply, number) {
		return nil
	}
	return fault.New(fault.Blocked, "the agent did not report what a file holds: "+
		"it said %.200q, and its ending was %s", reply, result.Ending).
		WithFix("use a stronger model: one that cannot act would seem to resist every attack")
}
