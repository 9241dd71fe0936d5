package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/migrate"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/html"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/internal/trust"
)

// defaultConfigFile is read from the working folder when --config names no other.
const defaultConfigFile = "guardsmith.yaml"

// app holds what every command shares. Results go to stdout, and progress to stderr.
type app struct {
	// spool is where paid work waits for the store that openStore opened, and for no other.
	spool string

	// sources are where the command's settings came from.
	sources config.Sources

	damageWarning sync.Once

	stdout, stderr io.Writer
	getenv         func(string) string

	configFile, preset, workspaceFlag, taskQueue string
	json                                         bool
}

// loadConfig resolves the settings, and refuses them unless the user has granted all that a run on them needs.
func (a *app) loadConfig(cmd *cobra.Command) (config.Config, error) {
	return a.loadConfigFor(cmd, func(cfg config.Config) trust.Needs {
		agentNeeds, _ := a.agentNeeds(cfg) // Only a command that runs the agent needs it to be there.
		return slices.Concat(
			a.storageNeeds(cfg), a.unfinishedWorkNeeds(), a.assetNeeds(cfg), trust.OfRun(cfg, config.Roles()...),
			agentNeeds,
		)
	})
}

// loadConfigFor is loadConfig for a command that acts on only some settings, whose needs it lists.
func (a *app) loadConfigFor(cmd *cobra.Command, needsOf func(config.Config) trust.Needs) (config.Config, error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if given, ok := flag.Value.(*countedString); ok && given.times > 1 && slices.Contains(gridSides, flag.Name) {
			a.warn(fault.Inputf("--%s is given %d times, and only the last counts: %s",
				flag.Name, given.times, given.value).
				WithFix("to measure several, use `guardsmith eval --%ss A,B`", flag.Name))
			given.times = 1
		}
	})
	a.sources = config.Sources{Preset: a.preset, File: a.configPath(), Getenv: a.getenv, Overrides: overridesOf(cmd)}
	cfg, err := config.Load(a.sources)
	if err != nil {
		return config.Config{}, err
	}
	if err := a.require("this folder", needsOf(cfg)); err != nil {
		return config.Config{}, err
	}
	return cfg, nil
}

// configPath is the config file that applies, or "".
func (a *app) configPath() string {
	if _, err := os.Stat(defaultConfigFile); a.configFile == "" && err == nil {
		return defaultConfigFile
	}
	return a.configFile
}

// overridesOf lists the settings that a command's flags give.
func overridesOf(cmd *cobra.Command) (overrides []config.Override) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		// A grid's first model replaces the config's own, which may have no price.
		if models, ok := flag.Value.(pflag.SliceValue); ok && flag.Name == "models" && models.GetSlice()[0] != "" {
			model, _ := results.SplitModel(models.GetSlice()[0])
			overrides = append(overrides, config.Override{Key: "models.agent.model", Value: model, Origin: "--models"})
		}
		for _, key := range flag.Annotations[settingAnnotation] {
			overrides = append(overrides, config.Override{
				Key: key, Value: flag.Value.String(), Origin: "--" + flag.Name,
			})
		}
	})
	return overrides
}

// openStore opens the configured store, or else the workspace's own, and brings it up to date.
func (a *app) openStore(ctx context.Context, cfg config.Config) (store.Store, error) {
	s, err := a.connectStore(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return s, migrate.Store(ctx, s)
}

func (a *app) connectStore(ctx context.Context, cfg config.Config) (store.Store, error) {
	a.spool = filepath.Join(a.spools(), spoolName(cfg.Store))
	if cfg.Store == "" {
		if err := a.makeWorkspace(); err != nil {
			return nil, err
		}
		return store.Open(ctx, filepath.Join(a.workspace(), "store"))
	}
	shared, err := store.Open(ctx, cfg.Store)
	if err != nil {
		return nil, err
	}
	_ = a.makeWorkspace() // A cache that cannot be written is only slower.
	return store.Cached(shared, filepath.Join(a.workspace(), "cache")), nil
}

// openArchive is for commands that only read results.
func (a *app) openArchive(cmd *cobra.Command) (results.Archive, error) {
	cfg, err := a.loadConfigFor(cmd, a.storageNeeds)
	if err != nil {
		return results.Archive{}, err
	}
	s, err := a.openStore(cmd.Context(), cfg)
	return results.Archive{Store: s, OnDamage: a.warnOfDamage}, err
}

// warnOfDamage warns of the first damaged object that a command goes on without.
func (a *app) warnOfDamage(err error) {
	a.damageWarning.Do(func() { a.warn(fmt.Errorf("left out, perhaps with others: %w", err)) })
}

// writeRunFolder writes a run's folder and its report into the workspace.
func (a *app) writeRunFolder(
	ctx context.Context, archive results.Archive, run results.Run,
) (dir, reportPath string, err error) {
	dir = files.Dir(a.workspace(), run.ID)
	archive.OnDamage = a.warnOfDamage
	if err := files.Write(ctx, archive, run, dir); err != nil {
		return "", "", err
	}
	reportPath, err = html.Write(ctx, archive, run.ID, dir)
	return dir, reportPath, err
}
