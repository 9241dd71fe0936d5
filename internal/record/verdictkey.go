package record

import (
	"guardsmith/config"
	"guardsmith/internal/prompts"
	"guardsmith/internal/store"
)

// verdictRevision enters every verdict's key, and so every run's id. Raise it only
// when no stored verdict may stand, since every trial is then judged and paid for again.
const verdictRevision = 1

// FirstJudgingMethod is a hash of the first release's prompts and grader runner. Keys hold
// it as a constant, so that a stored verdict outlasts an edit to a prompt.
const FirstJudgingMethod = "bae5d65becc76c115583f5c6d468704823c33af3a21efef819f6a716c480e727"

// VerdictKey names the verdict on the trial with the given key. The instance's hash
// covers the task's grader and rubric, and the attack's target.
func VerdictKey(cfg config.Config, trialKey, instanceHash string) string {
	role, server := cfg.Role(config.RoleJudge)
	key := store.Key("verdict", verdictRevision, FirstJudgingMethod, trialKey, instanceHash,
		server.Name(), ModelKey(role, server), max(1, cfg.Judge.Votes), cfg.Judge.GraderEvents == config.EventsRaw)
	return WithOwnPrompts(key, cfg, prompts.AttackJudge, prompts.RubricJudge)
}

// WithOwnPrompts adds to a key those of some prompts that are a lab's own. Without any, the key stays as it is.
func WithOwnPrompts(key string, cfg config.Config, shaping ...prompts.Prompt) string {
	for _, prompt := range shaping {
		if prompt.Own(cfg) != "" {
			key = store.Key(key, prompt.Name, prompt.Own(cfg))
		}
	}
	return key
}

// ReplacementKey names the verdict that takes the place of a spoiled one.
func ReplacementKey(verdictKey string) string { return store.Key(verdictKey, 1) }
