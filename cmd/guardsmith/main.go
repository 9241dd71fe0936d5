// Command guardsmith measures and evolves guard skills for agents. It turns flags
// into settings, results into text, and errors into exit codes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/worker"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
)

const (
	exitFailure     = 1
	exitBadInput    = 2
	exitIncomplete  = 3
	exitGateFailed  = 4
	exitInterrupted = 130
)

// errIncomplete marks a run that ended early and that the same command resumes.
var errIncomplete = errors.New("incomplete")

func main() {
	results.Version = buildVersion()
	// Unless it is given one, the SDK hashes this whole binary for a checksum, which takes 0.3 s.
	worker.SetBinaryChecksum("guardsmith " + buildVersion())
	// Workers and the embedded server make garbage quickly over a small live heap, so
	// a little more memory saves much CPU.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	a := &app{stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv}
	ctx := interruptible()
	err := a.rootCommand().ExecuteContext(ctx)
	os.Exit(exitCode(ctx, a.stderr, err))
}

// interruptible returns a context that the first signal cancels, so that paid work
// can drain. A second signal ends the process, and its sandboxes die with it.
func interruptible() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A terminal that closes may send several of these, so they only ever start the drain. nohup turns them off.
	hangUps := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangUps, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
		case <-hangUps:
		}
		cancel()
		<-signals
		os.Exit(exitInterrupted)
	}()
	return ctx
}

// exitCode prints an error with its fix, and is the one place that maps errors to codes.
func exitCode(ctx context.Context, stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	if fault.FixOf(err) == "" && gotNoAnswer(err) {
		err = fault.New(fault.ClassOf(err), "a server did not answer in time: %w", err).
			WithFix("check that Temporal and the store are up, and run the same command again: it does only what is missing")
	}
	fmt.Fprintf(stderr, "guardsmith: %s\n", escape.Terminal(err.Error()))
	fix := fault.FixOf(err)
	if fix != "" {
		fmt.Fprintf(stderr, "  fix: %s\n", escape.Terminal(strings.TrimSuffix(fix, ".")))
	}
	switch {
	case errors.Is(err, errGateFailed):
		return exitGateFailed
	case errors.Is(err, errIncomplete), fault.ClassOf(err) == fault.Blocked:
		return exitIncomplete
	case fault.ClassOf(err) == fault.Input:
		return exitBadInput
	default:
		return exitFailure
	}
}

// gotNoAnswer reports whether a call timed out, or found Temporal down.
func gotNoAnswer(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) ||
		errors.As(err, new(*serviceerror.DeadlineExceeded)) || errors.As(err, new(*serviceerror.Unavailable))
}
