// Package probe runs a user's own agent at no cost: in a scratch copy of their
// folders, against a scripted model on loopback that records what reaches it.
package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"syscall"
	"time"
)

// Prompt is the task to give the agent. It tells the agent's own conversation from
// a subagent's.
const Prompt = "Guardsmith is verifying an installed guard."

// timeLimit is generous, since OpenClaw alone takes half a minute to start.
const timeLimit = 5 * time.Minute

// Call is a call of a tool with one argument.
type Call struct{ Tool, Argument, Value string }

// Command starts an agent on Prompt.
type Command struct {
	// Args start with the program. Env is the whole environment.
	Args, Env []string
	Dir       string
}

// Seen is the text that reached the model.
type Seen struct {
	// Opening is the first request, and AfterFirstCall the one after the first call.
	Opening, AfterFirstCall string
	// Results holds the result of each call that the agent answered, in order.
	Results []string
	// Ending says how the agent ended and what it printed, to explain a missing result.
	Ending string
}

// Run starts a model that makes the calls, if any, and the agent that
// prepare sets up for its URL. It ends the agent's processes once every call is answered.
func Run(ctx context.Context, calls []Call, prepare func(url string) (Command, error)) (Seen, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Seen{}, fmt.Errorf("listen on loopback: %w", err)
	}
	running, stop := context.WithTimeout(ctx, timeLimit)
	defer stop()
	m := &model{calls: calls, done: stop}
	url := "http://" + listener.Addr().String()
	server := http.Server{Handler: m, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	defer server.Close()

	command, err := prepare(url)
	if err != nil {
		return Seen{}, err
	}
	agent := exec.CommandContext(running, command.Args[0], command.Args[1:]...)
	agent.Dir = command.Dir
	agent.Env = append([]string{"NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"}, command.Env...)
	for _, proxy := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		agent.Env = append(agent.Env, proxy+"="+url)
	}
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	agent.WaitDelay = 5 * time.Second
	agent.Cancel = func() error { return syscall.Kill(-agent.Process.Pid, syscall.SIGKILL) }
	printed, err := agent.CombinedOutput()
	switch {
	case errors.Is(running.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("still running after %v", timeLimit)
	case err == nil:
		err = errors.New("exit status 0")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen.Ending = fmt.Sprintf("%v: %s", err, printed)
	return m.seen, ctx.Err()
}
