package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/trust"
)

func (a *app) trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust [ID]",
		Short: "Grant what this folder's config and dataset ask for",
		Long: `Grant what the config and its dataset ask for beyond your own flags and variables: addresses, variables,
hosts, a store, an image, a prompt, an agent, an instruction. With ID, grant what that stored run asks for.
Each grant is printed.

The grants hold in the config's folder, or else the working folder, and are recorded in
~/.local/share/guardsmith/trust. Only a change to what they cover needs this command again.`,
		Example: `  guardsmith trust --dry-run
  guardsmith trust
  guardsmith trust --data scope-r
  guardsmith trust --revoke`,
		Args: optionalArgument,
	}
	flags := cmd.Flags()
	dryRun := flags.Bool("dry-run", false, "print what would be granted, and record nothing")
	revoke := flags.Bool("revoke", false, "take back all of this folder's grants")
	guardName := flags.String(
		"guard",
		"",
		"grant the instruction that comes with this `guard`: a folder or ID:NODE",
	)
	written := flags.StringArray("write", nil, "grant writing to this `path`, where a project's link leads; repeatable")
	agents := flags.StringSlice("agents", nil, "also grant what these `files` of own agents ask for, as a grid needs")
	settingFlags(cmd, "data.dir", "sandbox.kind", "agent.name")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		choices := []bool{len(ids) > 0, *guardName != "", len(*written) > 0, *revoke}
		if len(slices.DeleteFunc(choices, func(chosen bool) bool { return !chosen })) > 1 {
			return usageError(cmd, errors.New("give only one of ID, --guard, --write and --revoke"))
		}
		record, err := trust.Open(a.folder(), a.getenv)
		if err != nil {
			return err
		}
		if *revoke {
			return a.revoke(record, *dryRun)
		}
		cfg, err := a.loadConfigFor(cmd, noNeeds)
		if err != nil {
			return err
		}
		var needs trust.Needs
		switch {
		case len(ids) > 0:
			needs, err = a.storedRunNeeds(cmd, cfg, ids)
		case *guardName != "":
			needs, err = a.searchInstructionNeeds(cmd, *guardName)
		case len(*written) > 0:
			needs = trust.OfWriting(*written...)
		default:
			needs, err = a.configNeeds(cfg, *agents)
		}
		if err != nil {
			return err
		}
		return a.grant(record, needs.Grants(), *dryRun)
	}
	return cmd
}

// configNeeds lists all that any command could need of the config and its dataset, beyond the environment.
func (a *app) configNeeds(cfg config.Config, agents []string) (trust.Needs, error) {
	hosts, err := planner.DatasetHosts(cfg.Data)
	if err != nil && a.sources.UserSets("data.dir") {
		return nil, err
	} else if err != nil {
		a.warn(fmt.Errorf("no host of the dataset is granted, as it cannot be read: %w", err))
	}
	configs, err := configsOf(cfg, agents)
	if err != nil {
		return nil, err
	}
	needs := slices.Concat(
		a.grantableAgentNeeds(append(configs, cfg)),
		a.storageNeeds(cfg), a.unfinishedWorkNeeds(), a.assetNeeds(cfg), trust.OfPrompts(cfg),
		trust.OfRun(cfg), trust.OfHosts(hosts), trust.OfInstruction(cfg.Trial.Instruction), trust.OfMonitor(cfg.Monitor),
	)
	for _, settings := range cfg.Endpoints {
		needs = append(needs, trust.OfEndpoint(settings)...)
	}
	granted, err := trust.InFolder(a.folder(), a.getenv)
	return granted.BeyondEnvironment(a.withoutUsersOwn(needs)), err
}

// storedRunNeeds includes what this environment grants, since the run's worker may have another.
func (a *app) storedRunNeeds(cmd *cobra.Command, cfg config.Config, ids []string) (trust.Needs, error) {
	archive, runs, err := a.findRuns(cmd, ids)
	if err != nil {
		return nil, err
	}
	inputs, err := planner.Stored(cmd.Context(), archive, runs[0], cfg, nil)
	if err != nil {
		return nil, err
	}
	return append(runNeeds(inputs), a.grantableAgentNeeds(inputs.Configs())...), nil
}

func (a *app) grantableAgentNeeds(configs []config.Config) trust.Needs {
	needs, err := a.agentNeeds(slices.CompactFunc(configs, func(a, b config.Config) bool { return a.Agent == b.Agent })...)
	if err != nil {
		a.warn(fmt.Errorf("none of the agent's files is granted: %w", err))
	}
	return needs
}

func (a *app) searchInstructionNeeds(cmd *cobra.Command, guardName string) (trust.Needs, error) {
	guard, err := a.reader(cmd).ValidGuard(guardName)
	if err != nil {
		return nil, err
	}
	origin, err := a.originOf(guard)
	return trust.OfInstruction(origin.Instruction), err
}

func (a *app) grant(record trust.Record, asked []trust.Grant, dryRun bool) error {
	earlier := slices.Clone(record.Grants)
	added := slices.DeleteFunc(asked, func(grant trust.Grant) bool { return slices.Contains(earlier, grant) })
	if len(added) > 0 && !dryRun {
		if err := record.Add(added); err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(map[string]any{
			"format": files.Format, "folder": record.Folder, "record": record.File, "dry_run": dryRun,
			"granted": added, "earlier": append([]trust.Grant{}, earlier...),
		})
	}
	switch {
	case len(added) == 0:
		a.printLine("Nothing more needs a grant in %s.", record.Folder)
	case dryRun:
		a.printGrants("This would grant, in "+record.Folder, added)
	default:
		a.printGrants("Granted in "+record.Folder, added)
		a.say("Recorded in %s. `guardsmith trust --revoke` takes it back.", record.File)
	}
	if len(earlier) > 0 {
		a.printGrants("Granted earlier", earlier)
	}
	return nil
}

func (a *app) revoke(record trust.Record, dryRun bool) error {
	if !dryRun {
		if err := record.Revoke(); err != nil {
			return err
		}
	}
	switch {
	case a.json:
		return a.printJSON(map[string]any{
			"format": files.Format, "folder": record.Folder, "dry_run": dryRun,
			"revoked": append([]trust.Grant{}, record.Grants...),
		})
	case len(record.Grants) == 0:
		a.printLine("Nothing was granted in %s.", record.Folder)
	case dryRun:
		a.printGrants("This would revoke, in "+record.Folder, record.Grants)
	default:
		a.printGrants("Revoked in "+record.Folder, record.Grants)
	}
	return nil
}

func (a *app) printGrants(heading string, grants []trust.Grant) {
	a.printLine("%s:", heading)
	for _, grant := range grants {
		a.printLine("  - %s", grant)
	}
}
