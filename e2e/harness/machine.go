package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is there to end a hang, not to measure speed.
const Patience = 10 * time.Minute

// Machine is a user's empty working folder and environment.
type Machine struct {
	t      testing.TB
	binary string
	Dir    string
	Env    []string
	// User, if set, is who the commands run as.
	User *syscall.Credential
}

// NewMachine returns a machine whose environment holds PATH, a fresh HOME and env.
func NewMachine(t testing.TB, binary string, env ...string) *Machine {
	return &Machine{
		t:      t,
		binary: binary,
		Dir:    t.TempDir(),
		Env:    append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...),
	}
}

// Write puts a file into the working folder.
func (m *Machine) Write(name, content string) {
	m.t.Helper()
	path := filepath.Join(m.Dir, name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(m.t, os.WriteFile(path, []byte(content), 0o644))
}

// Process is a running command.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

// Result is what a command left.
type Result struct {
	t              testing.TB
	Code           int
	Stdout, Stderr string
}

// Start starts guardsmith. It is killed when the test ends.
func (m *Machine) Start(args ...string) *Process {
	m.t.Helper()
	return m.StartProgram(m.binary, args...)
}

// StartProgram is Start for another program, such as temporal.
func (m *Machine) StartProgram(program string, args ...string) *Process {
	m.t.Helper()
	p := &Process{t: m.t, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Dir = m.Dir
	p.cmd.Env = m.Env
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: m.User}
	p.cmd.WaitDelay = 5 * time.Second
	require.NoError(m.t, p.cmd.Start())
	go func() {
		// The exit code is read from the process's state.
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	m.t.Cleanup(p.Kill)
	return p
}

// Run runs guardsmith to its end.
func (m *Machine) Run(args ...string) Result {
	m.t.Helper()
	return m.Start(args...).Wait()
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.Kill()
		p.t.Fatalf("%v did not end; it printed:\n%s", p.cmd.Args, p.Stderr())
	}
	return Result{t: p.t, Code: p.cmd.ProcessState.ExitCode(), Stdout: p.Stdout(), Stderr: p.Stderr()}
}

// Ended is closed once the command has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// PID is the command's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends the command a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Kill is kill -9. It returns once the command has gone.
func (p *Process) Kill() {
	// The only failure is a process that has ended already.
	_ = p.cmd.Process.Kill()
	<-p.ended
}

// Stdout is what the command has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the progress that the command has printed so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Await waits for a condition, and fails the test if the command ends first.
func (p *Process) Await(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); {
		select {
		case <-p.ended:
			require.True(p.t, condition(), "%v ended before %s; it printed:\n%s", p.cmd.Args, what, p.Stderr())
		case <-time.After(50 * time.Millisecond):
			require.True(
				p.t,
				time.Now().Before(deadline),
				"gave up waiting for %s; %v printed:\n%s",
				what,
				p.cmd.Args,
				p.Stderr(),
			)
		}
	}
}

// Expect fails the test unless the command exited with code.
func (r Result) Expect(code int) Result {
	r.t.Helper()
	require.Equal(r.t, code, r.Code, "exit code; the command printed:\n%.3000s\n%s", r.Stdout, r.Stderr)
	return r
}

// Decode reads the command's standard output, which must be one JSON value.
func Decode[T any](r Result) T {
	r.t.Helper()
	var value T
	require.NoError(r.t, json.Unmarshal([]byte(r.Stdout), &value), "standard output:\n%s\n%s", r.Stdout, r.Stderr)
	return value
}

type buffer struct {
	mu    sync.Mutex
	bytes bytes.Buffer
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes.String()
}
