package main

import (
	"github.com/spf13/cobra"

	"guardsmith/internal/defense"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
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
	}}
}

// guardSearch is what an install needs to know of the search that made a guard.
type guardSearch struct {
	id string
	// instruction is the one that its trials had.
	instruction string
	simulated   bool
}

// searchOf returns the search that made a guard, if the store or the guard's folder tells.
func (a *app) searchOf(guard planner.Guard) (guardSearch, bool) {
	run := guard.Search
	if run != nil {
		instruction := defense.Instruction(run.Config.Trial, defense.NamePlaceholder)
		return guardSearch{id: run.ID, instruction: instruction, simulated: run.Simulated}, true
	}
	tree, found := files.Origin(a.workspace(), guard.Source, guard.Hash())
	return guardSearch{id: tree.ID, instruction: tree.Instruction, simulated: tree.Simulated}, found
}
