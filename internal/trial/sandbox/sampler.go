package sandbox

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox/helper"
)

// clockTick is the unit of times in /proc, on every Linux that Go supports.
const clockTick = 10 * time.Millisecond

// A disk with no more than this left counts as full, since programs that meet a
// full one often free a little before the next sample.
const (
	fullWithinBytes = 256 << 10
	fullWithinFiles = 16
)

// sampler measures a box from outside, through open folders: its own /proc, and
// one on each of its file systems.
type sampler struct {
	proc  *os.File
	disks []int
	// events are the files, under the folder cgroup, that may count the kernel's kills.
	cgroup int
	events []string
	// owned are the descriptors to close, besides proc.
	owned   []int
	buffer  []byte
	lastCPU time.Duration
	// mappingSizes holds the anonymous shared mappings of the last sample, by inode.
	mappingSizes map[string]int64
}

// sample is what a box's processes, apart from the helper, use at one moment.
type sample struct {
	cpu      time.Duration
	memory   int64
	tasks    int
	disk     int64
	diskFull bool
	// outOfMemory says that the kernel has killed for the box's memory.
	outOfMemory bool
}

// newSampler takes over the box's /proc, its disks and, in a container, its /sys.
// It only borrows the cgroup, which may be nil.
func newSampler(fds []int, disks int, cgroup *os.File) *sampler {
	s := &sampler{
		proc:   os.NewFile(uintptr(fds[0]), "/proc"),
		disks:  fds[1 : 1+disks],
		owned:  fds[1:],
		buffer: make([]byte, 8<<10),
	}
	switch {
	case cgroup != nil:
		s.cgroup = int(cgroup.Fd())
		s.events = []string{"memory.events", "memory.oom_control"}
	case len(fds) > 1+disks:
		s.cgroup = fds[1+disks]
		s.events = []string{"fs/cgroup/memory.events", "fs/cgroup/memory/memory.oom_control"}
	}
	return s
}

func (s *sampler) close() {
	s.proc.Close()
	helper.Frame{FDs: s.owned}.CloseFDs()
}

func (s *sampler) read(memoryLimit int64) sample {
	var now sample
	var pids []string
	for _, pid := range s.processes() {
		// The fields of proc_pid_stat(5) follow a name that the process chooses.
		stat := s.file(pid + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 18 {
			continue
		}
		now.cpu += time.Duration(number(fields[13])+number(fields[14])) * clockTick
		if pid == "1" {
			continue
		}
		now.cpu += time.Duration(number(fields[11])+number(fields[12])) * clockTick
		now.tasks += int(number(fields[17]))
		if string(fields[0]) == "Z" {
			pid = s.lastThread(pid)
		}
		pids = append(pids, pid)
	}
	now.memory = s.memory(pids, memoryLimit)
	for _, fd := range s.disks {
		var disk unix.Statfs_t
		if unix.Fstatfs(fd, &disk) == nil {
			block := uint64(disk.Bsize)
			now.disk += int64((disk.Blocks - disk.Bfree) * block)
			outOfBytes := disk.Bfree*block <= fullWithinBytes
			outOfFiles := disk.Files > 0 && disk.Ffree <= fullWithinFiles
			now.diskFull = now.diskFull || outOfBytes || outOfFiles
		}
	}
	for _, name := range s.events {
		_, kills, found := bytes.Cut(s.fileAt(s.cgroup, name), []byte("\noom_kill "))
		now.outOfMemory = now.outOfMemory || found && !bytes.HasPrefix(kills, []byte("0"))
	}
	return now
}

// checkEngineLimits reads back the cgroup that an engine was asked to make. A
// rootless engine accepts limits that it cannot set.
func (s *sampler) checkEngineLimits(want limits) error {
	for _, limit := range []struct {
		name, v2File, v1File string
		most                 int64
	}{
		{LimitMemory, "memory.max", "memory/memory.limit_in_bytes", want.kernelMemory()},
		{LimitProcesses, "pids.max", "pids/pids.max", int64(want.tasks + taskSlack)},
	} {
		read := func(name string) int64 { return number(bytes.TrimSpace(s.fileAt(s.cgroup, "fs/cgroup/"+name))) }
		set := cmp.Or(read(limit.v2File), read(limit.v1File))
		if set == 0 || set > limit.most {
			return fault.Inputf("the container engine did not set the sandbox's limit on %s", limit.name).
				WithFix("give this user the memory and pids controllers of cgroup version 2 (systemd's Delegate=yes), " +
					"or set sandbox.kind to namespace")
		}
	}
	return nil
}

func (s *sampler) processes() []string {
	if _, err := s.proc.Seek(0, io.SeekStart); err != nil {
		return nil
	}
	names, _ := s.proc.Readdirnames(0)
	var pids []string
	for _, name := range names {
		if name[0] >= '1' && name[0] <= '9' {
			pids = append(pids, name)
		}
	}
	return pids
}

// lastThread finds where a process shows its memory once its first thread has ended.
func (s *sampler) lastThread(pid string) string {
	fd, err := unix.Openat(int(s.proc.Fd()), pid+"/task", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return pid
	}
	tasks := os.NewFile(uintptr(fd), "task")
	defer tasks.Close()
	names, _ := tasks.Readdirnames(0)
	if len(names) > 0 {
		return pid + "/task/" + names[len(names)-1]
	}
	return pid
}

// file reads from /proc into the shared buffer. A process that has gone reads as empty.
func (s *sampler) file(name string) []byte { return s.fileAt(int(s.proc.Fd()), name) }

func (s *sampler) fileAt(dir int, name string) []byte {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, s.buffer)
	return s.buffer[:max(n, 0)]
}

// kilobytes sums, in bytes, the lines "Name: 12 kB" with the given names.
func kilobytes(text []byte, names ...string) (total int64) {
	for _, name := range names {
		_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
		value, _, _ := bytes.Cut(rest, []byte("kB"))
		total += number(bytes.TrimSpace(value)) << 10
	}
	return total
}

func number(digits []byte) int64 {
	n, _ := strconv.ParseInt(string(digits), 10, 64)
	return n
}
