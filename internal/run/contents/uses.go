package contents

import (
	"context"
	"encoding/json"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/store"
)

// use names paid work that a run, or the judging of a trial, has asked for. It is stored before
// the work is paid for, so that an export finds the work even if no job ever names it.
type use struct {
	// Key is that of a Paid object.
	Key    string  `json:"key,omitempty"`
	Trials []trial `json:"trials,omitempty"`
}

// trial holds the key of a record and the hash of its instance, which give its verdict's key.
type trial struct {
	Record   string `json:"record"`
	Instance string `json:"instance"`
}

func (u use) save(ctx context.Context, s store.Store, owner string) error {
	data, err := json.Marshal(u)
	if err != nil {
		return err
	}
	_, err = s.Create(ctx, "uses/"+owner+"/"+store.Key(data), data)
	return err
}

// NoteTrials stores that a run is about to pay for some trials of an evaluation.
func NoteTrials(
	ctx context.Context, s store.Store, runID string, p plan.Plan, work plan.Work, trials []plan.Trial,
) error {
	if len(trials) == 0 {
		return nil
	}
	var u use
	for _, t := range trials {
		recordKey, _ := p.Keys(work.Guard, work.Defense, t)
		u.Trials = append(u.Trials, trial{Record: recordKey, Instance: p.Instances[t.Instance].Hash})
	}
	return u.save(ctx, s, runID)
}

type ownerKey struct{}

// WithOwner returns a context whose paid work belongs to a run or to a trial, given its id or key.
func WithOwner(ctx context.Context, owner string) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner)
}

// NotingUses returns a store that notes each Paid object that a context with an owner looks up.
func NotingUses(s store.Store) store.Store { return noting{s} }

type noting struct{ store.Store }

func (n noting) Get(ctx context.Context, key string) ([]byte, error) {
	if err := n.note(ctx, key); err != nil {
		return nil, err
	}
	return n.Store.Get(ctx, key)
}

func (n noting) note(ctx context.Context, key string) error {
	owner, _ := ctx.Value(ownerKey{}).(string)
	if owner == "" || !hasScope(key, Paid) {
		return nil
	}
	return use{Key: key}.save(ctx, n.Store, owner)
}

func hasScope(key string, scope Scope) bool {
	folder, known := FolderOf(key)
	return known && folder.Scope == scope
}
