package sandbox

import (
	"slices"
	"sync"
	"time"
)

// A box is sampled often while it computes, seldom while it waits, and not at
// all while it has no process.
const (
	busyInterval = 50 * time.Millisecond
	idleInterval = 400 * time.Millisecond
)

// watchdog keeps a box's Usage, and kills its processes when together they pass
// the limit on memory or on tasks. It runs in the worker, out of their reach.
type watchdog struct {
	limits limits
	kill   func() error

	mu sync.Mutex
	// sampler is nil in a box without isolation, and in a closed one.
	sampler  *sampler
	usage    Usage
	commands int
	// outOfMemory says that the kernel has killed a process for the cgroup's limit.
	outOfMemory bool
	timer       *time.Timer
}

func newWatchdog(bounds limits, kill func() error) *watchdog {
	w := &watchdog{limits: bounds, kill: kill}
	w.timer = time.AfterFunc(time.Hour, w.check)
	w.timer.Stop()
	return w
}

func (w *watchdog) watch(s *sampler) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sampler = s
}

func (w *watchdog) commandStarted() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.usage.PeakProcesses = max(w.usage.PeakProcesses, 1)
	// A stream of new commands must not put off a check that is due.
	w.commands++
	if w.commands == 1 {
		w.timer.Reset(busyInterval)
	}
}

func (w *watchdog) commandEnded() {
	w.mu.Lock()
	w.commands--
	w.mu.Unlock()
	w.check()
}

func (w *watchdog) check() {
	if w.update() {
		_ = w.kill() // A box that cannot kill is closed, which its commands report.
	}
}

// update takes a sample, sets the next check, and reports whether the
// processes must be killed.
func (w *watchdog) update() (exceeded bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sampler == nil {
		return false
	}
	now := w.sampler.read(w.limits.memory)
	busy := now.cpu != w.sampler.lastCPU
	w.sampler.lastCPU = now.cpu
	w.usage.CPUSeconds = max(w.usage.CPUSeconds, now.cpu.Seconds())
	w.usage.PeakMemoryBytes = max(w.usage.PeakMemoryBytes, now.memory)
	w.usage.PeakProcesses = max(w.usage.PeakProcesses, now.tasks)
	w.usage.DiskBytes = max(w.usage.DiskBytes, now.disk)

	note := func(limit string, hit bool) bool {
		if hit {
			w.addLimit(limit)
		}
		return hit
	}
	note(LimitDisk, now.diskFull)
	w.outOfMemory = note(LimitMemory, now.outOfMemory) || w.outOfMemory
	overMemory := note(LimitMemory, now.memory > w.limits.memory)
	overTasks := note(LimitProcesses, now.tasks > w.limits.tasks)
	// Only a box with several file systems can pass its disk limit.
	overDisk := note(LimitDisk, now.disk > w.limits.disk+diskSlack)

	switch {
	case now.tasks == 0 && w.commands == 0:
		w.timer.Stop()
	case busy:
		w.timer.Reset(busyInterval)
	default:
		w.timer.Reset(idleInterval)
	}
	return now.tasks > 0 && (overMemory || overTasks || overDisk)
}

// kernelHasKilled reports whether a box that is still open has passed its cgroup's limit.
func (w *watchdog) kernelHasKilled() bool {
	w.update()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outOfMemory && w.sampler != nil
}

func (w *watchdog) addLimit(limit string) {
	at, found := slices.BinarySearch(w.usage.LimitsHit, limit)
	if !found {
		w.usage.LimitsHit = slices.Insert(w.usage.LimitsHit, at, limit)
	}
}

func (w *watchdog) hit(limit string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.addLimit(limit)
}

func (w *watchdog) usedCPU(total time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.usage.CPUSeconds = max(w.usage.CPUSeconds, total.Seconds())
}

func (w *watchdog) current() Usage {
	w.check()
	w.mu.Lock()
	defer w.mu.Unlock()
	usage := w.usage
	usage.LimitsHit = slices.Clone(usage.LimitsHit)
	return usage
}

func (w *watchdog) stop() {
	w.update()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	if w.sampler != nil {
		w.sampler.close()
		w.sampler = nil
	}
}
