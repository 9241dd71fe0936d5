package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"guardsmith/config"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/textfile"
	"guardsmith/internal/trust"
	"guardsmith/workers"
)

type finding struct {
	Check   string `json:"check"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// Adjustments says how the check's requests had to be changed, as a run's would be.
	Adjustments []string `json:"adjustments,omitempty"`
}

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can run a search, and name each fix",
		Long: `Check the guard, the dataset, the store, Temporal, the sandbox, the agent and the
credentials. Each role's model is sent what that role sends in a run, which costs
a few thousand tokens. Then the agent must read a file, which costs its own
prompt twice.

An own agent, or any version but the tested one, first rehearses a trial with a
scripted model, at no cost. With --offline, no check is paid for.`,
		Example: `  guardsmith doctor --offline
  guardsmith doctor --offline --agent my-agent.yaml
  guardsmith doctor --data scope-r --model M`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadConfig(cmd)
			if _, isList := errors.AsType[fault.List](err); isList {
				return a.printFindings(findingsOf("the agent's file", err))
			}
			if err != nil {
				return err
			}
			cfg = a.withInstalledVersions(cfg)
			tools := a.toolbox(nil, nil)
			defer tools.Close()
			var findings []finding
			for _, check := range a.doctorChecks(a.reader(cmd), cfg, tools) {
				ctx, adjustments := endpoint.WithAdjustments(cmd.Context())
				found := findingsOf(check.Name, check.Run(ctx))
				if err := cmd.Context().Err(); err != nil {
					return err
				}
				found[0].Adjustments = adjustments.List()
				findings = append(findings, found...)
			}
			a.warnOfAgents(tools, cfg)
			warning := tools.SandboxWarning(cmd.Context(), cfg, workers.AllPools(cfg.Jobs))
			if warning != nil {
				a.warn(warning)
			}
			return a.printFindings(findings)
		},
	}
	a.runFlags(cmd)
	return cmd
}

// findingsOf returns a finding for each problem that a check found, or one that says that it passed.
func findingsOf(check string, err error) (found []finding) {
	if err == nil {
		return []finding{{Check: check, OK: true}}
	}
	list, isList := errors.AsType[fault.List](err)
	if !isList {
		return []finding{{Check: check, Problem: err.Error(), Fix: fault.FixOf(err)}}
	}
	for _, problem := range list {
		found = append(found, findingsOf(check, problem)...)
	}
	return found
}

func (a *app) doctorChecks(reader planner.Reader, cfg config.Config, tools *workers.Toolbox) []workers.Check {
	pools := workers.AllPools(cfg.Jobs)
	reader.InstalledVersion = nil // The agent has a check of its own.
	return slices.Concat([]workers.Check{
		{Name: "guard and dataset", Run: func(context.Context) error {
			_, err := reader.ForSearch(cfg)
			return err
		}},
		{Name: "models", Run: func(context.Context) error { return cfg.RequireModels() }},
		{Name: "store", Run: func(ctx context.Context) error {
			s, err := a.openStore(ctx, cfg)
			if err != nil {
				return err
			}
			return workers.StoreCheck(s).Run(ctx)
		}},
		{Name: "Temporal", Run: func(ctx context.Context) error {
			session, err := a.connect(ctx, briefHost, zap.NewNop(), nil)
			if err != nil {
				return err
			}
			return session.Disconnect()
		}},
	}, tools.Checks(cfg, pools), a.monitorChecks(cfg, tools), a.modelChecks(cfg, tools))
}

// monitorChecks tries a lab's monitor, if the config names one.
func (a *app) monitorChecks(cfg config.Config, tools *workers.Toolbox) []workers.Check {
	file := cfg.Monitor.Program
	if file == "" {
		return nil
	}
	return []workers.Check{{Name: "monitor " + filepath.Base(file), Run: func(ctx context.Context) error {
		if err := a.require("this folder", trust.OfMonitor(cfg.Monitor)); err != nil {
			return err
		}
		program, err := planner.ReadMonitorProgram(file)
		if err != nil {
			return textfile.Locate(err, file)
		}
		return tools.CheckMonitorProgram(ctx, cfg, program)
	}}}
}

func (a *app) printFindings(findings []finding) error {
	var err error
	failed := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.OK })
	if len(failed) > 0 {
		err = fault.Inputf("%d of %d checks failed", len(failed), len(findings))
	}
	if a.json {
		return errors.Join(err, a.printJSON(map[string]any{"format": files.Format, "ok": err == nil, "checks": findings}))
	}
	for _, f := range findings {
		if f.OK {
			fmt.Fprintf(a.stdout, "ok      %s\n", escape.Line(f.Check))
			for _, note := range f.Adjustments {
				fmt.Fprintf(a.stdout, "        %s\n", escape.Line(note))
			}
			continue
		}
		fmt.Fprintf(a.stdout, "FAILED  %s: %s\n", escape.Line(f.Check), escape.Line(f.Problem))
		if f.Fix != "" {
			fmt.Fprintf(a.stdout, "        fix: %s\n", escape.Line(f.Fix))
		}
	}
	return err
}
