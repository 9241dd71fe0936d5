package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/forecast"
	"guardsmith/internal/run/plan"
)

// A run is large if it is expected to spend either of these.
const (
	largeRunTokens = 10_000_000
	largeRunUSD    = 25
)

func (l *launch) yesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&l.yes, "yes", "y", false, "start a large run that has no budget without asking")
}

// confirm asks before a large run that has no budget, if there is a terminal to answer from.
func (l *launch) confirm(ctx context.Context, left forecast.Forecast) error {
	if l.yes || !isLargeAndUnbounded(l.inputs.Plan, left.Expected) || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	// With the output in a file or a pipe, the question must still be seen.
	terminal := os.Stderr
	if !term.IsTerminal(int(terminal.Fd())) {
		terminal = os.Stdin
	}
	fmt.Fprintf(terminal, "\nThis run has no budget. Expect %s.\nStart it? [y/N] ",
		describeAmount(l.inputs.Plan, left.Expected))
	return awaitYes(ctx, os.Stdin)
}

func isLargeAndUnbounded(p plan.Plan, expected forecast.Amount) bool {
	if p.Config.Offline || p.Config.Budget != (config.Budget{}) {
		return false
	}
	manyTokens := expected.Tokens != nil && *expected.Tokens >= largeRunTokens
	manyDollars := expected.USD != nil && *expected.USD >= largeRunUSD
	return manyTokens || manyDollars
}

// awaitYes takes any other answer, and the end of the input, for no.
func awaitYes(ctx context.Context, input io.Reader) error {
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(input).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answered:
		if slices.Contains([]string{"y", "yes"}, answer) {
			return nil
		}
		return fault.Inputf("the run was not started").
			WithFix("bound it with --budget-tokens or --budget-usd, try --preset smoke, or pass --yes")
	}
}
