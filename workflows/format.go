package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"guardsmith/internal/run/packed"
	"guardsmith/internal/search"
)

// carriedFormat is the version of the state that a workflow carries when it continues
// as new. Format 1 did not write its number.
const carriedFormat = 1

// The versions of the parent workflows' own behaviour. A run keeps its version until it
// continues as new, so that its history replays. The first release recorded none.
const (
	// version1 restarts after a reset, charges no time while nothing runs, spends a
	// budget on part of a list, keeps the order of pauses and resumes, checks skipped ids,
	// publishes waits, and lets a stop end any wait for the store.
	version1 workflow.Version = 1
	// version2 measures the seed's held-out lists in slots that the search leaves idle.
	version2 workflow.Version = 2
	// version3 shares one set of slots among the evaluations, and publishes the operator's
	// instructions and the time spent whenever they change.
	version3 workflow.Version = 3

	latestVersion = version3
)

// refuseLaterFormat stops a worker from misreading state that a later release wrote.
// It reads only the numbers, since the rest may have changed its shape.
func refuseLaterFormat(carried []byte) {
	type numbers struct {
		Format int `json:"format"`
		Tree   struct {
			Format  int            `json:"format"`
			Version search.Version `json:"version"`
		} `json:"tree"`
	}
	// State that cannot be unpacked at all is reported by the caller.
	found, _ := packed.Value[numbers](carried).Unpack()
	refuseLater("the workflow's state has format", found.Format, carriedFormat)
	refuseLater("the search's state has format", found.Tree.Format, search.Format)
	refuseLaterSearch(found.Tree.Version)
}

func refuseLaterSearch(version search.Version) {
	refuseLater("the search's rules have version", int(version), int(search.LatestVersion))
}

// refuseLater panics, which fails only the workflow task. Temporal shows the message and
// tries the task again, so the run goes on as soon as an upgraded worker takes it.
func refuseLater(what string, found, known int) {
	if found > known {
		panic(fmt.Sprintf("%s %d, and this Guardsmith reads up to %d: upgrade this worker", what, found, known))
	}
}
