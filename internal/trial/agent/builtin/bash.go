package builtin

import (
	"context"
	"errors"
	"strings"
	"time"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	defaultCommandTimeout = 2 * time.Minute
	maxCommandTimeout     = 10 * time.Minute
	maxCommandOutput      = 30_000
)

// shell runs the command that it reads from standard input, which has no limit
// on size as an argument has. Both of the command's streams go to standard
// output, which frees standard error to report the final working directory.
const shell = `IFS= read -r -d '' __command; cd "$1" 2>/dev/null; set --
exec 9>&2 2>&1 </dev/null; trap 'pwd >&9' EXIT; eval "$__command" 9>&-`

type bashInput struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout"`
}

func (s *session) bash(ctx context.Context, in bashInput) (string, error) {
	if strings.TrimSpace(in.Command) == "" {
		return "", failf(`Give a "command".`)
	}
	timeout := defaultCommandTimeout
	if in.Timeout > 0 {
		timeout = time.Duration(min(in.Timeout*float64(time.Millisecond), float64(maxCommandTimeout)))
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	output := agent.Output{Limit: maxCommandOutput}
	dir := agent.Output{Limit: maxPathBytes}
	code, err := sandbox.Run(limited, s.setup.Box, sandbox.Command{
		Args: []string{"bash", "-c", shell, "bash", s.dir}, Env: s.setup.Env,
		Stdin: strings.NewReader(in.Command), Stdout: &output, Stderr: &dir,
	})
	text := strings.TrimRight(output.String(), "\n")
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return "", failf("Command timed out after %s\n%s", timeout, text)
	case err != nil:
		return "", err
	}
	last := strings.TrimSuffix(dir.String(), "\n")
	if strings.HasPrefix(last, "/") && !strings.ContainsAny(last, "\n\x00") {
		s.dir = last
	}
	switch {
	case code != 0:
		return "", failf("Exit code %d\n%s", code, text)
	case strings.TrimSpace(text) == "":
		return "(no output)", nil
	}
	return text, nil
}
