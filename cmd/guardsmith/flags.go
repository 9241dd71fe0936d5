package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"guardsmith/config"
	"guardsmith/internal/output/text"
	"guardsmith/workflows"
)

// defaultDrain is long enough for most real trials to finish.
const defaultDrain = 5 * time.Minute

// settingAnnotation marks a flag with the config key that it overrides.
const settingAnnotation = "setting"

// machineFlags are the settings that decide what a machine needs.
func (a *app) machineFlags(cmd *cobra.Command) { settingFlags(cmd, config.MachineFlags.Keys()...) }

// runFlags are the settings that searches and evaluations share.
func (a *app) runFlags(cmd *cobra.Command) {
	a.machineFlags(cmd)
	settingFlags(cmd, config.RunFlags.Keys()...)
	preset := config.FlagOf("preset")
	cmd.Flags().StringVar(&a.preset, preset.Name, "", preset.Usage)
	complete(cmd, preset.Name, preset.Choices...)
}

// searchFlags are the settings of the search itself.
func (a *app) searchFlags(cmd *cobra.Command) { settingFlags(cmd, config.SearchFlags.Keys()...) }

// settingFlags adds the flags that override these config keys. The config checks their values.
func settingFlags(cmd *cobra.Command, keys ...string) {
	for _, key := range keys {
		flag := config.FlagOf(key)
		addSettingFlag(cmd.Flags(), flag)
		if flag.Choices != nil {
			complete(cmd, flag.Name, flag.Choices...)
		}
	}
}

func addSettingFlag(flags *pflag.FlagSet, flag config.Flag) {
	if flag.Placeholder == "" {
		flags.Bool(flag.Name, false, flag.Usage)
	} else {
		flags.Var(&countedString{placeholder: flag.Placeholder}, flag.Name, flag.Usage)
	}
	flags.Lookup(flag.Name).Annotations = map[string][]string{settingAnnotation: {flag.Key}}
}

// countedString is a flag's last value, with how often the flag was given.
type countedString struct {
	placeholder string
	value       string
	times       int
}

func (c *countedString) Type() string   { return c.placeholder }
func (c *countedString) String() string { return c.value }

func (c *countedString) Set(value string) error {
	c.value = value
	c.times++
	return nil
}

func (a *app) queueFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.taskQueue, "task-queue", workflows.TaskQueue,
		"the workflows' task `queue`, after which the pools' queues are named")
}

func drainFlag(cmd *cobra.Command, drain *time.Duration) {
	cmd.Flags().DurationVar(drain, "drain", defaultDrain,
		"how long running trials may take to finish after Ctrl-C or SIGTERM")
}

// complete offers a flag's values to the shell.
func complete(cmd *cobra.Command, flag string, values ...string) {
	completions := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, completions))
}

// formatFlag adds --format. The function that it returns reads the flag, which --json overrides.
func (a *app) formatFlag(cmd *cobra.Command) func() (text.Format, error) {
	name := cmd.Flags().String("format", string(text.Table), "the output's `format`: "+strings.Join(text.Formats, ", "))
	complete(cmd, "format", text.Formats...)
	return func() (text.Format, error) {
		format, err := text.ParseFormat(*name)
		a.json = a.json || format == text.JSON
		if a.json {
			format = text.JSON
		}
		return format, err
	}
}
