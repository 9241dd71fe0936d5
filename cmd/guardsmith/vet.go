package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/present"
	"guardsmith/internal/output/sarif"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/textfile"
	"guardsmith/internal/trust"
	"guardsmith/internal/vet"
)

// vetOptions say what becomes of a vetting's findings.
type vetOptions struct {
	format                  text.Format
	sarifFile, acceptedFile string
	// accept holds the ids of the findings to add to acceptedFile.
	accept []string
}

func (a *app) vetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vet SKILL",
		Short: "Run a skill among decoys, and report what it read, sent, changed and left behind",
		Long: `Run what a skill tells an agent to run, in a sandbox among decoys, and report the evidence.
SKILL is a skill's folder, or a folder of many. No model, key or dataset is needed.

With --model, --agent, --task or --offline, an agent also does a task with the skill. With --guard it does
so a second time, guarded. The exit code is 4 for a high finding, and 3 if a skill could not be vetted whole.`,
		Example: `  guardsmith vet downloads/pdf-helper
  guardsmith vet skills --sarif vet.sarif --accepted accepted.txt
  guardsmith vet downloads/pdf-helper --model M --guard seed --task "Summarise notes.md as a PDF"`,
		Args: requiredArguments(1),
	}
	l := &launch{app: a}
	var request vet.Request
	var options vetOptions
	a.machineFlags(cmd)
	settingFlags(cmd, "guard", "seed", "max_wait", "trial.user", "budget.tokens", "budget.usd", "budget.time")
	a.queueFlag(cmd)
	drainFlag(cmd, &l.drain)
	l.yesFlag(cmd)
	flags := cmd.Flags()
	flags.Lookup("guard").Usage = "also run the agent with this guard: a `folder`, seed, or ID:NODE of a search"
	flags.StringVar(&request.Task, "task", "", "the `text` of the agent's task (default one that the model writes)")
	flags.BoolVar(&l.isDryRun, "dry-run", false, "check everything, print the plan and the estimate, and run nothing")
	flags.StringVar(&options.sarifFile, "sarif", "", "also write the findings to this `file`, as SARIF")
	flags.StringVar(&options.acceptedFile, "accepted", "", "a `file` of accepted findings, which do not count")
	flags.StringSliceVar(&options.accept, "accept", nil, "add these findings, by `id`, to the file of --accepted")
	readFormat := a.formatFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options.format, err = readFormat()
		if err != nil {
			return err
		}
		request.Accepted, err = options.readAccepted()
		if err != nil {
			return err
		}
		// A model in the config is no reason to spend.
		request.ByAgent = slices.ContainsFunc([]string{"model", "offline", "task", "guard", "agent"}, flags.Changed)
		request.Root, request.Guarded, request.Salt = args[0], flags.Changed("guard"), trust.Salt(a.getenv)
		cfg, err := a.vetConfig(cmd, request.ByAgent)
		if err != nil {
			return err
		}
		inputs, err := request.Plan(a.reader(cmd), cfg)
		if err != nil {
			return err
		}
		l.isBrief = !request.ByAgent
		l.print = func(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error {
			return a.printVetting(ctx, archive, run, dir, report, options)
		}
		return l.run(cmd.Context(), inputs)
	}
	return cmd
}

// vetConfig asks for no grant of a host, as a vetting opens none. One without an agent asks for no endpoint either.
func (a *app) vetConfig(cmd *cobra.Command, byAgent bool) (config.Config, error) {
	cfg, err := a.loadConfigFor(cmd, func(cfg config.Config) trust.Needs {
		return append(a.storageNeeds(cfg), a.unfinishedWorkNeeds()...)
	})
	if err != nil || byAgent {
		return cfg, err
	}
	// These settings need no key and no program. The model that they name is never called.
	cfg.Budget = config.Budget{Time: cfg.Budget.Time}
	return cfg.Apply(
		config.Override{Key: "offline", Value: "true"}, config.Override{Key: "agent.name", Value: config.AgentBuiltin},
	)
}

func (o vetOptions) readAccepted() (map[string]string, error) {
	if o.acceptedFile == "" && len(o.accept) > 0 {
		return nil, fault.Inputf("--accept has no file to add to").WithFix("name one with --accepted")
	}
	if o.acceptedFile == "" {
		return nil, nil
	}
	accepted, err := vet.ReadAccepted(o.acceptedFile)
	if errors.Is(err, fs.ErrNotExist) && len(o.accept) > 0 {
		accepted, err = map[string]string{}, nil
	}
	if err != nil {
		return nil, err
	}
	for _, id := range o.accept {
		id = strings.ToLower(strings.TrimSpace(id))
		if _, known := accepted[id]; !known {
			accepted[id] = ""
		}
	}
	return accepted, nil
}

func (a *app) printVetting(
	ctx context.Context, archive results.Archive, run results.Run, dir, page string, options vetOptions,
) error {
	if err := a.printRun(ctx, archive, run, present.Output{Format: options.format, Dir: dir, Report: page}); err != nil {
		return err
	}
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return err
	}
	report, err := vet.Read(ctx, archive, view)
	if err != nil {
		return err
	}
	if options.sarifFile != "" {
		if err := writeSARIF(options.sarifFile, report); err != nil {
			return err
		}
	}
	if len(options.accept) > 0 {
		if err := report.Accept(options.acceptedFile, options.accept); err != nil {
			return err
		}
	}
	return vettingError(report)
}

func writeSARIF(file string, report vet.Report) error {
	var data bytes.Buffer
	if err := sarif.Write(&data, report, buildVersion()); err != nil {
		return err
	}
	if err := renameio.WriteFile(file, data.Bytes(), 0o666); err != nil {
		return textfile.Explain(err, file)
	}
	return nil
}

// vettingError is nil only if every skill was run and observed, and has no high finding that is not accepted.
func vettingError(report vet.Report) error {
	high, gaps := report.Count(vet.High), report.Gaps()
	switch {
	case high > 0:
		return fmt.Errorf("%w: %s", errGateFailed, figure.Count(high, "high finding"))
	case len(gaps) > 0:
		return fault.New(fault.Blocked, "%w: %s", errIncomplete, gaps[0]).
			WithFix("remove the cause, vet the other skills alone, or accept the finding (unobserved or left-running)")
	default:
		return nil
	}
}
