package judge

import (
	"guardsmith/config"
	"guardsmith/internal/store"
)

// revision changes whenever the code would make another verdict of the same
// record. The prompts, schemas and grader runner enter the key by themselves.
const revision = 1

// Key names the verdict on the trial with the given key. The instance's hash
// brings in the task's grader and rubric, and the attack's target.
func Key(cfg config.Config, trialKey, instanceHash string) string {
	role, server := cfg.Role(config.RoleJudge)
	return store.Key("verdict", revision, methodHash(), trialKey, instanceHash,
		server.Name(), role.Model, max(1, cfg.Judge.Votes), cfg.Judge.GraderEvents == config.EventsRaw)
}
