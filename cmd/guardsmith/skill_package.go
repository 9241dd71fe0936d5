package main

import (
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
)

func (a *app) skillPackageCommand() *cobra.Command {
	var options install.PackageOptions
	var dir string
	cmd := &cobra.Command{
		Use:   "package GUARD --agent AGENT -o DIR",
		Short: "Write a guard and its instruction as a plugin for a team",
		Long: `Write a guard as a plugin that the agent's own commands install, with its instruction, its version, its origin
and its held-out figures. For Claude Code and Codex the folder is also a marketplace. The instruction is the one
that skill install would write. The same command updates an earlier package, and keeps your other files in it.

` + guardNamesHelp,
		Example: `  guardsmith skill package SEARCH_ID:best --agent claude-code -o our-guard
  guardsmith skill package my-guard --agent codex -o plugins/my-guard --version 1.2.0 --author "Our lab"`,
		Args: requiredArguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dir == "" {
				return fault.Inputf("a package needs a folder").WithFix("Pass -o DIR")
			}
			cfg, err := a.loadConfigFor(cmd, noNeeds)
			if err != nil {
				return err
			}
			guard, err := a.shipmentOf(cmd, args[0], cfg)
			if err != nil {
				return err
			}
			packaged, err := install.NewPackage(guard.Bundle, guard.instruction, guard.origin, options)
			if err != nil {
				return err
			}
			if err := packaged.WriteTo(dir); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(struct {
					Format int    `json:"format"`
					Dir    string `json:"dir"`
					*install.Package
					Install []string `json:"install"`
				}{files.Format, dir, packaged, packaged.Steps(dir)})
			}
			a.say("The instruction is %s.", guard.whose)
			a.printPackage(packaged, dir)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Agent, "agent", "", "the `agent`: "+strings.Join(install.Agents(), ", "))
	flags.StringVarP(&dir, "output", "o", "", "the package's `folder`")
	flags.StringVar(&options.Version, "version", "", "a semantic `version` (default one made of the package's hashes)")
	flags.StringVar(&options.Author, "author", "", "the `name` of the plugin's author (default Guardsmith)")
	keepPrivateFlag(cmd, &options.KeepPrivate)
	complete(cmd, "agent", install.Agents()...)
	return cmd
}

func (a *app) printPackage(packaged *install.Package, dir string) {
	a.printLine("Packaged %s for %s in %s.", packaged.Name, packaged.Agent, dir)
	a.printLine("  Version      %s", packaged.Version)
	a.printOrigin(packaged.Origin)
	a.printLine("To install it:")
	for _, step := range packaged.Steps(dir) {
		a.printLine("  %s", step)
	}
	for _, limit := range packaged.Limits {
		a.printLine("%s", limit)
	}
	a.warnOf(packaged.Warnings)
}
