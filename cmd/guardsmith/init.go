package main

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/prompts"
	"guardsmith/skills"
)

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented config and an editable copy of the seed guard",
		Long: `Write a commented config, its schema for editors, and an editable copy of the seed guard
into DIR, by default the working folder. What is there already is kept.`,
		Example: `  guardsmith init
  guardsmith init --prompts
  guardsmith init my-study && cd my-study && guardsmith search --offline`,
		Args: optionalArgument,
	}
	withPrompts := cmd.Flags().Bool("prompts", false, "also write each role's bundled guidance into prompts/, for editing")
	cmd.RunE = func(_ *cobra.Command, args []string) error { return a.initProject(argumentOr(args, "."), *withPrompts) }
	return cmd
}

func (a *app) initProject(dir string, withPrompts bool) error {
	seed := skills.Seed()
	file := func(data []byte) func(string) error {
		return func(path string) error { return os.WriteFile(path, data, 0o666) }
	}
	type part struct {
		name  string
		write func(path string) error
	}
	parts := []part{{seed.Name, seed.WriteTo}, {"guardsmith.schema.json", file(config.Schema())}}
	settings := string(config.Template())
	if withPrompts {
		for _, prompt := range prompts.All() {
			name := "prompts/" + prompt.Name + ".md"
			parts = append(parts, part{name, file([]byte(prompt.Bundled() + "\n"))})
			line := prompt.Name + ": ./" + name
			settings = strings.Replace(settings, "# "+line, line, 1)
		}
	}
	// The config comes last, since it names the others.
	parts = append(parts, part{defaultConfigFile, file([]byte(settings))})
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
	if withPrompts && len(created) > 0 && slices.Contains(kept, filepath.Join(dir, defaultConfigFile)) {
		a.say("A prompt counts only once %s names it, as in `prompts: {refiner: ./prompts/refiner.md}`", defaultConfigFile)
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
