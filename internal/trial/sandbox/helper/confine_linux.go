package helper

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"
)

const (
	prSetNoNewPrivs     = 38
	closeRangeOnExec    = 0x4
	seccompSetFilter    = 1
	seccompAllThreads   = 1
	seccompNewListener  = 8
	seccompThreadErrno  = 16
	rlimitProcesses     = 6
	maxOpenFiles        = 8192
	spareThreads        = 3
	bpfInstructionBytes = 8
)

// prepareProcess runs first, in every kind of box.
func prepareProcess() {
	// Descriptors that the worker inherited must not reach a command.
	_, _, _ = syscall.Syscall(sysCloseRange, 3, uintptr(^uint32(0)), closeRangeOnExec)
	openOOMScore()
}

// confine gives up, for the helper and all that it starts, whatever could
// change the box or reach the helper.
func (s *server) confine(filter string, maxTasks int) error {
	if os.Getpid() != 1 {
		return errors.New("the helper is not process 1 of its own namespace")
	}
	startSpareThreads()
	return errors.Join(
		wrap("set", "resource limits", setLimits(maxTasks)),
		wrap("drop", "capabilities", dropCapabilities()),
		// This closes /proc/1/fd, /proc/1/mem and the like to the helper's own user.
		wrap("hide", "the helper", prctl(syscall.PR_SET_DUMPABLE, 0)),
		wrap("ignore", "signals", ignoreSignals()),
		wrap("set", "no_new_privs", prctl(prSetNoNewPrivs, 1)),
		wrap("load", "the seccomp filter", s.loadFilter([]byte(filter))),
	)
}

// startSpareThreads leaves idle threads to the Go runtime, which would abort if
// it needed one while a fork bomb held every task that the box may have.
func startSpareThreads() {
	var started sync.WaitGroup
	release := make(chan struct{})
	for range spareThreads {
		started.Add(1)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			<-release
		}()
	}
	started.Wait()
	close(release)
}

func setLimits(maxTasks int) error {
	// A core limit of 1, unlike 0, also keeps dumps from the host's crash handler.
	err := errors.Join(lowerLimit(syscall.RLIMIT_CORE, 1), lowerLimit(syscall.RLIMIT_NOFILE, maxOpenFiles))
	if maxTasks > 0 {
		err = errors.Join(err, lowerLimit(rlimitProcesses, uint64(maxTasks)))
	}
	return err
}

func lowerLimit(resource int, most uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	most = min(most, limit.Max)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most})
}

// loadFilter keeps the filter's listener for the worker, if the box has a sink. The kernel refuses a
// listener to a process that is under one already.
func (s *server) loadFilter(filter []byte) error {
	if len(s.sinks) > 0 {
		listener, err := setFilter(filter, seccompAllThreads|seccompThreadErrno|seccompNewListener)
		if err == nil {
			s.sinks[OtherProtocols] = sink{fds: []int{listener}}
			return nil
		}
		s.sinks[OtherProtocols] = sink{err: err}
	}
	thread, err := setFilter(filter, seccompAllThreads)
	if err == nil && thread != 0 {
		return errors.New("a thread did not take it")
	}
	return err
}

func setFilter(filter []byte, flags uintptr) (int, error) {
	number, known := map[string]uintptr{"amd64": 317, "arm64": 277}[runtime.GOARCH]
	if !known || len(filter) == 0 {
		return 0, errors.ErrUnsupported
	}
	program := syscall.SockFprog{
		Len:    uint16(len(filter) / bpfInstructionBytes),
		Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0])),
	}
	result, _, errno := syscall.Syscall(number, seccompSetFilter, flags, uintptr(unsafe.Pointer(&program)))
	return int(result), asError(errno)
}

func prctl(option, value uintptr) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0)
	return asError(errno)
}
