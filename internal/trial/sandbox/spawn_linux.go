package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// rootCapabilities are what a helper that starts as root uses to build a box.
var rootCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
	unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH,
}

// launchInNamespaces is launchHelper for a new user namespace.
//
// For a new user namespace Go uses fork, so that it can map ids before the child goes on. A fork copies the
// worker's page tables, and then each page that the worker writes causes a fault. That costs more than all the
// rest of a box. A helper does nothing until it is told to, so it can be started by vfork and have its ids
// mapped afterwards. Ambient capabilities carry it through exec.
func launchInNamespaces(attributes *syscall.SysProcAttr) (*os.Process, *os.File, error) {
	unmapped := &syscall.SysProcAttr{
		Cloneflags:  attributes.Cloneflags | syscall.CLONE_VM | syscall.CLONE_VFORK,
		AmbientCaps: attributes.AmbientCaps,
	}
	if unmapped.AmbientCaps == nil {
		unmapped.AmbientCaps = rootCapabilities
	}
	process, socket, err := launchHelper(unmapped)
	if err == nil {
		if mapIDs(process.Pid, attributes) == nil {
			return process, socket, nil
		}
		socket.Close()
		_ = process.Kill()
		_, _ = process.Wait()
	}
	// Without its ids, root cannot run a binary that is private to another user.
	return launchHelper(attributes)
}

func mapIDs(pid int, attributes *syscall.SysProcAttr) error {
	dir, groups := fmt.Sprint("/proc/", pid), "deny"
	if attributes.GidMappingsEnableSetgroups {
		groups = "allow"
	}
	return errors.Join(
		writeControl(dir, "uid_map", formatIDMap(attributes.UidMappings)),
		writeControl(dir, "setgroups", groups),
		writeControl(dir, "gid_map", formatIDMap(attributes.GidMappings)),
	)
}

func formatIDMap(ranges []syscall.SysProcIDMap) string {
	var lines []byte
	for _, r := range ranges {
		lines = fmt.Appendln(lines, r.ContainerID, r.HostID, r.Size)
	}
	return string(lines)
}
