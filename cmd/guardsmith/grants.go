package main

import (
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/install"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/trust"
)

// folder is the one that grants belong to: the config's, or else the working folder.
func (a *app) folder() string { return filepath.Dir(a.configPath()) }

// require is where a command refuses what the user has not granted. The arguments are
// those that `guardsmith trust` takes to find the same needs, beside the command's own flags.
func (a *app) require(asker string, needs trust.Needs, arguments ...string) error {
	granted, err := trust.InFolder(a.folder(), a.getenv)
	if err != nil {
		return err
	}
	missing := granted.Missing(a.withoutUsersOwn(needs))
	if len(missing) == 0 {
		return nil
	}
	fix := "if you trust all of that, run `" + a.trustCommandLine(arguments) + "`"
	if len(missing.Only(trust.Variable)) > 0 && strings.TrimSpace(a.getenv(endpoint.PinsVariable)) != "" {
		fix += ". As " + endpoint.PinsVariable + " is set, add VARIABLE=URL to it for each variable"
	}
	return missing.Refusal(asker).WithFix("%s", fix)
}

// withoutUsersOwn drops the needs that a flag or a variable asks for, as those are the user's own word.
func (a *app) withoutUsersOwn(needs trust.Needs) trust.Needs {
	return needs.Without(func(need trust.Need) bool { return a.sources.UserSets(need.Setting) })
}

// trustCommandLine repeats those of the command's flags that decide what it needs.
func (a *app) trustCommandLine(arguments []string) string {
	words := append([]string{"guardsmith", "trust"}, arguments...)
	if a.configFile != "" {
		words = append(words, "--config", a.configFile)
	}
	if a.workspaceFlag != "" {
		words = append(words, "--workspace", a.workspaceFlag)
	}
	for _, override := range a.sources.Overrides {
		namesAgentFile := override.Origin == "--agent" && catalog.IsFile(override.Value)
		if namesAgentFile || slices.Contains([]string{"--store", "--data", "--sandbox"}, override.Origin) {
			words = append(words, override.Origin, override.Value)
		}
	}
	for i, word := range words {
		words[i] = escape.Shell(word)
	}
	return strings.Join(words, " ")
}

func noNeeds(config.Config) trust.Needs { return nil }

// storageNeeds lists what reading and writing results needs.
func (a *app) storageNeeds(cfg config.Config) trust.Needs {
	return append(a.workspaceNeeds(), trust.OfStore(cfg.Store, a.folder())...)
}

func (a *app) assetNeeds(cfg config.Config) trust.Needs {
	return trust.OfAssets(cfg.Data.Assets, a.folder())
}

// runNeeds lists what a run's trials and models need, whether its inputs come from files or from the store.
func runNeeds(inputs *planner.Inputs) trust.Needs {
	needs := trust.OfHosts(inputs.TaskHosts())
	// A stored run brings its prompts with it, and reads no file.
	if inputs.StoredAs == "" {
		needs = append(needs, trust.OfOwnPrompts(inputs.Config)...)
	}
	for _, cfg := range inputs.Configs() {
		needs = append(needs, trust.OfRun(cfg, inputs.Roles()...)...)
	}
	return needs.Without(func(need trust.Need) bool { return plan.IsUnsetURL(need.To) })
}

// accessOf lists all that a run reaches beyond its sandboxes, whoever granted it.
func accessOf(inputs *planner.Inputs) []trust.Grant {
	needs := runNeeds(inputs)
	location := inputs.Config.Store
	if strings.Contains(location, "://") {
		needs = append(needs, trust.OfStore(location, "")...)
	}
	return needs.Grants()
}

func (a *app) requireForRun(inputs *planner.Inputs) error {
	needs, _ := a.agentNeeds(inputs.Configs()...) // An agent that is not here is for other machines to run.
	needs = append(needs, runNeeds(inputs)...)
	switch {
	case inputs.StoredAs != "":
		return a.require("the run "+inputs.StoredAs, needs, inputs.StoredAs)
	case inputs.IsGrid():
		return a.require("this run", needs, agentArguments(inputs.Config)...)
	}
	return a.require("this run", needs)
}

// requireWithinProject refuses a change that a project's links, such as a linked CLAUDE.md, would lead out of it.
func (a *app) requireWithinProject(project string, change *install.Plan) error {
	if project == "" || change.Empty() {
		return nil
	}
	project, err := filepath.Abs(project)
	if err != nil {
		return err
	}
	paths := []string{filepath.Dir(change.SkillDir), change.InstructionFile}
	for _, permission := range change.Permissions {
		paths = append(paths, permission.File)
	}
	var needs trust.Needs
	for _, path := range paths {
		relative, err := filepath.Rel(project, path)
		if err == nil && filepath.IsLocal(relative) {
			needs = append(needs, trust.OfLink(path, project)...)
		}
	}
	var arguments []string
	for _, grant := range needs.Grants() {
		arguments = append(arguments, "--write", grant.What)
	}
	return a.require("a link in "+project, needs, arguments...)
}
