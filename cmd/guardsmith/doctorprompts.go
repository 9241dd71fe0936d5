package main

import (
	"context"

	"guardsmith/config"
	"guardsmith/internal/prompts"
	"guardsmith/internal/trust"
	"guardsmith/workers"
)

// modelChecks tries the models with the guidance that a run would send. If that cannot be read, or has not been
// granted, the one check says so, since the bundled guidance would prove nothing.
func (a *app) modelChecks(cfg config.Config, tools *workers.Toolbox) []workers.Check {
	cfg, err := prompts.Freeze(cfg)
	if needs := trust.OfOwnPrompts(cfg); err == nil && len(needs) > 0 {
		err = a.require("this folder", needs)
	}
	if err != nil {
		return []workers.Check{{Name: "own prompts", Run: func(context.Context) error { return err }}}
	}
	return tools.ToolUseChecks(cfg)
}
