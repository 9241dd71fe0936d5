package fleet

import (
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"guardsmith/e2e/harness"
)

// restartDelay keeps a worker that cannot start during an outage from spinning.
const restartDelay = time.Second

// service is a program that is started again when it ends, as Compose would.
type service struct {
	machine *harness.Machine
	args    []string

	mu      sync.Mutex
	starts  []*harness.Process
	endSeen time.Time
	// terminated is the latest start to have been sent SIGTERM.
	terminated *harness.Process
	// orphans are the processes that the service had started when it was killed.
	orphans []procfs.ProcStat
}

func startService(machine *harness.Machine, args ...string) *service {
	return &service{machine: machine, args: args, starts: []*harness.Process{machine.Start(args...)}}
}

func (s *service) current() *harness.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.starts[len(s.starts)-1]
}

// kill is kill -9. It reports whether the service was running.
func (s *service) kill() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := s.starts[len(s.starts)-1]
	if ended(running) {
		return false
	}
	s.orphans = append(s.orphans, descendants(running.PID())...)
	running.Kill()
	return true
}

// terminate sends SIGTERM, once to each start. It reports whether it did.
func (s *service) terminate() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := s.starts[len(s.starts)-1]
	if ended(running) || s.terminated == running {
		return false
	}
	s.terminated = running
	running.Signal(syscall.SIGTERM)
	return true
}

// draining reports whether the latest start has been sent SIGTERM.
func (s *service) draining() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terminated == s.starts[len(s.starts)-1]
}

// restartIfEnded starts a service that has ended. Only the test's goroutine may call it.
func (s *service) restartIfEnded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !ended(s.starts[len(s.starts)-1]):
	case s.endSeen.IsZero():
		s.endSeen = time.Now()
	case time.Since(s.endSeen) > restartDelay:
		s.starts = append(s.starts, s.machine.Start(s.args...))
		s.endSeen = time.Time{}
	}
}

// liveDescendants returns the living processes that any start of the service has made.
func (s *service) liveDescendants() []procfs.ProcStat {
	children := descendants(s.current().PID())
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(children, stillRunning(s.orphans)...)
}

// log is what every start of the service has printed.
func (s *service) log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var log strings.Builder
	for _, start := range s.starts {
		log.WriteString("--- start\n" + start.Stdout() + start.Stderr())
	}
	return log.String()
}
