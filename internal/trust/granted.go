package trust

import (
	"slices"

	"guardsmith/internal/llm/endpoint"
)

// Granted is what a user has granted, by their environment and by their records.
type Granted struct {
	environment environment
	recorded    []Grant
}

// InFolder returns what a command may do with the config of a folder.
func InFolder(folder string, getenv func(string) string) (Granted, error) {
	record, err := Open(folder, getenv)
	if err != nil {
		return Granted{}, err
	}
	return newGranted(record.Grants, getenv)
}

// InAnyFolder returns what a worker may do. It takes the runs that its user starts from any folder.
func InAnyFolder(getenv func(string) string) (Granted, error) {
	return newGranted(allRecorded(getenv), getenv)
}

func newGranted(recorded []Grant, getenv func(string) string) (Granted, error) {
	pins, err := endpoint.ReadPins(getenv)
	return Granted{environment{getenv, pins}, recorded}, err
}

// BeyondEnvironment returns the needs that only a record can meet.
func (g Granted) BeyondEnvironment(needs Needs) Needs { return needs.Without(g.environment.meets) }

// Missing returns the needs that are not granted.
func (g Granted) Missing(needs Needs) Needs {
	return g.BeyondEnvironment(needs).Without(func(need Need) bool { return slices.Contains(g.recorded, need.Grant) })
}
