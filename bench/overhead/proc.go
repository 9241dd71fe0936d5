package main

import (
	"errors"

	"github.com/prometheus/procfs"
)

const ticksPerSecond = 100

// cpuOf returns the seconds used by a process, and by the children it has reaped.
func cpuOf(pid int) (own, children float64, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), float64(stat.CUTime+stat.CSTime) / ticksPerSecond, err
}

// memoryOf reads a worker, and its children, which are its sandboxes' helpers. It
// counts anonymous pages, as those of the binary are shared and can be dropped.
func memoryOf(pid int) (memory, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return memory{}, err
	}
	machine, machineErr := proc.Meminfo()
	all, err := proc.AllProcs()
	if err := errors.Join(machineErr, err); err != nil {
		return memory{}, err
	}
	kernelBytes := *machine.SlabBytes + *machine.PageTablesBytes + *machine.KernelStackBytes +
		*machine.PercpuBytes + *machine.ShmemBytes
	used := memory{Kernel: float64(kernelBytes) / 1e6}
	for _, process := range all {
		stat, _ := process.Stat()
		if process.PID != pid && stat.PPID != pid {
			continue
		}
		status, err := process.NewStatus()
		if err != nil {
			return memory{}, err
		}
		if process.PID == pid {
			used.Worker = float64(status.RssAnon) / 1e6
		} else {
			used.Sandbox += float64(status.RssAnon) / 1e6
		}
	}
	return used, nil
}
