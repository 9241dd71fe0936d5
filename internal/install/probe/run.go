package probe

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// Command starts an agent on Prompt.
type Command struct {
	// Args start with the program. Env is the whole environment.
	Args, Env []string
	Dir       string
}

// timeLimit is generous, since OpenClaw alone takes half a minute to start.
const timeLimit = 5 * time.Minute

// Run runs the agent until it has answered every call of the model, and then ends all
// of its processes. If the agent ended or stalled first, the error says how.
func (m *Model) Run(ctx context.Context, command Command) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	go func() {
		select {
		case <-m.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	agent := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	agent.Dir, agent.Env = command.Dir, append([]string{"NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"}, command.Env...)
	for _, proxy := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		agent.Env = append(agent.Env, proxy+"="+m.URL)
	}
	agent.SysProcAttr, agent.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	agent.Cancel = func() error { return syscall.Kill(-agent.Process.Pid, syscall.SIGKILL) }
	printed, err := agent.CombinedOutput()
	select {
	case <-m.done:
		return string(printed), nil
	default:
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return string(printed), err
}
