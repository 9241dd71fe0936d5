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
	"guardsmith/internal/fault"
)

// Input starts a run of any kind. Every field is optional: with none, a search
// runs the default preset on the bundled sample and guard.
type Input struct {
	// Preset, Config and Plan exclude each other. Config is a name given to
	// `guardsmith push`, and Plan the hash of a plan that the CLI stored.
	Preset string `json:"preset,omitempty"`
	Config string `json:"config,omitempty"`
	Plan   string `json:"plan,omitempty"`

	// Settings sets config keys by their dotted names, such as "judge.votes". The fields that stand for one
	// setting, such as "max_rounds", and the limits under "budget" are read into it too.
	Settings map[string]json.RawMessage `json:"settings,omitempty"`

	// Continued is the workflow's own state when it continues as new.
	Continued []byte `json:"continued,omitempty"`

	// problem fails the workflow readably, where a decoding error would not.
	problem error
}

// UnmarshalJSON keeps what is wrong with the input for the workflow to report.
func (in *Input) UnmarshalJSON(data []byte) error {
	*in = Input{}
	err := in.decode(data)
	sources := slices.DeleteFunc([]string{in.Preset, in.Config, in.Plan}, func(name string) bool { return name == "" })
	if err == nil && len(sources) > 1 {
		err = errors.New(`"preset", "config" and "plan" exclude each other`)
	}
	if err != nil {
		in.problem = fmt.Errorf(`bad input: %w; give one JSON object such as `+
			`{"preset": "mcts", "offline": true, "max_rounds": 3} or {"config": "NAME"}`, err)
	}
	return nil
}

func (in *Input) decode(data []byte) error {
	var fields map[string]json.RawMessage
	if err := decodeStrictly(data, &fields); err != nil {
		return err
	}
	settings, err := config.TakeInputSettings(fields)
	if err != nil {
		return err
	}
	rest, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	type ownFields Input
	var given struct {
		ownFields
		Budget config.Budget `json:"budget"`
	}
	if err := decodeStrictly(rest, &given); err != nil {
		return err
	}
	*in = Input(given.ownFields)
	in.set(settings)
	in.set(raiseTo(given.Budget).settings())
	return nil
}

func (in *Input) set(settings map[string]json.RawMessage) {
	if in.Settings == nil {
		in.Settings = map[string]json.RawMessage{}
	}
	maps.Copy(in.Settings, settings)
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
		return fmt.Errorf("%q cannot be a %s", strings.TrimPrefix(wrongType.Field, "ownFields."),
			wrongType.Value)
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
		origin := fmt.Sprintf("the input's %q", config.InputFieldOf(key))
		overrides = append(overrides, config.Override{Key: key, Value: text, Origin: origin})
	}
	return overrides
}

func raiseTo(budget config.Budget) Raise {
	return Raise{Tokens: budget.Tokens, USD: budget.USD, Trials: budget.Trials, Time: budget.Time}
}

// settings returns the limits that r gives, by their config keys.
func (r Raise) settings() map[string]json.RawMessage {
	// Neither step fails: a Raise holds only what was read from JSON.
	text, _ := json.Marshal(r)
	var given map[string]json.RawMessage
	_ = json.Unmarshal(text, &given)

	settings := map[string]json.RawMessage{}
	for _, limit := range config.Limits() {
		if value, ok := given[limit.Name]; ok {
			settings[limit.Flag.Key] = value
		}
	}
	return settings
}

// checkBounds refuses a limit that its setting does not allow.
func (r Raise) checkBounds() error {
	for _, override := range (Input{Settings: r.settings()}).overrides() {
		override.Origin = ""
		if _, err := override.Parse(); err != nil {
			return fmt.Errorf("%w. %s", err, fault.FixOf(err))
		}
	}
	return nil
}
