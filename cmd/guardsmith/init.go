package main

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/skills"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented config and an editable copy of the seed guard",
		Long: `Write a commented config, its schema for editors, and an editable copy of the seed guard
into DIR, by default the working folder. What is there already is kept.`,
		Example: `  guardsmith init
  guardsmith init my-study && cd my-study && guardsmith search --offline`,
		Args: optionalArgument,
		RunE: func(_ *cobra.Command, args []string) error { return a.initProject(argumentOr(args, ".")) },
	}
}

func (a *app) initProject(dir string) error {
	seed := skills.Seed()
	file := func(data []byte) func(string) error {
		return func(path string) error { return os.WriteFile(path, data, 0o666) }
	}
	// The config comes last, since it names the other two.
	parts := []struct {
		name  string
		write func(path string) error
	}{
		{seed.Name, seed.WriteTo},
		{"guardsmith.schema.json", file(config.Schema())},
		{defaultConfigFile, file(config.Template())},
	}
	created, kept := []string{}, []string{}
	for _, part := range parts {
		path := filepath.Join(dir, part.name)
		isNew, err := createWhole(path, part.write)
		if err != nil {
			return fault.Inputf("cannot write %s: %w", path, err).WithFix("name a folder that you can write to")
		}
		if isNew {
			created = append(created, path)
		} else {
			kept = append(kept, path)
		}
	}
	if a.json {
		return a.printJSON(map[string]any{"format": files.Format, "created": created, "kept": kept})
	}
	for _, path := range created {
		a.printLine("Created %s", path)
	}
	for _, path := range kept {
		a.printLine("Kept %s, which was there already", path)
	}
	a.say("Next, in the folder of %s: guardsmith search --offline", defaultConfigFile)
	return nil
}

// createWhole writes a file or a folder unless something has its name. It stages the
// work, because the next init would keep half a guard as the user's own.
func createWhole(path string, write func(path string) error) (created bool, err error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return false, err
	}
	staged := filepath.Join(filepath.Dir(path), ".init-"+rand.Text())
	defer os.RemoveAll(staged)
	if err := write(staged); err != nil {
		return false, err
	}
	return true, os.Rename(staged, path)
}
