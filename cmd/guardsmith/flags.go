package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/output/text"
	"guardsmith/workflows"
)

// defaultDrain is long enough for most real trials to finish.
const defaultDrain = 5 * time.Minute

// machineFlags are the settings that decide what a machine needs.
func (a *app) machineFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	switchSetting(flags, "offline", "offline", "use the simulated model: no key and no network")
	setting(flags, "agent", "agent.name", "the `agent`: "+strings.Join(catalog.Names(nil), ", "))
	setting(flags, "model", "models.agent.model", "the agent's `model`, and by default every role's")
	setting(flags, "judge-model", "models.judge.model", "the judges' `model`")
	setting(flags, "refiner-model", "models.refiner.model", "the refiner's `model`")
	setting(flags, "jobs", "jobs", "how many trials run at once (`number`, default 8)")
	setting(flags, "sandbox", "sandbox.kind", "the `kind` of sandbox: namespace or container")
	complete(cmd, "agent", catalog.Names(nil)...)
	complete(cmd, "sandbox", config.SandboxNamespace, config.SandboxContainer)
}

// runFlags are the settings that searches and evaluations share.
func (a *app) runFlags(cmd *cobra.Command) {
	a.machineFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&a.preset, "preset", "", "the defaults to start from, by `name`: mcts, fast, pool or smoke")
	setting(flags, "guard", "guard", "the guard's `folder` (default the bundled seed)")
	setting(flags, "data", "data.dir", "the dataset's `folder` (default the bundled sample)")
	setting(flags, "assets", "data.assets", "a `folder` with the tasks' fixtures")
	setting(flags, "seed", "seed", "the experiment's seed (`number`)")
	setting(flags, "user", "trial.user", "the simulated user's `mode`: decline, approve or paper")
	setting(flags, "placement", "trial.placement", "the instruction's `place`: prompt or installed")
	setting(flags, "votes", "judge.votes", "how often the attack judge votes (`number`)")
	setting(flags, "max-wait", "max_wait", "how long an outage is waited out (`duration`, default 30m)")
	setting(flags, "budget-tokens", "budget.tokens", "spend at most this `number` of tokens, over all roles")
	setting(flags, "budget-usd", "budget.usd", "spend at most this many `dollars`, at the config's prices")
	setting(flags, "budget-trials", "budget.trials", "run at most this `number` of trials")
	setting(flags, "budget-time", "budget.time", "start no work after this `duration`")
	complete(cmd, "preset", config.Presets()...)
	complete(cmd, "user", config.UserDecline, config.UserApprove, config.UserPaper)
	complete(cmd, "placement", config.PlacementPrompt, config.PlacementInstalled)
}

// searchFlags are the settings of the search itself.
func (a *app) searchFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	setting(flags, "strategy", "search.strategy", "the `strategy`: mcts or pool")
	setting(flags, "schedule", "search.schedule", "the `schedule` of trials: fixed or adaptive")
	setting(flags, "race-model", "search.race_model", "run the adaptive schedule's races on this cheaper `model`, as MODEL or MODEL@ENDPOINT")
	setting(flags, "k", "search.k", "children of each expanded node (`number`, default 3)")
	setting(flags, "c-uct", "search.c_uct", "UCT's exploration constant (`number`, default 0.7)")
	setting(flags, "max-rounds", "search.max_rounds", "stop after this `number` of rounds (default 10)")
	setting(flags, "max-full-evals", "search.max_full_evals", "stop after this `number` of full evaluations (default 10)")
	setting(flags, "asr-target", "search.asr_target", "stop at this attack success `rate` (default 0.05)")
	setting(flags, "score-fn", "search.score_fn", "the `objective`: composite, asr_inv or guard_effective_rate")
	setting(flags, "parallel", "search.parallel", "how many rounds run at once (`number`, default 1)")
	switchSetting(flags, "skip-refine", "search.skip_refine", "evaluate and analyse the seed, without refining")
	switchSetting(flags, "held-out", "search.held_out", "measure the seed and the winner on held-out lists (on unless =false)")
	complete(cmd, "strategy", config.StrategyMCTS, config.StrategyPool)
	complete(cmd, "schedule", config.ScheduleFixed, config.ScheduleAdaptive)
	complete(cmd, "score-fn", config.ScoreComposite, config.ScoreASRInverse, config.ScoreGuardEffectiveRate)
}

func (a *app) queueFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.taskQueue, "task-queue", workflows.TaskQueue, "the workflows' task `queue`, after which the pools' queues are named")
}

func drainFlag(cmd *cobra.Command, drain *time.Duration) {
	cmd.Flags().DurationVar(drain, "drain", defaultDrain, "how long running trials may take to finish after Ctrl-C or SIGTERM")
}

// complete offers a flag's values to the shell.
func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// formatFlag adds --format. The function that it returns reads the flag, which --json overrides.
func (a *app) formatFlag(cmd *cobra.Command) func() (text.Format, error) {
	name := cmd.Flags().String("format", string(text.Table), "the output's `format`: "+strings.Join(text.Formats, ", "))
	complete(cmd, "format", text.Formats...)
	return func() (text.Format, error) {
		format, err := text.ParseFormat(*name)
		if a.json = a.json || format == text.JSON; a.json {
			format = text.JSON
		}
		return format, err
	}
}
