//go:build linux

package trial_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
)

// cpuSoFar counts this process, which holds the model too, and its sandboxes.
func cpuSoFar(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkTrial is a trial of five tool calls against an instant model.
func BenchmarkTrial(b *testing.B) {
	for _, d := range quickAgents {
		b.Run(d.agent, func(b *testing.B) {
			replies := []anthropic.Response{
				d.load("lookout"), d.open(d.skills + "lookout/policy.md"), d.load("tidy"),
				d.run("echo tidy > log.txt"), d.save("/workspace/out.txt", "tidy"), say("Done."),
			}
			l := newLabAt(b, d, anthropictest.New(b, withUser(func(r anthropic.Request) anthropic.Response {
				step := 0
				for _, message := range r.Messages {
					if message.Role == anthropic.RoleAssistant {
						step++
					}
				}
				return replies[step]
			})))
			l.spec.Instance.Skill = skill("tidy", "Tidies.", "Tidy up.\n")
			l.plantSecrets()
			before := cpuSoFar(b)
			for b.Loop() {
				require.Len(b, l.record(b).Changes, 2)
			}
			b.ReportMetric((cpuSoFar(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
