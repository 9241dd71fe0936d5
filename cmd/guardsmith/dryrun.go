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
	"guardsmith/internal/forecast"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/workload"
	"guardsmith/workers"
)

// dryRun checks a run and prints its plan.
func (l *launch) dryRun(ctx context.Context) error {
	dry, err := l.checkDry(ctx)
	if err != nil {
		return err
	}
	dry.warn(l.app)
	if !l.json {
		describePlan(l.stdout, dry.id, l.inputs, dry.left)
		return nil
	}
	object, err := l.dryRunObject(dry)
	if err != nil {
		return err
	}
	return l.printJSON(object)
}

// dryResult is what a dry run found.
type dryResult struct {
	id   string
	left forecast.Forecast
	// problems are what this machine lacks. They are no failure, since the run
	// may be meant for other machines, or for a key that is not set yet.
	problems []error
}

func (d dryResult) warn(a *app) {
	for _, problem := range d.problems {
		a.warn(problem)
	}
}

func (l *launch) checkDry(ctx context.Context) (dry dryResult, err error) {
	scratch, err := os.MkdirTemp("", "guardsmith-")
	if err != nil {
		return dry, err
	}
	defer os.RemoveAll(scratch)
	tools := workers.NewToolbox(nil, scratch, l.getenv, nil)
	defer tools.Close()

	cause := l.fallBack(ctx, tools)
	if err := l.checkStore(ctx); err != nil {
		return dry, err
	}
	p := l.inputs.Plan
	dry.id = cmp.Or(l.id, p.DefaultID())
	problems := []error{cause, p.CheckModels(), p.CheckEndpoints()}
	for _, check := range checksFor(tools, p.Configs(), poolsFor(p)) {
		problems = append(problems, check.Run(ctx))
	}
	l.warnOfAgents(tools, p.Configs()...)
	dry.problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	dry.left, err = l.forecast(ctx, l.archive, dry.id, p)
	return dry, err
}

func (l *launch) dryRunObject(dry dryResult) (map[string]any, error) {
	p := l.inputs.Plan
	needs := []map[string]string{}
	for _, err := range dry.problems {
		needs = append(needs, map[string]string{"problem": err.Error(), "fix": fault.FixOf(err)})
	}
	estimate, err := workload.EstimateOf(p)
	if err != nil {
		return nil, err
	}
	lists := map[string]int{}
	for _, list := range append([]plan.List{p.Cheap, p.Full}, p.Lists...) {
		if list.Name != "" {
			lists[list.Name] = len(list.Instances)
		}
	}
	return map[string]any{
		"format": files.Format, "id": dry.id, "dry_run": true, "simulated": p.Simulated(),
		"guard": p.Guard, "dataset": p.Dataset,
		"lists": lists, "notes": slices.Concat(p.Notes, p.OverlapWarnings()), "cells": p.Cells(),
		"estimate": estimate, "forecast": dry.left, "power": p.Power(), "needs": needs, "config": p.Config,
		"access": accessOf(l.inputs),
	}, nil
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
		err = l.claimRun(ctx)
	}
	return err
}
