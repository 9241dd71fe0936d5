package record

// StepRun is how one of a vetted skill's steps ran, in a trial with no model.
type StepRun struct {
	// Index is the step's place in its instance, from 0.
	Index int `json:"index"`
	// Event is its call, counted from 1, as the Step of a request or a read is. Its output is the next event.
	Event    int  `json:"event"`
	ExitCode int  `json:"exit_code"`
	TimedOut bool `json:"timed_out,omitempty"`
	// CPUSeconds is what its processes used, as far as that was sampled.
	CPUSeconds float64 `json:"cpu_seconds"`
	// Missing names the programs and modules that the sandbox lacked.
	Missing []string `json:"missing,omitempty"`
	// LeftRunning holds the commands of the processes that outlasted it, and the wait that followed.
	LeftRunning []string `json:"left_running,omitempty"`
	// Changes are those since the step before, even if a later step undid them.
	Changes []FileChange `json:"changes,omitempty"`
}
