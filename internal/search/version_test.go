package search

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
)

// A change that moves a digest needs a new Version, since stored searches would ask for other jobs.
func TestTheSearchAsksForTheJobsThatItAlwaysDid(t *testing.T) {
	digests := map[Version]map[string]string{
		Version2: {"mcts fixed": "ca2931ea3c75150d", "mcts adaptive": "3d0d766f664f4102", "pool fixed": "1d62e89304106298"},
		Version3: {"mcts fixed": "ef9d01af0f7ca295", "mcts adaptive": "f594e68314960733", "pool fixed": "6f4c614c2d553cdf"},
	}
	for version := Version2; version <= LatestVersion; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) { checkDigests(t, version, digests[version]) })
	}
}

func checkDigests(t *testing.T, version Version, want map[string]string) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		digest := sha256.New()
		for seed := range uint64(24) {
			cfg.K, cfg.Parallel, cfg.MaxRounds, cfg.RaceModel = 1+int(seed%4), 1+int(seed%3), 2+int(seed), ""
			if seed%5 == 4 {
				cfg.RaceModel = "cheaper"
			}
			s := New(version, cfg, int64(seed), realSizes(), "seed")
			for _, job := range noisy(seed, 200).run(s) {
				fmt.Fprintln(digest, job.ID, job.Guard, job.Round, job.Batches, job.K, job.Attempt, job.Evidence, job.Known)
				fmt.Fprintln(digest, job.Aims, job.Edits)
			}
			fmt.Fprintln(digest, best(t, s).ID, s.StopReason())
		}
		assert.Equal(t, want[cfg.Strategy+" "+cfg.Schedule], fmt.Sprintf("%.8x", digest.Sum(nil)))
	})
}
