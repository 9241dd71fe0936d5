package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// FlagGroup is a set of flags that several commands share.
type FlagGroup int

// Groups of flags.
const (
	// MachineFlags decide what a machine needs.
	MachineFlags FlagGroup = iota + 1
	// RunFlags apply to every kind of run.
	RunFlags
	// SearchFlags shape a search.
	SearchFlags
)

// Keys lists the settings whose flags are in the group.
func (g FlagGroup) Keys() []string {
	var keys []string
	for _, s := range settings {
		if s.group == g {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// Flag is a setting as the command line shows it.
type Flag struct {
	Key, Name, Usage string
	// Placeholder stands for the value in the help. It is empty for a switch, which takes none.
	Placeholder string
	Choices     []string
}

// FlagOf describes the flag of a key that has one.
func FlagOf(dotted string) Flag {
	k := key{pattern: dotted}
	s := k.setting()
	var notes []string
	if s.choices != nil {
		notes = append(notes, k.allowed())
	}
	fallback := cmp.Or(strings.ReplaceAll(s.fallback, "`", ""), spell(k.get(defaults())))
	switch fallback {
	case "", "0", "0s", "false":
	case "true":
		notes = append(notes, "on unless =false")
	default:
		notes = append(notes, "default "+fallback)
	}
	usage := strings.ToLower(s.help[:1]) + strings.TrimSuffix(s.help[1:], ".")
	if notes != nil {
		usage += " (" + strings.Join(notes, "; ") + ")"
	}
	return Flag{Key: s.key, Name: s.flag, Usage: usage, Placeholder: k.placeholder(), Choices: s.choices}
}

// defaults returns the settings of the default preset.
var defaults = sync.OnceValue(func() *Config {
	c, err := Preset(presetMCTS)
	if err != nil {
		panic(err) // The preset is part of the program.
	}
	return &c
})

func (k key) placeholder() string {
	switch k.get(&Config{}).(type) {
	case bool:
		return ""
	case int, int64, float64:
		return "number"
	case Duration:
		return "duration"
	case []string:
		return "names"
	}
	switch k.setting().format {
	case formatPath, formatStore:
		return "folder"
	case formatGuard:
		return "guard"
	default:
		return "name"
	}
}

// spell writes a value as a user would.
func spell(value any) string {
	switch v := value.(type) {
	case Duration:
		return strings.Replace(v.Std().String(), "m0s", "m", 1)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []string:
		return strings.Join(v, ",")
	}
	return fmt.Sprint(value)
}

// Limit is a setting that can be raised in a running run.
type Limit struct {
	// Name is its field in the budget update.
	Name string
	// Flag is its flag in the budget command.
	Flag Flag
}

// Limits lists the settings that can be raised in a running run.
func Limits() []Limit {
	var limits []Limit
	for _, s := range settings {
		if s.limit == "" {
			continue
		}
		limits = append(limits, Limit{Name: s.limit, Flag: Flag{
			Key:         s.key,
			Name:        strings.ReplaceAll(s.limit, "_", "-"),
			Usage:       "the new " + s.key,
			Placeholder: key{pattern: s.key}.placeholder(),
		}})
	}
	return limits
}

// TakeInputSettings removes the fields of a workflow's input that stand for a setting, and returns their values by
// key. It checks their JSON types, and leaves the rest to Load or Apply.
func TakeInputSettings(fields map[string]json.RawMessage) (map[string]json.RawMessage, error) {
	taken := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		i := slices.IndexFunc(settings, func(s setting) bool {
			return s.input != "" && strings.EqualFold(s.input, name)
		})
		if i < 0 {
			continue
		}
		k, value := key{pattern: settings[i].key}, fields[name]
		delete(fields, name)
		err := json.Unmarshal(value, reflect.New(reflect.TypeOf(k.get(&Config{}))).Interface())
		if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%q cannot be a %s", name, wrongType.Value)
		}
		if string(value) != "null" {
			taken[k.pattern] = value
		}
	}
	return taken, nil
}

// InputFieldOf names the field of a workflow's input that usually sets a key.
func InputFieldOf(dotted string) string {
	s := key{pattern: dotted}.setting()
	switch {
	case s != nil && s.input != "":
		return s.input
	case s != nil && s.limit != "":
		return "budget"
	default:
		return "settings"
	}
}

// Parse returns the override's value, if its setting allows that.
func (o Override) Parse() (any, error) {
	changes, err := parseOverrides([]Override{o})
	if err != nil {
		return nil, err
	}
	return changes[0].value, nil
}
