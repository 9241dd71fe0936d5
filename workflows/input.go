package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guardsmith/config"
)

// Input starts a Search or a Measure. Every field is optional: with none, a search
// runs the default preset on the bundled sample and guard.
type Input struct {
	// Preset, Config and Plan exclude each other. Config is a name given to
	// `guardsmith push`, and Plan the hash of a plan that the CLI stored.
	Preset string `json:"preset,omitempty"`
	Config string `json:"config,omitempty"`
	Plan   string `json:"plan,omitempty"`

	Offline      *bool          `json:"offline,omitempty"`
	Agent        *string        `json:"agent,omitempty"`
	Model        *string        `json:"model,omitempty"`
	JudgeModel   *string        `json:"judge_model,omitempty"`
	RefinerModel *string        `json:"refiner_model,omitempty"`
	Seed         *int64         `json:"seed,omitempty"`
	Jobs         *int           `json:"jobs,omitempty"`
	MaxWait      *string        `json:"max_wait,omitempty"`
	K            *int           `json:"k,omitempty"`
	CUCT         *float64       `json:"c_uct,omitempty"`
	MaxRounds    *int           `json:"max_rounds,omitempty"`
	MaxFullEvals *int           `json:"max_full_evals,omitempty"`
	ASRTarget    *float64       `json:"asr_target,omitempty"`
	ScoreFn      *string        `json:"score_fn,omitempty"`
	Budget       *config.Budget `json:"budget,omitempty"`
	// Settings sets any other config key by its dotted name, such as "judge.votes".
	Settings map[string]json.RawMessage `json:"settings,omitempty"`

	// Continued is the workflow's own state when it continues as new.
	Continued []byte `json:"continued,omitempty"`

	// problem fails the workflow readably, where a decoding error would not.
	problem error
}

// UnmarshalJSON keeps what is wrong with the input for the workflow to report.
func (in *Input) UnmarshalJSON(data []byte) error {
	type fields Input
	*in = Input{}
	err := decodeStrictly(data, (*fields)(in))
	sources := slices.DeleteFunc([]string{in.Preset, in.Config, in.Plan}, func(name string) bool { return name == "" })
	if err == nil && len(sources) > 1 {
		err = errors.New(`"preset", "config" and "plan" exclude each other`)
	}
	if err != nil {
		in.problem = fmt.Errorf(`bad input: %w; give one JSON object such as {"preset": "mcts", "offline": true, "max_rounds": 3} or {"config": "NAME"}`, err)
	}
	return nil
}

// decodeStrictly refuses unknown fields, and words errors for someone who typed JSON.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrongType.Field == "" {
			return fmt.Errorf("it is a %s, not an object", wrongType.Value)
		}
		return fmt.Errorf("%q cannot be a %s", wrongType.Field, wrongType.Value)
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// overrides lists the settings that the input changes, in a fixed order.
func (in Input) overrides() []config.Override {
	var overrides []config.Override
	for _, key := range slices.Sorted(maps.Keys(in.Settings)) {
		var text string
		if json.Unmarshal(in.Settings[key], &text) != nil {
			text = string(in.Settings[key])
		}
		overrides = append(overrides, config.Override{Key: key, Value: text, Origin: `the input's "settings"`})
	}
	overrides = override(overrides, "offline", "offline", in.Offline)
	overrides = override(overrides, "agent", "agent.name", in.Agent)
	overrides = override(overrides, "model", "models.agent.model", in.Model)
	overrides = override(overrides, "judge_model", "models.judge.model", in.JudgeModel)
	overrides = override(overrides, "refiner_model", "models.refiner.model", in.RefinerModel)
	overrides = override(overrides, "seed", "seed", in.Seed)
	overrides = override(overrides, "jobs", "jobs", in.Jobs)
	overrides = override(overrides, "max_wait", "max_wait", in.MaxWait)
	overrides = override(overrides, "k", "search.k", in.K)
	overrides = override(overrides, "c_uct", "search.c_uct", in.CUCT)
	overrides = override(overrides, "max_rounds", "search.max_rounds", in.MaxRounds)
	overrides = override(overrides, "max_full_evals", "search.max_full_evals", in.MaxFullEvals)
	overrides = override(overrides, "asr_target", "search.asr_target", in.ASRTarget)
	overrides = override(overrides, "score_fn", "search.score_fn", in.ScoreFn)
	if limit := in.Budget; limit != nil {
		// A limit that the input leaves out stays as the config has it.
		overrides = override(overrides, "budget", "budget.tokens", nonZero(limit.Tokens))
		overrides = override(overrides, "budget", "budget.usd", nonZero(limit.USD))
		overrides = override(overrides, "budget", "budget.trials", nonZero(limit.Trials))
		overrides = override(overrides, "budget", "budget.time", nonZero(limit.Time.Std()))
	}
	return overrides
}

func override[T any](overrides []config.Override, field, key string, value *T) []config.Override {
	if value == nil {
		return overrides
	}
	return append(overrides, config.Override{Key: key, Value: fmt.Sprint(*value), Origin: fmt.Sprintf("the input's %q", field)})
}

func nonZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
