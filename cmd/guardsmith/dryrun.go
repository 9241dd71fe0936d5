package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/workload"
	"guardsmith/workers"
)

// dryRun checks a run and prints its plan. What this machine lacks is reported and is no failure,
// since the run may be meant for other machines, or for a key that is not set yet.
func (l *launch) dryRun(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "guardsmith-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tools := workers.NewToolbox(nil, scratch, l.getenv, nil)
	defer tools.Close()

	cause := l.fallBack(ctx, tools)
	if err := l.checkStore(ctx); err != nil {
		return err
	}
	p := l.inputs.Plan
	id := cmp.Or(l.id, p.DefaultID())
	problems := []error{cause, p.CheckModels(), p.CheckEndpoints()}
	for _, check := range checksFor(tools, p.Configs(), poolsFor(p)) {
		problems = append(problems, check.Run(ctx))
	}
	needs := []map[string]string{}
	for _, err := range problems {
		if err != nil {
			l.warn(err)
			needs = append(needs, map[string]string{"problem": err.Error(), "fix": fault.FixOf(err)})
		}
	}
	left, err := l.forecast(ctx, l.archive, id, p)
	if err != nil {
		return err
	}
	if !l.json {
		describePlan(l.stdout, id, l.inputs, left)
		return nil
	}
	estimate, err := workload.EstimateOf(p)
	if err != nil {
		return err
	}
	lists := map[string]int{}
	for _, list := range append([]plan.List{p.Cheap, p.Full}, p.Lists...) {
		if list.Name != "" {
			lists[list.Name] = len(list.Instances)
		}
	}
	return l.printJSON(map[string]any{
		"format": files.Format, "id": id, "dry_run": true, "simulated": p.Simulated(),
		"guard": p.Guard, "dataset": p.Dataset,
		"lists": lists, "notes": slices.Concat(p.Notes, p.OverlapWarnings()), "cells": p.Cells(),
		"estimate": estimate, "forecast": left, "power": p.Power(), "needs": needs, "config": p.Config,
		"access": accessOf(l.inputs),
	})
}

// checkStore opens the store and checks the run's id, unless there is no store yet.
func (l *launch) checkStore(ctx context.Context) error {
	location := cmp.Or(l.inputs.Config.Store, l.workspace())
	if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) && !strings.Contains(location, "://") {
		return nil
	}
	s, err := l.openStore(ctx, l.inputs.Config)
	if err == nil {
		l.archive = results.Archive{Store: s}
		l.id, err = pastruns.Resume(ctx, l.archive, l.inputs, l.id)
	}
	return err
}
