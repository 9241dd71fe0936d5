package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const ticksPerSecond = 100

// statOf returns the fields of proc_pid_stat(5) that follow the name.
func statOf(path string) ([]string, error) {
	stat, err := os.ReadFile(path)
	text := string(stat)
	return strings.Fields(text[strings.LastIndexByte(text, ')')+1:]), err
}

// cpuOf returns the seconds used by a process, and by the children it has reaped.
func cpuOf(pid int) (own, children float64, err error) {
	fields, err := statOf(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0, err
	}
	var user, system, childUser, childSystem float64
	_, err = fmt.Sscan(strings.Join(fields[11:], " "), &user, &system, &childUser, &childSystem)
	return (user + system) / ticksPerSecond, (childUser + childSystem) / ticksPerSecond, err
}

// memoryOf reads a worker, and its children, which are its sandboxes' helpers. It
// counts anonymous pages, as those of the binary are shared and can be dropped.
func memoryOf(pid int) (memory, error) {
	worker, workerErr := megabytes(fmt.Sprintf("/proc/%d/status", pid), "RssAnon")
	kernel, kernelErr := megabytes("/proc/meminfo", "Slab", "PageTables", "KernelStack", "Percpu", "Shmem")
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	used := memory{Worker: worker, Kernel: kernel}
	for _, path := range stats {
		if fields, _ := statOf(path); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			size, childErr := megabytes(filepath.Join(filepath.Dir(path), "status"), "RssAnon")
			used.Sandbox, err = used.Sandbox+size, errors.Join(err, childErr)
		}
	}
	return used, errors.Join(err, workerErr, kernelErr)
}

// megabytes sums a file's lines "Name: 12 kB" with the given names.
func megabytes(path string, names ...string) (total float64, err error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); slices.Contains(names, name) {
			var kilobytes float64
			if _, err := fmt.Sscan(value, &kilobytes); err != nil {
				return 0, fmt.Errorf("%s in %s: %w", name, path, err)
			}
			total += kilobytes * 1024 / 1e6
		}
	}
	return total, err
}
