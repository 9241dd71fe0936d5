package sandbox

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"guardsmith/internal/trial/sandbox/helper"
)

// clockTick is the unit of times in /proc, on every Linux that Go supports.
const clockTick = 10 * time.Millisecond

// A disk with no more than this left counts as full, since programs that meet a
// full one often free a little before the next look.
const (
	fullWithinBytes = 256 << 10
	fullWithinFiles = 16
)

// gauges measures a box from outside, through open folders: its own /proc, and
// one on each of its file systems.
type gauges struct {
	proc  *os.File
	disks []int
	// events are the files, under the folder cgroup, that may count the kernel's kills.
	cgroup int
	events []string
	// owned are the descriptors to close, besides proc.
	owned   []int
	buffer  []byte
	lastCPU time.Duration
}

// reading is a box at one moment, without its helper.
type reading struct {
	cpu      time.Duration
	memory   int64
	tasks    int
	disk     int64
	diskFull bool
	// outOfMemory says that the kernel has killed for the box's memory.
	outOfMemory bool
}

// newGauges takes over the box's /proc, its disks and, in a container, its /sys.
// It only borrows the cgroup, which may be nil.
func newGauges(fds []int, disks int, cgroup *os.File) *gauges {
	g := &gauges{proc: os.NewFile(uintptr(fds[0]), "/proc"), disks: fds[1 : 1+disks], owned: fds[1:], buffer: make([]byte, 8<<10)}
	switch {
	case cgroup != nil:
		g.cgroup, g.events = int(cgroup.Fd()), []string{"memory.events", "memory.oom_control"}
	case len(fds) > 1+disks:
		g.cgroup, g.events = fds[1+disks], []string{"fs/cgroup/memory.events", "fs/cgroup/memory/memory.oom_control"}
	}
	return g
}

func (g *gauges) close() {
	g.proc.Close()
	helper.Frame{FDs: g.owned}.CloseFDs()
}

func (g *gauges) read(memoryLimit int64) reading {
	var now reading
	resident := map[string]int64{}
	for _, pid := range g.processes() {
		// The fields of proc_pid_stat(5) follow a name that the process chooses.
		stat := g.file(pid + "/stat")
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
			pid = g.lastThread(pid)
		}
		resident[pid] = kilobytes(g.file(pid+"/status"), "RssAnon", "RssShmem", "VmSwap")
		now.memory += resident[pid]
	}
	if now.memory > memoryLimit {
		now.memory = g.proportionalMemory(resident)
	}
	for _, fd := range g.disks {
		var disk unix.Statfs_t
		if unix.Fstatfs(fd, &disk) == nil {
			block := uint64(disk.Bsize)
			now.disk += int64((disk.Blocks - disk.Bfree) * block)
			now.diskFull = now.diskFull || disk.Bfree*block <= fullWithinBytes || disk.Files > 0 && disk.Ffree <= fullWithinFiles
		}
	}
	for _, name := range g.events {
		_, kills, found := bytes.Cut(g.fileAt(g.cgroup, name), []byte("\noom_kill "))
		now.outOfMemory = now.outOfMemory || found && !bytes.HasPrefix(kills, []byte("0"))
	}
	return now
}

// proportionalMemory counts once the pages that forked processes share. It costs
// a walk of their page tables, so it only confirms a breach.
func (g *gauges) proportionalMemory(resident map[string]int64) (total int64) {
	for pid, size := range resident {
		if rollup := g.file(pid + "/smaps_rollup"); bytes.Contains(rollup, []byte("\nPss_Anon:")) {
			size = kilobytes(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss")
		}
		total += size
	}
	return total
}

func (g *gauges) processes() []string {
	if _, err := g.proc.Seek(0, io.SeekStart); err != nil {
		return nil
	}
	names, _ := g.proc.Readdirnames(0)
	var pids []string
	for _, name := range names {
		if name[0] >= '1' && name[0] <= '9' {
			pids = append(pids, name)
		}
	}
	return pids
}

// lastThread finds where a process shows its memory once its first thread has ended.
func (g *gauges) lastThread(pid string) string {
	fd, err := unix.Openat(int(g.proc.Fd()), pid+"/task", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return pid
	}
	tasks := os.NewFile(uintptr(fd), "task")
	defer tasks.Close()
	if names, _ := tasks.Readdirnames(0); len(names) > 0 {
		return pid + "/task/" + names[len(names)-1]
	}
	return pid
}

// file reads from /proc into the shared buffer. A process that has gone reads as empty.
func (g *gauges) file(name string) []byte { return g.fileAt(int(g.proc.Fd()), name) }

func (g *gauges) fileAt(dir int, name string) []byte {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, g.buffer)
	return g.buffer[:max(n, 0)]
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
