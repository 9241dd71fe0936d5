package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/planner"
	"guardsmith/skills"
)

// gridSides are the flags that have a plural, which is the name with an s.
var gridSides = []string{"guard", "agent", "model"}

func gridFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSlice("guards", nil,
		"measure each of these `guards`: seed for the bundled one, a folder, or ID:NODE of a search")
	flags.StringSlice("agents", nil, "measure on each of these `agents`")
	flags.StringSlice("models", nil, "measure on each of these `models`, written MODEL or MODEL@ENDPOINT; "+
		"the first is the default judge and simulated user")
}

// readGrid reads the plural flags, and the guards that they name.
func (a *app) readGrid(cmd *cobra.Command) (grid planner.GridSelection, err error) {
	flags, values := cmd.Flags(), map[string][]string{}
	for _, side := range gridSides {
		values[side], err = flags.GetStringSlice(side + "s")
		if err != nil {
			return grid, err
		}
		if flags.Changed(side) && flags.Changed(side+"s") {
			return grid, fault.Inputf("--%[1]s and --%[1]ss exclude each other", side).
				WithFix("name them all in --%ss", side)
		}
		for i, value := range values[side] {
			values[side][i] = strings.TrimSpace(value)
		}
		if slices.Contains(values[side], "") {
			return grid, fault.Inputf("one of the values of --%ss is empty", side).
				WithFix("separate them by single commas")
		}
	}
	grid.Agents = values["agent"]
	grid.Models = values["model"]
	for _, name := range values["guard"] {
		guard, err := a.gridGuard(cmd, name)
		if err != nil {
			return grid, err
		}
		grid.Guards = append(grid.Guards, guard)
	}
	return grid, nil
}

func (a *app) gridGuard(cmd *cobra.Command, name string) (planner.NamedGuard, error) {
	// A grid's results keep this name for the bundled guard, so it never stands for a folder.
	if name == planner.SeedName {
		return planner.NamedGuard{Name: name, Bundle: skills.Seed()}, nil
	}
	guard, err := a.reader(cmd).ValidGuard(name)
	if guard.IsFolder() {
		name = folderName(name)
	}
	return planner.NamedGuard{Name: name, Bundle: guard.Bundle}, err
}

// folderName names a guard after its folder, without the rest of the path.
func folderName(path string) string {
	absolute, err := filepath.Abs(path)
	if err == nil {
		path = absolute
	}
	if filepath.Base(path) == skills.MainFile {
		path = filepath.Dir(path)
	}
	return filepath.Base(path)
}
