package fleet

import (
	"slices"

	"github.com/prometheus/procfs"
)

// processes lists the machine's processes, without zombies.
func processes() []procfs.ProcStat {
	var all []procfs.ProcStat
	procs, _ := procfs.AllProcs()
	for _, proc := range procs {
		stat, err := proc.Stat()
		if err == nil && stat.State != "Z" {
			all = append(all, stat)
		}
	}
	return all
}

func descendants(pid int) []procfs.ProcStat {
	all := processes()
	family := []procfs.ProcStat{{PID: pid}}
	for i := 0; i < len(family); i++ {
		for _, p := range all {
			if p.PPID == family[i].PID {
				family = append(family, p)
			}
		}
	}
	return family[1:]
}

// stillRunning keeps the processes that have not ended. The start time tells a
// process from a later one with its id.
func stillRunning(known []procfs.ProcStat) []procfs.ProcStat {
	return slices.DeleteFunc(processes(), func(p procfs.ProcStat) bool {
		return !slices.ContainsFunc(known, func(k procfs.ProcStat) bool {
			return k.PID == p.PID && k.Starttime == p.Starttime
		})
	})
}
