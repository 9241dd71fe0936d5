package main

import (
	"fmt"
	"strings"

	"guardsmith/internal/output/escape"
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
