package forecast

// slowdown is how much longer than with any number of slots a run takes with its usable slots.
const slowdown = 1.1

// step is some jobs that run side by side, and that the next step waits for.
type step struct {
	// busy is the sum of the seconds that its work holds a slot, and longest the time of its longest piece.
	busy, longest float64
}

// wallTime is the seconds that some steps take, one after another.
func wallTime(steps []step, slots int) (seconds float64) {
	for _, s := range steps {
		seconds += max(s.longest, s.busy/float64(slots))
	}
	return seconds
}

// usableSlots is the fewest slots with which the steps take little longer than their critical path.
func usableSlots(steps []step) int {
	var criticalPath float64
	for _, s := range steps {
		criticalPath += s.longest
	}
	if criticalPath == 0 {
		return 0
	}
	slots := 1
	for wallTime(steps, slots) > slowdown*criticalPath {
		slots++
	}
	return slots
}
