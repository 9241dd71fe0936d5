package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
)

// Raise holds new limits. One that is left out stays as it is.
type Raise struct {
	Tokens       int64           `json:"tokens,omitempty"`
	USD          float64         `json:"usd,omitempty"`
	Trials       int             `json:"trials,omitempty"`
	Time         config.Duration `json:"time,omitempty"`
	MaxRounds    int             `json:"max_rounds,omitempty"`
	MaxFullEvals int             `json:"max_full_evals,omitempty"`
}

// UnmarshalJSON refuses unknown fields, so that a misspelt limit is not ignored.
func (r *Raise) UnmarshalJSON(data []byte) error {
	type fields Raise
	return decodeStrictly(data, (*fields)(r))
}

func (d *driver) limits() Raise {
	limit := d.Info.Account.Limit
	rules := d.Info.Rules.Settings
	return Raise{limit.Tokens, limit.USD, limit.Trials, limit.Time, rules.MaxRounds, rules.MaxFullEvals}
}

func (d *driver) checkRaise(_ workflow.Context, raise Raise) error {
	switch {
	case raise == Raise{}:
		return errors.New(`name a limit to raise: "tokens", "usd", "trials", "time", "max_rounds" or "max_full_evals"`)
	case d.Info == nil || d.restart != nil:
		return errors.New("the run is being prepared; try again in a moment")
	case d.Stopped:
		return errors.New("the run is stopping; start it again with the larger budget")
	case d.kind.HasAttacker() && raise.MaxRounds+raise.MaxFullEvals > 0:
		return errors.New("later stages depend on each search's limits, so larger ones make another run; " +
			"it reuses every trial that it can")
	}
	now, rules := d.limits(), d.Info.Rules.Settings
	rules.MaxRounds = raise.MaxRounds
	return errors.Join(
		raise.checkBounds(), plan.CheckTreeSize(rules),
		checkLimit("tokens", now.Tokens, raise.Tokens), checkLimit("usd", now.USD, raise.USD),
		checkLimit("trials", now.Trials, raise.Trials), checkLimit("time", now.Time.Std(), raise.Time.Std()),
		checkLimit("max_rounds", now.MaxRounds, raise.MaxRounds),
		checkLimit("max_full_evals", now.MaxFullEvals, raise.MaxFullEvals),
	)
}

func checkLimit[T cmp.Ordered](name string, now, raised T) error {
	var none T
	switch {
	case raised == none:
		return nil
	case now == none:
		return fmt.Errorf("%s has no limit to raise", name)
	case raised < now:
		return fmt.Errorf("%s is %v, and can only be raised; to end the run, signal stop", name, now)
	default:
		return nil
	}
}

func (d *driver) raise(_ workflow.Context, raise Raise) (Raise, error) {
	limit := &d.Info.Account.Limit
	rules := &d.Info.Rules.Settings
	*limit = config.Budget{
		Tokens: max(limit.Tokens, raise.Tokens), USD: max(limit.USD, raise.USD),
		Trials: max(limit.Trials, raise.Trials), Time: max(limit.Time, raise.Time),
	}
	// A tree that was cut short, or that was planned for fewer rounds, must be restored under the new limits.
	progress := d.workload.Progress()
	mustRestart := progress.CutShort ||
		progress.Tree != nil && (raise.MaxRounds > rules.MaxRounds || raise.MaxFullEvals > rules.MaxFullEvals)
	rules.MaxRounds = max(rules.MaxRounds, raise.MaxRounds)
	rules.MaxFullEvals = max(rules.MaxFullEvals, raise.MaxFullEvals)
	if mustRestart {
		d.restart = &Input{Plan: d.Info.Plan, Settings: d.limits().settings()}
	}
	d.changed = true
	return d.limits(), nil
}
