package sandbox

import (
	"bufio"
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// memoryUse is the memory of some processes, in bytes.
type memoryUse struct{ private, shared, pageTables int64 }

// memory sums what the given folders of /proc show.
func (s *sampler) memory(pids []string, limit int64) int64 {
	mapped := s.sharedMappings(pids)
	uses := make([]memoryUse, len(pids))
	total := func() int64 {
		var own, shared int64
		for _, use := range uses {
			own += use.private + use.pageTables
			shared += use.shared
		}
		return own + max(shared, mapped)
	}
	for i, pid := range pids {
		status := s.file(pid + "/status")
		uses[i] = memoryUse{kilobytes(status, "RssAnon", "VmSwap"), kilobytes(status, "RssShmem"), kilobytes(status, "VmPTE")}
	}
	if total() <= limit {
		return total()
	}
	// Pages that forked processes share must count once. That takes a walk of
	// their page tables, so it is done only to confirm a breach.
	for i, pid := range pids {
		rollup := s.file(pid + "/smaps_rollup")
		if bytes.Contains(rollup, []byte("\nPss_Anon:")) {
			uses[i].private = kilobytes(rollup, "Pss_Anon", "SwapPss")
			uses[i].shared = kilobytes(rollup, "Pss_Shmem")
		}
	}
	return total()
}

// sharedMappings is the full size of the anonymous shared mappings of a box without
// a cgroup. Their pages stay in memory when no process shows them as resident.
func (s *sampler) sharedMappings(pids []string) (total int64) {
	if len(s.events) > 0 {
		return 0
	}
	sizes := map[string]int64{}
	for _, pid := range pids {
		fd, err := unix.Openat(int(s.proc.Fd()), pid+"/maps", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		maps := os.NewFile(uintptr(fd), "maps")
		lines := bufio.NewScanner(maps)
		for lines.Buffer(s.buffer, 1<<20); lines.Scan(); {
			inode, end, ok := parseSharedMapping(lines.Bytes())
			if ok {
				// Unmapping a part of one frees nothing, so each keeps the largest size seen.
				sizes[inode] = max(sizes[inode], s.mappingSizes[inode], end)
			}
		}
		maps.Close()
	}
	s.mappingSizes = sizes
	for _, size := range sizes {
		total += size
	}
	return total
}

// parseSharedMapping reads a line of proc_pid_maps(5). For an anonymous shared
// mapping, it returns the inode behind it and the offset at which the mapping ends.
func parseSharedMapping(line []byte) (inode string, end int64, ok bool) {
	if !bytes.HasSuffix(line, []byte(" /dev/zero (deleted)")) && !bytes.Contains(line, []byte(" [anon_shmem:")) {
		return "", 0, false
	}
	hex := func(digits []byte) int64 {
		n, _ := strconv.ParseInt(string(digits), 16, 64)
		return n
	}
	fields := bytes.Fields(line)
	from, to, _ := bytes.Cut(fields[0], []byte("-"))
	// The cap keeps a huge offset from overflowing the sum.
	return string(fields[4]), min(hex(fields[2]), 1<<40) + hex(to) - hex(from), true
}
