package search

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
)

// Never change a digest: searches that began on its version still run. Version1's were taken
// from the first release. A change that moves one belongs behind a new version.
func TestEachVersionAsksForTheJobsThatItAlwaysDid(t *testing.T) {
	digests := map[Version]map[string]string{
		Version1: {"mcts fixed": "dbf0bff6a5483218", "mcts adaptive": "8ca0a8f73f351d2a", "pool fixed": "b170643074c86e23"},
		Version2: {"mcts fixed": "ca2931ea3c75150d", "mcts adaptive": "3d0d766f664f4102", "pool fixed": "1d62e89304106298"},
	}
	require.Contains(t, digests, LatestVersion)
	everyMode(t, func(t *testing.T, cfg config.Search) {
		for version, want := range digests {
			digest := sha256.New()
			for seed := range uint64(24) {
				cfg.K, cfg.Parallel, cfg.MaxRounds = 1+int(seed%4), 1+int(seed%3), 2+int(seed)
				if cfg.RaceModel = ""; version >= Version2 && seed%5 == 4 {
					cfg.RaceModel = "cheaper"
				}
				s := New(version, cfg, int64(seed), realSizes(), "seed")
				for _, job := range noisy(seed, 200).run(s) {
					fmt.Fprintln(digest, job.ID, job.Guard, job.Round, job.Batches, job.K, job.Attempt, job.Evidence, job.Known)
					if version >= Version2 {
						fmt.Fprintln(digest, job.Aims, job.Edits)
					}
				}
				fmt.Fprintln(digest, best(t, s).ID, s.StopReason())
			}
			assert.Equal(t, want[cfg.Strategy+" "+cfg.Schedule], fmt.Sprintf("%.8x", digest.Sum(nil)), "version %d", version)
		}
	})
}
