package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// unprivilegedID is the host's user and group for the boxes of a worker that is
// root. Distributions and systemd leave it unused, unlike "nobody", and it is
// within the ids that a rootless container has.
const unprivilegedID = 60999

// canSwitchUser is false for an ordinary user, and for one who only appears to be
// root, in a user namespace that has no other id.
func canSwitchUser() bool {
	if os.Geteuid() != 0 {
		return false
	}
	ranges, err := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(ranges)) {
		var first, outside, count int64
		_, err := fmt.Sscan(line, &first, &outside, &count)
		if err == nil && first <= unprivilegedID && unprivilegedID < first+count {
			return true
		}
	}
	return err != nil
}

// ownsKernelSettings is true for the host's root, even under another id in a user
// namespace. Its boxes could write to /proc/sys without any capability.
func ownsKernelSettings() bool {
	return unix.Access("/proc/sys/kernel/core_pattern", unix.W_OK) == nil
}

// ordinaryAttributes run a box as the worker's own user, under another number.
func ordinaryAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		UidMappings: []syscall.SysProcIDMap{{ContainerID: insideID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: insideID, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP},
	}
}

// rootAttributes start a helper as root, which it gives up before it builds the
// box. Until then it must pass through private folders to reach the given paths
// and its own binary, which it can only if their owners have ids in its namespace.
func rootAttributes(paths []string) *syscall.SysProcAttr {
	users := []int{0, unprivilegedID}
	groups := []int{os.Getegid(), unprivilegedID}
	for _, name := range append(paths, "/proc/self/exe") {
		for ; name != "/"; name = filepath.Dir(name) {
			var info syscall.Stat_t
			if syscall.Stat(name, &info) == nil && info.Mode&0o001 == 0 {
				users = append(users, int(info.Uid))
				groups = append(groups, int(info.Gid))
			}
		}
	}
	return &syscall.SysProcAttr{UidMappings: idMap(users), GidMappings: idMap(groups), GidMappingsEnableSetgroups: true}
}

// idMap makes the first host id 0, the second the box's user, and numbers the rest on.
func idMap(hostIDs []int) []syscall.SysProcIDMap {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: hostIDs[0], Size: 1}}
	for i, id := range hostIDs {
		if i > 0 && !slices.Contains(hostIDs[:i], id) {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: insideID + len(ids) - 1, HostID: id, Size: 1})
		}
	}
	return ids
}
