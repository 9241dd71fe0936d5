package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// process is an entry of /proc. Its start tells it from a later one with its id.
type process struct {
	pid, parent int
	name, start string
}

// processes lists all but those that have ended and only wait to be reaped.
func processes() []process {
	const stateField, parentField, startField = 0, 1, 19
	var all []process
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		nameEnd := strings.LastIndexByte(string(stat), ')')
		if err != nil || nameEnd < 0 {
			continue
		}
		id, name, _ := strings.Cut(string(stat[:nameEnd]), " (")
		if fields := strings.Fields(string(stat[nameEnd+1:])); fields[stateField] != "Z" {
			pid, _ := strconv.Atoi(id)
			parent, _ := strconv.Atoi(fields[parentField])
			all = append(all, process{pid: pid, parent: parent, name: name, start: fields[startField]})
		}
	}
	return all
}

func descendants(pid int) []process {
	all, family := processes(), []process{{pid: pid}}
	for i := 0; i < len(family); i++ {
		for _, p := range all {
			if p.parent == family[i].pid {
				family = append(family, p)
			}
		}
	}
	return family[1:]
}

// living removes those of the processes that have ended.
func living(known []process) []process {
	all := processes()
	return slices.DeleteFunc(known, func(p process) bool {
		return !slices.ContainsFunc(all, func(other process) bool { return other.pid == p.pid && other.start == p.start })
	})
}
