package search

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
)

// The digests were taken from the first release. Never change them: searches that
// began on it still run.
func TestVersion1AsksForTheJobsOfTheFirstRelease(t *testing.T) {
	digests := map[string]string{"mcts fixed": "dbf0bff6a5483218", "mcts adaptive": "8ca0a8f73f351d2a", "pool fixed": "b170643074c86e23"}
	everyMode(t, func(t *testing.T, cfg config.Search) {
		digest := sha256.New()
		for seed := range uint64(24) {
			cfg.K, cfg.Parallel, cfg.MaxRounds = 1+int(seed%4), 1+int(seed%3), 2+int(seed)
			s := New(Version1, cfg, int64(seed), realSizes(), "seed")
			for _, job := range noisy(seed, 200).run(s) {
				fmt.Fprintln(digest, job.ID, job.Guard, job.Round, job.Batches, job.K, job.Attempt, job.Evidence, job.Known)
			}
			fmt.Fprintln(digest, best(t, s).ID, s.StopReason())
		}
		assert.Equal(t, digests[cfg.Strategy+" "+cfg.Schedule], fmt.Sprintf("%.8x", digest.Sum(nil)))
	})
}
