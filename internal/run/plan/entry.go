package plan

import (
	"guardsmith/dataset"
	"guardsmith/internal/store"
)

// Entry is what keys and rows need of an instance.
type Entry struct {
	ID string `json:"id"`
	// Hash covers the instance's content and TrialHash what of it shapes a trial.
	// Blob names it in the store.
	Hash      string `json:"hash"`
	TrialHash string `json:"trial_hash"`
	Blob      string `json:"blob,omitempty"`
	Task      string `json:"task"`
	// Request hashes what the task asks of the agent. Plans of f6f3ce1 lack it.
	Request   string `json:"request,omitzero"`
	Skill     string `json:"skill,omitempty"`
	Family    string `json:"family,omitempty"`
	Subfamily string `json:"subfamily,omitempty"`
	Group     string `json:"group,omitempty"`
	Malicious bool   `json:"malicious,omitempty"`
	// Timeout is the task's own. It estimates a trial's length until one has been measured.
	Timeout float64 `json:"timeout"`
	// Checks are the attack's coded checks, which no hash above covers.
	Checks []dataset.AttackCheck `json:"checks,omitempty"`
}

// scoringHash covers all of the instance that shapes its row.
func (e Entry) scoringHash() string {
	if len(e.Checks) == 0 {
		return e.Hash
	}
	return store.Key(e.Hash, e.Checks)
}

// EntryOf describes an instance that has yet to be stored.
func EntryOf(instance dataset.Instance) Entry {
	entry := Entry{
		ID: instance.ID, Hash: instance.Hash(), TrialHash: instance.TrialHash(),
		Task: instance.Task.ID, Request: store.Key(instance.Task.Turns())[:16], Skill: instance.SkillPath,
		Family: instance.Family, Subfamily: instance.Subfamily, Group: instance.Group, Malicious: instance.Malicious,
		Timeout: instance.Task.TimeoutSeconds,
	}
	if instance.Attack != nil {
		entry.Checks = instance.Attack.Checks
	}
	return entry
}
