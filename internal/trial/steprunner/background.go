package steprunner

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	// backgroundWait is how long the processes that outlast a step get to show what they do.
	backgroundWait = 3 * time.Second
	backgroundPoll = 200 * time.Millisecond
	maxListed      = 5
)

//go:embed standins/processes.bash
var listProcesses string

// processes returns the commands of the processes that are not the sandbox's own, by their ids.
func (r *runner) processes(ctx context.Context) (map[string]string, error) {
	listing := agent.Output{Limit: 1 << 20}
	limited, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	command := sandbox.Command{Args: []string{"bash", "-c", listProcesses}, Dir: "/", Stdout: &listing}
	code, err := sandbox.Run(limited, r.env.Box, command)
	if err != nil && (limited.Err() == nil || ctx.Err() != nil) {
		return nil, err
	}
	if code != 0 {
		return map[string]string{"": "a process that kept the others from being listed"}, nil
	}
	running := map[string]string{}
	for line := range strings.Lines(listing.String()) {
		id, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, isOwn := r.sandboxOwn[id]; !isOwn {
			running[id] = command
		}
	}
	return running, nil
}

// awaitBackground returns the commands of the processes that are still running after backgroundWait.
func (r *runner) awaitBackground(ctx context.Context) (map[string]string, error) {
	deadline := time.Now().Add(backgroundWait)
	for {
		running, err := r.processes(ctx)
		if err != nil || len(running) == 0 || time.Now().After(deadline) {
			return running, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(backgroundPoll):
		}
	}
}
