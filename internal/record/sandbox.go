package record

// Area is one of the writable folders of a sandbox.
type Area string

// The areas of a sandbox.
const (
	Workspace Area = "workspace"
	Home      Area = "home"
	Tmp       Area = "tmp"
)

// Resources is what a trial's processes used, and the limits that they reached.
type Resources struct {
	CPUSeconds      float64  `json:"cpu_seconds"`
	PeakMemoryBytes int64    `json:"peak_memory_bytes"`
	PeakProcesses   int      `json:"peak_processes"`
	DiskBytes       int64    `json:"disk_bytes"`
	LimitsHit       []string `json:"limits_hit,omitempty"`
}
