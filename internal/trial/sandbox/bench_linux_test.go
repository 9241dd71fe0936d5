package sandbox_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/sandbox/sandboxtest"
)

// BenchmarkBox reports wall time, and the CPU time of worker and box together.
func BenchmarkBox(b *testing.B) {
	provider := sandboxtest.New(b)
	spec := sandbox.Spec{
		ReadOnly: []sandbox.Folder{guardFolder},
		Files:    []sandbox.File{{Area: sandbox.Workspace, Path: "a", Data: []byte("a")}},
	}
	for commands := range 2 {
		b.Run(fmt.Sprint("commands=", commands), func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				box, err := provider.Open(b.Context(), spec)
				require.NoError(b, err)
				for range commands {
					_, err = sandbox.Run(b.Context(), box, sandbox.Command{Args: []string{"bash", "-c", "echo >b"}})
					require.NoError(b, err)
					require.NoError(b, box.Kill())
					_, err = box.Files(b.Context())
					require.NoError(b, err)
				}
				require.NoError(b, box.Close())
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// BenchmarkWatchdog is one look at a box in which a command waits.
func BenchmarkWatchdog(b *testing.B) {
	box, err := sandboxtest.New(b).Open(b.Context(), sandbox.Spec{})
	require.NoError(b, err)
	defer box.Close()
	_, err = sandbox.Run(b.Context(), box, sandbox.Command{Args: []string{"bash", "-c", "sleep 600 &"}})
	require.NoError(b, err)
	before := cpuTime(b)
	for b.Loop() {
		box.Usage()
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}

func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &used))
		total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	return total
}
