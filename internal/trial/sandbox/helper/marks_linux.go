package helper

import (
	"os"
	"syscall"
	"unsafe"
)

// A daemon leaves its parent, group and session behind, but keeps its resource
// limits. So a command's descendants are marked in the limit on file locks, which
// Linux no longer enforces. One that changes that limit still dies with the box.
const (
	rlimitLocks = 10
	firstMark   = 1 << 32
)

// markDescendants marks whatever the helper starts next.
func markDescendants(id uint32) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(rlimitLocks, &limit) == nil {
		limit.Cur = firstMark + uint64(id)
		_ = syscall.Setrlimit(rlimitLocks, &limit) // Its process group is still killed.
	}
}

// killMarked passes over the box's processes until it finds none new to kill.
func killMarked(id uint32) {
	// The helper has the mark of the latest command.
	killed := map[int]bool{1: true}
	before := 0
	for pass := 0; pass < 100 && len(killed) > before; pass++ {
		before = len(killed)
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid := Number(entry.Name())
			if pid > 0 && !killed[pid] && markOf(pid) == firstMark+uint64(id) {
				killed[pid] = true
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

func markOf(pid int) uint64 {
	var limit syscall.Rlimit
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(pid), rlimitLocks,
		0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit.Cur
}
