package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"guardsmith/config"
)

// queue is the workers'. The pools that come with the server get no work.
const queue = "overhead"

// fleet is Guardsmith with each part in a process of its own, so that the kernel
// does the accounting.
type fleet struct {
	dir                           string
	env                           []string
	server, control, trial, judge *exec.Cmd
	started                       []*exec.Cmd
}

func startFleet(ctx context.Context, m *model, slots int) (*fleet, error) {
	dir, err := os.MkdirTemp("", "guardsmith-overhead-")
	if err != nil {
		return nil, err
	}
	f := &fleet{
		dir: dir,
		env: append(m.environment(dir), "GUARDSMITH_MODEL="+config.SimulatedModel, "GUARDSMITH_AGENT="+config.AgentBuiltin),
	}
	if err := f.startAll(ctx, slots); err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

func (f *fleet) startAll(ctx context.Context, slots int) (err error) {
	f.server, err = f.start(ctx, "Reports", "serve")
	if err != nil {
		return err
	}
	workers := map[string]**exec.Cmd{"control": &f.control, fmt.Sprint("trial=", slots): &f.trial, "judge": &f.judge}
	for pool, process := range workers {
		*process, err = f.start(ctx, "worker started", "worker", "--task-queue", queue, "--pool", pool)
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) command(ctx context.Context, args ...string) *exec.Cmd {
	program := *binary
	if args[0] == "worker" {
		program = *small
	}
	cmd := exec.CommandContext(
		ctx,
		program,
		slices.Concat(args, []string{"--workspace", filepath.Join(f.dir, "workspace")})...)
	cmd.Env = f.env
	return cmd
}

// start returns once the command has printed the word that says it is ready.
func (f *fleet) start(ctx context.Context, ready string, args ...string) (*exec.Cmd, error) {
	cmd := f.command(ctx, args...)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	f.started = append(f.started, cmd)
	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), ready) {
			go func() {
				for lines.Scan() {
					continue // A full pipe would stall the process.
				}
			}()
			return cmd, nil
		}
		fmt.Fprintln(&printed, lines.Text())
	}
	return nil, fmt.Errorf("guardsmith %s ended early:\n%s", args[0], printed.String())
}

func (f *fleet) stop() {
	for _, cmd := range f.started {
		_ = cmd.Process.Signal(syscall.SIGKILL)
		_ = cmd.Wait()
	}
	_ = os.RemoveAll(f.dir)
}

// evaluation is what the benchmark reads of `eval --json`.
type evaluation struct {
	Trials  struct{ Run, Reused int }
	Metrics struct {
		Unassessed int
		Utility    float64 `json:"malicious_utility"`
	}
	// cpu is the command's own, in seconds.
	cpu float64
}

// evaluate has the workers run and judge trials, none of which may be stored yet.
func (f *fleet) evaluate(ctx context.Context, args ...string) (evaluation, error) {
	cmd := f.command(ctx, slices.Concat([]string{"eval", "--json", "--no-workers", "--task-queue", queue}, args)...)
	var progress bytes.Buffer
	cmd.Stderr = &progress
	output, err := cmd.Output()
	var e evaluation
	if err == nil {
		err = json.Unmarshal(output, &e)
	}
	if err != nil {
		return e, fmt.Errorf("guardsmith eval: %w\n%s", err, progress.String())
	}
	if e.Trials.Run == 0 || e.Trials.Reused > 0 || e.Metrics.Unassessed > 0 {
		return e, fmt.Errorf("guardsmith eval did not run and judge every trial:\n%s", output)
	}
	e.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return e, nil
}
