package helper

import (
	"os"
	"os/signal"
	"syscall"
	"unsafe"
)

const (
	lastSignal    = 64
	handlerIgnore = 1
)

// signalAction is the kernel's struct sigaction.
type signalAction struct{ handler, flags, restorer, mask uintptr }

func sigaction(number syscall.Signal, action, previous *signalAction) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(action)),
		uintptr(unsafe.Pointer(previous)), 8, 0, 0)
	return asError(errno)
}

// ignoreSignals makes the kernel drop every signal that could end the helper. Being
// process 1 is not enough: some kernels let a signal with the default action kill it
// if one thread has the signal blocked, as Go's do while they start a command.
//
// Go resets the signals that it handles when it starts a command, so commands inherit
// only signals 32 to 34 as ignored. C libraries keep those for themselves.
func ignoreSignals() error {
	// Go leaves these two unhandled if they were ignored at the start, as under nohup.
	for _, number := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	for number := syscall.Signal(1); number <= lastSignal; number++ {
		action := signalAction{handler: handlerIgnore}
		switch number {
		case syscall.SIGKILL, syscall.SIGSTOP:
			continue // The kernel always keeps these from process 1.
		case syscall.SIGCHLD, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU:
			action = signalAction{} // Their default action does nothing to process 1.
		}
		if err := sigaction(number, &action, nil); err != nil {
			return err
		}
	}
	return nil
}
