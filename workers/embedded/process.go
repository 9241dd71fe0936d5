package embedded

import (
	"os"
	"runtime/debug"
)

// relaxCollector trades some memory for CPU, unless the user has chosen. The
// server makes garbage quickly over a small live heap, and each collection also
// shrinks the stacks that its deep calls must then grow again.
func relaxCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}
