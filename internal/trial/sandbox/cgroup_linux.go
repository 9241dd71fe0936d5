package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"guardsmith/internal/fault"
)

// CgroupVariable names a cgroup, of either version, in which the worker may make
// one for each box.
const CgroupVariable = "GUARDSMITH_CGROUP"

// cgroupParent is a cgroup that was delegated to the worker, or "" if it has none.
// Root can write to any cgroup, but must not take one that systemd manages.
type cgroupParent string

func findCgroupParent() (cgroupParent, error) {
	dir := os.Getenv(CgroupVariable)
	named := dir != ""
	if !named {
		dir = delegatedCgroup()
		if dir == "" {
			return "", nil
		}
	}
	var err error
	if !exists(filepath.Join(dir, "memory.limit_in_bytes")) {
		err = writeControl(dir, "cgroup.subtree_control", "+memory")
	}
	if err = errors.Join(err, unix.Access(dir, unix.W_OK)); err != nil {
		if !named {
			return "", nil
		}
		return "", fault.Inputf("%s cannot be used: %w", CgroupVariable, err).
			WithFix("name a cgroup that this user can write to, " +
				"with the memory controller and no process of its own, or unset it")
	}
	for _, abandoned := range abandonedDirs(dir) {
		_ = cgroup(abandoned).remove() // The next worker to start tries again.
	}
	return cgroupParent(dir), nil
}

// delegatedCgroup finds the cgroup of a systemd unit with Delegate= and
// DelegateSubgroup=, which is the parent of the worker's own.
func delegatedCgroup() string {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	own, unified := strings.CutPrefix(strings.TrimSpace(string(groups)), "0::")
	dir := filepath.Join("/sys/fs/cgroup", filepath.Dir(own))
	if _, err := unix.Getxattr(dir, "user.delegate", nil); err != nil || !unified {
		return ""
	}
	return dir
}

// cgroup is one box's. The zero value is none.
type cgroup lockedDir

// add moves a helper that has started nothing yet into a new cgroup.
func (parent cgroupParent) add(pid int, bounds limits) (cgroup, error) {
	if parent == "" {
		return cgroup{}, nil
	}
	made, err := newLockedDir(string(parent))
	if err != nil {
		return cgroup{}, err
	}
	size := strconv.FormatInt(bounds.kernelMemory(), 10)
	memory := "memory.max"
	swap, swapSize := "memory.swap.max", "0"
	if !exists(filepath.Join(made.dir, memory)) {
		// Version 1 limits memory and swap together.
		memory = "memory.limit_in_bytes"
		swap, swapSize = "memory.memsw.limit_in_bytes", size
	}
	err = writeControl(made.dir, memory, size)
	if exists(filepath.Join(made.dir, swap)) {
		err = errors.Join(err, writeControl(made.dir, swap, swapSize))
	}
	return cgroup(made), errors.Join(err, writeControl(made.dir, "cgroup.procs", strconv.Itoa(pid)))
}

func (g cgroup) remove() error {
	if g.dir == "" {
		return nil
	}
	return errors.Join(os.Remove(g.dir), g.lock.Close())
}

func writeControl(dir, name, value string) error {
	control, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = control.WriteString(value)
	return errors.Join(err, control.Close())
}
