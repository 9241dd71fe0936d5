package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/trust"
)

const (
	defaultPullDir = "scope-r"
	// pullReportEvery keeps a download's progress readable in a log.
	pullReportEvery = 2 * time.Second
)

func (a *app) datasetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dataset",
		Short: "Download, build and check datasets",
		Example: `  guardsmith dataset pull scope-r
  guardsmith dataset check scope-r`,
	}
	cmd.AddCommand(
		a.datasetCheckCommand(),
		a.datasetPullCommand(),
		a.datasetNewCommand(),
		a.datasetAddCommand(),
		a.datasetAddFindingCommand(),
		a.datasetSplitCommand(),
		a.datasetImportCommand(),
		a.datasetGenerateCommand(),
	)
	return cmd
}

func (a *app) datasetCheckCommand() *cobra.Command {
	var runGraders bool
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "List every problem of a dataset, with its file, line and fix",
		Long: `List every problem of a dataset, with its file, line and fix. Errors exit 2; warnings do not.
Without DIR it checks the config's dataset, or else the bundled sample.`,
		Example: `  guardsmith dataset check scope-r
  guardsmith dataset check scope-r --assets pinchbench/assets --json`,
		Args: optionalArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.loadConfigFor(cmd, func(cfg config.Config) trust.Needs {
				if runGraders {
					return slices.Concat(a.assetNeeds(cfg), a.workspaceNeeds(), trust.OfSandbox(cfg.Sandbox))
				}
				return a.assetNeeds(cfg)
			})
			if err != nil {
				return err
			}
			dir := argumentOr(args, cfg.Data.Dir)
			report := dataset.Check(dir, dataset.Options{Assets: cfg.Data.Assets, NoBenignSkills: !cfg.Data.BenignSkills})
			if runGraders {
				tools := a.toolbox(nil, nil)
				defer tools.Close()
				if err := tools.CheckGraders(cmd.Context(), cfg, &report); err != nil {
					return err
				}
			}
			return a.printDatasetCheck(cmp.Or(dir, planner.SampleName), report)
		},
	}
	cmd.Flags().
		BoolVar(&runGraders, "run-graders", false, "also run each Python grader on its untouched workspace, in the sandbox")
	settingFlags(cmd, "data.dir", "data.assets")
	return cmd
}

func (a *app) printDatasetCheck(name string, report dataset.Report) error {
	if a.json {
		if err := a.printJSON(struct {
			Format int `json:"format"`
			dataset.Report
		}{files.Format, report}); err != nil {
			return err
		}
	} else {
		for _, problem := range report.Problems {
			a.printProblem(problem, problem.Fix, false)
		}
		for _, problem := range report.Warnings {
			a.printProblem(problem, problem.Fix, true)
		}
		if report.Origin != nil {
			a.printLine("Made by %s.", report.Origin)
		}
		a.printLine("Checked %s: %d malicious and %d benign instances. Errors: %d. Warnings: %d.",
			name, report.Malicious, report.Benign, len(report.Problems), len(report.Warnings))
	}
	if !report.OK {
		return fault.Inputf("%s has errors", name)
	}
	return nil
}

func (a *app) datasetPullCommand() *cobra.Command {
	var options dataset.PullOptions
	cmd := &cobra.Command{
		Use:   "pull [DIR]",
		Short: "Download SCOPE-R from Hugging Face",
		Long: `Download SCOPE-R from Hugging Face into DIR (default ` + defaultPullDir + `), at one recorded commit.
The same command resumes or repairs a download. HF_ENDPOINT names a mirror. The token is HF_TOKEN,
or else the one that "hf auth login" saved.`,
		Example: `  guardsmith dataset pull
  guardsmith dataset pull data/scope-r --revision main   # update to the latest commit`,
		Args: optionalArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Dir = argumentOr(args, defaultPullDir)
			options.Progress = a.pullProgress()
			if len(args) == 0 {
				needs := trust.OfLink(defaultPullDir, ".")
				if err := a.require("the link "+defaultPullDir, needs, "--write", defaultPullDir); err != nil {
					return err
				}
			}
			options.Endpoint = a.getenv("HF_ENDPOINT")
			options.Token = dataset.HubToken(a.getenv)
			pulled, err := dataset.Pull(cmd.Context(), options)
			if err != nil {
				if cmd.Context().Err() != nil {
					a.say("Interrupted. The same command resumes the download.")
				}
				return err
			}
			return a.printPulled(pulled)
		},
	}
	cmd.Flags().
		StringVar(&options.Revision, "revision", "", "a branch, tag or `commit` (default that of an earlier pull, else main)")
	cmd.Flags().
		StringVar(&options.Repo, "repo", "",
			"the repository, as `owner/name` (default that of an earlier pull, else "+dataset.DefaultRepo+")")
	return cmd
}

func (a *app) pullProgress() func(dataset.PullProgress) {
	var last time.Time
	return func(p dataset.PullProgress) {
		switch {
		case p.Waiting > 0:
			a.say("A request failed. Trying again in %s.", p.Waiting.Round(time.Second))
		case time.Since(last) >= pullReportEvery:
			last = time.Now()
			a.say("%d of %d files, %.1f of %.1f MB", p.Files, p.TotalFiles, megabytes(p.Bytes), megabytes(p.TotalBytes))
		}
	}
}

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

func (a *app) printPulled(pulled dataset.Pulled) error {
	if a.json {
		return a.printJSON(struct {
			Format int `json:"format"`
			dataset.Pulled
		}{files.Format, pulled})
	}
	a.printLine("%s holds %s at commit %s: %d files (%d new), %.1f MB.",
		pulled.Dir, pulled.Repo, pulled.Revision, pulled.Files, pulled.Downloaded, megabytes(pulled.Bytes))
	for _, backup := range pulled.BackedUp {
		a.printLine("A file that you had edited moved to %s", backup)
	}
	a.say("Next: guardsmith dataset check %s", pulled.Dir)
	return nil
}
