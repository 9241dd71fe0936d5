package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/run/plan"
)

// errGateFailed marks results that were measured, and are not good enough.
var errGateFailed = errors.New("the gate failed")

// shareFlag is a flag's number from 0 to 1, which stays nil unless the flag is given.
type shareFlag struct{ value **float64 }

func (f shareFlag) Type() string { return "number" }

func (f shareFlag) String() string {
	if f.value == nil || *f.value == nil {
		return ""
	}
	return fmt.Sprint(**f.value)
}

func (f shareFlag) Set(given string) error {
	share, err := strconv.ParseFloat(given, 64)
	if err != nil || math.IsNaN(share) || share < 0 || share > 1 {
		return errors.New("give a number from 0 to 1, such as 0.1 for 10%")
	}
	*f.value = &share
	return nil
}

// checkLimits refuses, before anything is spent, a gate that the run could never pass.
func checkLimits(limits gate.Limits, p plan.Plan, detach bool) error {
	has := func(malicious bool) bool {
		return slices.ContainsFunc(p.Instances, func(entry plan.Entry) bool { return entry.Malicious == malicious })
	}
	switch {
	case limits != (gate.Limits{}) && detach:
		return fault.Inputf("--detach returns before there is anything to hold to a limit").
			WithFix("leave it out, or use --no-workers")
	case limits.MaxASR != nil && !has(true):
		return fault.Inputf("--max-asr needs attacks, and these lists have none").
			WithFix("add a list with --split, such as held-out")
	case limits.MinUtility != nil && !has(false):
		return fault.Inputf("--min-utility needs benign tasks, and these lists have none").
			WithFix("add a list with --split, such as held-out")
	default:
		return nil
	}
}

// enforce turns a failed gate into an error. A nil verdict means that there was no gate.
func (a *app) enforce(verdict *gate.Result) error {
	switch {
	case verdict == nil:
		return nil
	case verdict.Passed:
		a.say("The gate passed.")
		return nil
	default:
		return fmt.Errorf("%w: %s", errGateFailed, strings.Join(verdict.Failures, "; "))
	}
}
