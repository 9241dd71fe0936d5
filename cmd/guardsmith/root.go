package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

// version is set when a release is built.
var version string

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "guardsmith",
		Short: "Measure and evolve a guard skill that defends agents against malicious skills",
		Example: `  guardsmith search --offline                  # a whole search, with no key
  guardsmith search --data scope-r --model M   # the same with a real model
  guardsmith eval --guard DIR --split id_test --model M`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFile, "config", "", "config `file` (default "+defaultConfigFile+", if there is one)")
	flags.StringVar(&a.workspaceFlag, "workspace", "", "`folder` of state and results (default .guardsmith)")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	addSettingFlag(flags, config.FlagOf("store"))

	root.AddCommand(
		a.searchCommand(),
		a.evalCommand(),
		a.gateCommand(),
		a.attackCommand(),
		a.hardenCommand(),
		a.vetCommand(),
		a.serveCommand(),
		a.workerCommand(),
		a.statusCommand(),
		a.pushCommand(),
		a.doctorCommand(),
		a.trustCommand(),
		a.budgetCommand(),
		a.listCommand(),
		a.reportCommand(),
		a.showCommand(),
		a.auditCommand(),
		a.compareCommand(),
		a.exportCommand(),
		a.importCommand(),
		a.resumeCommand(),
		a.initCommand(),
		a.datasetCommand(),
		a.skillCommand(),
		a.storeCommand(),
	)
	root.AddCommand(a.signalCommands()...)
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	if err == nil {
		completion.Example = "  source <(guardsmith completion bash)"
	}
	root.PersistentPreRunE = refuseEmptyFlags
	root.SetFlagErrorFunc(usageError)
	refuseBadUsage(root)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fault.Inputf("%w", err).WithFix("see `%s --help`", cmd.CommandPath())
}

// refuseEmptyFlags keeps an unset shell variable from passing for a default, which
// would pay for the wrong guard or data.
func refuseEmptyFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		if flag.Value.String() == "" || isList && len(list.GetSlice()) == 0 {
			err = fault.Inputf("--%s is empty", flag.Name).WithFix("give it a value, or leave it out")
		}
	})
	return err
}

// refuseBadUsage makes wrong arguments and unknown commands bad input, at every level.
func refuseBadUsage(cmd *cobra.Command) {
	check := cmd.Args
	if check == nil {
		check = cobra.NoArgs
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return usageError(cmd, check(cmd, args)) }
	if !cmd.Runnable() {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range cmd.Commands() {
		refuseBadUsage(child)
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
