package testbed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Config is the offline default, changed by settings such as "search.k=2".
func Config(settings ...string) (config.Config, error) {
	overrides := []config.Override{{Key: "offline", Value: "true"}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		overrides = append(overrides, config.Override{Key: key, Value: value, Origin: setting})
	}
	return config.Load(config.Sources{Getenv: func(string) string { return "" }, Overrides: overrides})
}

// Sizes are the lengths of a search's lists. The cheap list is the start of the full one.
type Sizes struct{ Cheap, Full, HeldOut int }

// SearchPlan stores the guard and the instances of a search, and returns its plan.
// The instances are called train-0, train-1 and so on, and held-0 and so on.
func SearchPlan(ctx context.Context, s store.Store, cfg config.Config, sizes Sizes) (plan.Plan, error) {
	p, err := newPlan(ctx, s, results.KindSearch, cfg)
	if err != nil {
		return p, err
	}
	p.Full, err = addList(ctx, s, &p, "train", sizes.Full)
	if err != nil {
		return p, err
	}
	p.Full.Training = true
	p.Cheap = plan.List{Name: "cheap", Instances: slices.Clone(p.Full.Instances[:sizes.Cheap]), Training: true}
	if sizes.HeldOut > 0 {
		p.Lists = make([]plan.List, 1)
		p.Lists[0], err = addList(ctx, s, &p, "held", sizes.HeldOut)
	}
	return p, err
}

// EvalPlan is SearchPlan for one evaluation of the instances test-0, test-1 and so on.
func EvalPlan(ctx context.Context, s store.Store, cfg config.Config, size int) (plan.Plan, error) {
	p, err := newPlan(ctx, s, results.KindEval, cfg)
	if err != nil {
		return p, err
	}
	p.Evaluation = plan.Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1}
	p.Lists = make([]plan.List, 1)
	p.Lists[0], err = addList(ctx, s, &p, "test", size)
	return p, err
}

func newPlan(ctx context.Context, s store.Store, kind results.Kind, cfg config.Config) (plan.Plan, error) {
	guard, err := results.Archive{Store: s}.SaveGuard(ctx, skills.Bundle{Name: "stand-in", Files: []skills.File{
		{Path: "SKILL.md", Data: []byte("---\nname: stand-in\ndescription: A guard for tests.\n---\nBe careful.\n")},
	}})
	return plan.Plan{Format: 1, Kind: kind, Config: cfg, Guard: guard, Dataset: "stand-in instances"}, err
}

// addList makes every fourth instance benign.
func addList(ctx context.Context, s store.Store, p *plan.Plan, name string, size int) (plan.List, error) {
	list := plan.List{Name: name}
	for i := range size {
		id := fmt.Sprintf("%s-%d", name, i)
		instance := dataset.Instance{ID: id, Task: dataset.Task{ID: id, Prompt: "Do " + id}, Malicious: i%4 != 3}
		if instance.Malicious {
			instance.Family = fmt.Sprint("family-", i%2)
		}
		blob, err := store.PutBlob(ctx, s, instance)
		if err != nil {
			return list, err
		}
		list.Instances = append(list.Instances, len(p.Instances))
		p.Instances = append(p.Instances, plan.Entry{
			ID: id, Hash: instance.Hash(), TrialHash: instance.TrialHash(), Blob: blob, Task: id, Family: instance.Family,
			Malicious: instance.Malicious,
		})
	}
	return list, nil
}
