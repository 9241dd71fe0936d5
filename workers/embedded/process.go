package embedded

import (
	"os"
	"runtime/debug"

	"go.temporal.io/sdk/worker"
)

// relaxCollector trades some memory for CPU, unless the user has chosen. The
// server makes garbage quickly over a small live heap, and each collection also
// shrinks the stacks that its deep calls must then grow again.
func relaxCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

// nameBinary keeps the SDK from hashing the whole binary, a third of a second's
// work, when the server starts its own workers. Histories show the version instead.
func nameBinary() {
	if build, ok := debug.ReadBuildInfo(); ok {
		worker.SetBinaryChecksum("guardsmith " + build.Main.Version) //nolint:staticcheck // Nothing else reaches the server's workers.
	}
}
