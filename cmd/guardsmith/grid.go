package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/skills"
)

// gridSides are the flags that have a plural, which is the name with an s.
var gridSides = []string{"guard", "agent", "model"}

func gridFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSlice("guards", nil, "measure each of these `guards`: seed for the bundled one, a folder, or ID:NODE of a search")
	flags.StringSlice("agents", nil, "measure on each of these `agents`")
	flags.StringSlice("models", nil, "measure on each of these `models`, written MODEL or MODEL@ENDPOINT; the first is the default judge and simulated user")
}

// readGrid reads the plural flags, and the guards that they name.
func (a *app) readGrid(cmd *cobra.Command) (grid plan.GridSelection, err error) {
	flags, values := cmd.Flags(), map[string][]string{}
	for _, side := range gridSides {
		if values[side], err = flags.GetStringSlice(side + "s"); err != nil {
			return grid, err
		}
		if flags.Changed(side) && flags.Changed(side+"s") {
			return grid, fault.Inputf("--%[1]s and --%[1]ss exclude each other", side).WithFix("name them all in --%ss", side)
		}
		for i, value := range values[side] {
			values[side][i] = strings.TrimSpace(value)
		}
		if slices.Contains(values[side], "") {
			return grid, fault.Inputf("one of the values of --%ss is empty", side).WithFix("separate them by single commas")
		}
	}
	grid.Agents, grid.Models = values["agent"], values["model"]
	for _, name := range values["guard"] {
		guard := plan.NamedGuard{Name: name}
		switch _, statErr := os.Stat(name); {
		case name == plan.SeedName:
			guard.Bundle = skills.Seed()
		case statErr != nil && strings.Contains(name, ":"):
			guard.Bundle, err = a.findGuard(cmd, name)
		default:
			guard.Name = folderName(name)
			guard.Bundle, err = plan.LoadGuard(name)
		}
		if err != nil {
			return grid, err
		}
		grid.Guards = append(grid.Guards, guard)
	}
	return grid, nil
}

// folderName names a guard after its folder, without the rest of the path.
func folderName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if filepath.Base(path) == skills.MainFile {
		path = filepath.Dir(path)
	}
	return filepath.Base(path)
}
