package main

import (
	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/trial"
	"guardsmith/internal/trust"
	"guardsmith/skills"
)

const guardNamesHelp = `A guard is a folder, seed for the bundled one, or ID:NODE for a node of a search,
where NODE is a node's id, seed or best.`

// reader returns what reads a command's guards and datasets.
func (a *app) reader(cmd *cobra.Command) planner.Reader {
	return planner.Reader{FromStore: func(name string) (planner.Guard, error) {
		archive, err := a.openArchive(cmd)
		if err != nil {
			return planner.Guard{}, err
		}
		return planner.GuardInStore(cmd.Context(), archive, name)
	}, InstalledVersion: trial.InstalledVersions(a.getenv)}
}

// originOf returns where a guard came from, as far as the store, its folder or the workspace tells.
func (a *app) originOf(guard planner.Guard) (origin skills.Origin, err error) {
	switch {
	case guard.Search != nil:
		origin = files.OriginOf(*guard.Search, guard.Hash())
	case guard.IsFolder():
		origin, err = files.FindOrigin(a.workspace(), guard.Source, guard.Hash())
	default:
		origin.Bundled = true
	}
	return origin.For(guard.Bundle), err
}

// shipment is a guard with all that goes along into an install or a package.
type shipment struct {
	planner.Guard
	origin skills.Origin
	// instruction has {{name}} for the guard's name, and whose says where it is from.
	instruction, whose string
}

// shipmentOf reads a guard, and chooses the instruction that it was evaluated with.
func (a *app) shipmentOf(cmd *cobra.Command, name string, cfg config.Config) (s shipment, err error) {
	s.Guard, err = a.reader(cmd).ValidGuard(name)
	if err != nil {
		return s, err
	}
	s.origin, err = a.originOf(s.Guard)
	if err != nil {
		return s, err
	}
	s.instruction, s.whose = cfg.Trial.Instruction, "the bundled one"
	isConfigured := s.instruction != skills.Instruction(defense.NamePlaceholder)
	switch {
	case s.origin.Instruction != "" && s.origin.Search != "":
		s.instruction, s.whose = s.origin.Instruction, "the one that "+s.origin.Search+" evaluated"
		if s.origin.Simulated {
			s.whose += ". That search was simulated, so it says nothing of how this guard does with a real model"
		}
	case isConfigured:
		s.origin.Instruction, s.whose = s.instruction, "the config's trial.instruction"
		return s, a.require("this folder", trust.OfInstruction(s.instruction))
	case s.origin.Instruction != "":
		s.instruction, s.whose = s.origin.Instruction, "the one that came with the guard"
	}
	return s, a.require("this guard", trust.OfInstruction(s.instruction), "--guard", s.Source)
}

// printOrigin prints where a guard came from, and its figures.
func (a *app) printOrigin(origin skills.Origin) {
	a.printLine("  From         %s", figure.Origin(origin))
	if figures := figure.HeldOutOf(origin); figures != "" {
		a.printLine("  Held-out     %s", figures)
	}
}
