package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"guardsmith/internal/run/packed"
)

// Marker is the change id that every workflow records first. A history without it fails its
// workflow task, and so does nothing until the run is restarted from the store.
const Marker = "driver"

// carriedFormat is the version of the state that a workflow carries when it continues as new.
const carriedFormat = 2

func recordMarker(ctx workflow.Context) { workflow.GetVersion(ctx, Marker, 1, 1) }

// refuseOtherFormat stops a worker from misreading carried state. It panics, which fails only
// the workflow task: Temporal shows the message, and tries again until a worker can take it.
func refuseOtherFormat(carried []byte) {
	type header struct {
		Format int `json:"format"`
	}
	// State that cannot be unpacked at all is reported by the caller.
	found, err := packed.Value[header](carried).Unpack()
	if len(carried) > 0 && err == nil && found.Format != carriedFormat {
		panic(fmt.Sprintf("the workflow's state has format %d, and this Guardsmith reads %d: upgrade every worker",
			found.Format, carriedFormat))
	}
}
