package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/e2e/harness"
)

func TestServePaysForNoAbandonedRunUntilItIsResumed(t *testing.T) {
	m, model := withModel(t)
	m.Write("guardsmith.yaml", "data:\n  limit: 3\n")
	command := func(id, seed string, more ...string) []string {
		return append([]string{"eval", "--split", "cheap", "--jobs", "2", "--id", id, "--seed", seed}, more...)
	}
	// abandon ends a command in mid-trial, and lets the trials go on once the run is paused.
	abandon := func(signal os.Signal, id, seed string, more ...string) {
		release := make(chan struct{})
		held := holdAfter(model, 0, release)
		running := m.Start(command(id, seed, more...)...)
		running.Await("both slots are in mid-trial", held)
		running.Signal(signal)
		if signal != os.Kill {
			running.Await("the pause", func() bool { return strings.Contains(m.Run("status", id).Stdout, "paused") })
			close(release)
		}
		running.Wait()
	}

	abandon(os.Kill, "killed", "1")
	assert.Regexp(t, `killed .*interrupted`, m.Run("list").Expect(0).Stdout)
	abandon(syscall.SIGHUP, "hung-up", "2")
	assert.Regexp(t, `hung-up .*paused`, m.Run("list").Expect(0).Stdout)
	serve := m.Start("serve")
	serve.Await("its start", func() bool { return containsAll(serve.Stderr(), "Paused killed") })
	abandon(os.Interrupt, "followed", "3", "--no-workers")
	abandon(os.Kill, "killed-beside-serve", "4")
	serve.Await("the pause", func() bool { return containsAll(serve.Stderr(), "Paused killed-beside-serve") })

	model.Intercept(nil)
	m.Run(command("detached", "5", "--detach")...).Expect(0)
	m.Run("status", "detached", "--watch").Expect(0)
	assert.Equal(t, 4*2+3, trialsBegun(model), "two trials of each abandoned run, and all of the detached one")

	ids := []string{"killed", "hung-up", "followed", "killed-beside-serve"}
	for _, id := range ids {
		assert.Contains(t, m.Run("status", id).Expect(0).Stdout, "stays paused")
		assert.Contains(t, m.Run("resume", id).Expect(0).Stdout, "Sent resume")
	}
	for _, id := range ids {
		result := harness.Decode[evalResult](m.Run("status", id, "--watch", "--json").Expect(0))
		assert.Equal(t, 3, result.Trials.Run, id)
	}
}
