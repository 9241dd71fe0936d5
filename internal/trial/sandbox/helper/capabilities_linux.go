package helper

import (
	"errors"
	"os"
	"syscall"
	"unsafe"
)

const (
	capabilityVersion = 0x20080522
	capSetPCap        = 8
	// threadPasses, of about 0.1 ms each, is how long other threads get to drop their capabilities.
	threadPasses = 200_000
)

type (
	// capabilityHeader names a thread, or with 0 the calling one.
	capabilityHeader struct{ version, thread uint32 }
	capabilitySets   [2]struct{ effective, permitted, inheritable uint32 }
)

func (sets *capabilitySets) call(number uintptr, thread int) error {
	header := capabilityHeader{capabilityVersion, uint32(thread)}
	_, _, errno := syscall.RawSyscall(number, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(sets)), 0)
	return asError(errno)
}

// setUser takes an ordinary id on every thread. This thread alone keeps its
// capabilities, to finish building the box.
func setUser(id int) error {
	err := errors.Join(
		prctl(syscall.PR_SET_KEEPCAPS, 1),
		syscall.Setgroups(nil),
		syscall.Setresgid(id, id, id),
		syscall.Setresuid(id, id, id),
	)
	if err != nil {
		return wrap("leave", "root", err)
	}
	var sets capabilitySets
	if err := sets.call(syscall.SYS_CAPGET, 0); err != nil {
		return wrap("read", "capabilities", err)
	}
	for i := range sets {
		sets[i].effective = sets[i].permitted
	}
	return wrap("keep", "capabilities", sets.call(syscall.SYS_CAPSET, 0))
}

// dropCapabilities empties the bounding set, which commands inherit from this
// thread, and then takes the capabilities of every thread.
func dropCapabilities() error {
	var sets capabilitySets
	if err := sets.call(syscall.SYS_CAPGET, 0); err != nil {
		return err
	}
	// In a container the engine has emptied the bounding set already.
	for capability := uintptr(0); sets[0].effective&(1<<capSetPCap) != 0; capability++ {
		if err := prctl(syscall.PR_CAPBSET_DROP, capability); errors.Is(err, syscall.EINVAL) {
			break
		} else if err != nil {
			return err
		}
	}
	dropOwnCapabilities()
	return dropOnEveryThread()
}

var (
	ownThread      = capabilityHeader{version: capabilityVersion}
	noCapabilities capabilitySets
)

// dropOwnCapabilities also serves as a signal handler, so it must not use the Go runtime.
//
//go:nosplit
//go:norace
func dropOwnCapabilities() {
	_, _, _ = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&ownThread)),
		uintptr(unsafe.Pointer(&noCapabilities)), 0)
}

// dropOnEveryThread signals each thread that has a capability until none has.
// A thread can drop only its own, and syscall.AllThreadsSyscall does not work in a
// binary built with cgo. SIGURG is the one signal that no Go thread keeps blocked.
func dropOnEveryThread() error {
	var action signalAction
	if err := sigaction(syscall.SIGURG, nil, &action); err != nil {
		return err
	}
	handler := dropOwnCapabilities
	action.handler = **(**uintptr)(unsafe.Pointer(&handler))
	if err := sigaction(syscall.SIGURG, &action, nil); err != nil {
		return err
	}
	for range threadPasses {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		remaining := 0
		for _, entry := range threads {
			var sets capabilitySets
			thread := Number(entry.Name())
			if sets.call(syscall.SYS_CAPGET, thread) != nil || sets != noCapabilities {
				remaining++
				_ = syscall.Tgkill(os.Getpid(), thread, syscall.SIGURG) // The next pass sees if it has ended.
			}
		}
		if remaining == 0 {
			return nil
		}
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 100_000}, nil)
	}
	return errors.New("a thread kept its own")
}
