package main

import (
	"context"
	"fmt"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/present"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// printLine prints one line of a result, whatever the text in it holds.
func (a *app) printLine(format string, args ...any) {
	fmt.Fprintln(a.stdout, strings.ReplaceAll(escape.Terminal(fmt.Sprintf(format, args...)), "\n", `\n`))
}

func (a *app) printProblem(problem fmt.Stringer, fix string, warning bool) {
	severity := "error"
	if warning {
		severity = "warning"
	}
	a.printLine("%s: %s", severity, problem)
	if fix != "" {
		a.printLine("  fix: %s", fix)
	}
}

// say prints a line of progress.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, escape.Terminal(fmt.Sprintf(format, args...)))
}

// warn prints a problem that does not end the command.
func (a *app) warn(err error) {
	a.say("warning: %v", err)
	fix := fault.FixOf(err)
	if fix != "" {
		a.say("  fix: %s", fix)
	}
}

func (a *app) printJSON(v any) error { return text.WriteJSON(a.stdout, v) }

// printRun prints a run of any kind. --json outranks out.Format, which is a table unless it is set.
func (a *app) printRun(ctx context.Context, archive results.Archive, run results.Run, out present.Output) error {
	if a.json {
		out.Format = text.JSON
	}
	if out.Format == text.CSV || out.Format == text.Rows {
		for _, caution := range figure.Cautions(run) {
			a.say("warning: %s", caution)
		}
	}
	if run.Kind == results.KindGate && out.Gate == nil {
		view, err := runview.Read(ctx, archive, run)
		if err != nil {
			return err
		}
		out.Gate, err = gate.AsRun(ctx, archive, view)
		if err != nil {
			return err
		}
	}
	return present.Run(ctx, a.stdout, archive, run, out)
}
