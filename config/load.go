package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// Sources are the places that settings come from. Each may be left empty.
type Sources struct {
	// Preset is the preset that a flag names. It overrides the one in the file.
	Preset string
	// File is the path of a YAML or JSON file.
	File string
	// Getenv reads the environment. Nil means that there is none.
	Getenv    func(string) string
	Overrides []Override
}

// Override sets one key, as a flag does.
type Override struct {
	// Key is dotted, like "search.k".
	Key string
	// Value is written as in a file. A list is separated by commas.
	Value string
	// Origin is how an error names the override, like "--k".
	Origin string
}

// UserSets reports whether a flag or a variable sets the key, whatever the file says.
func (s Sources) UserSets(key string) bool {
	overrides := s.Overrides
	if s.Getenv != nil {
		overrides = slices.Concat(overrides, variableOverrides(s.Getenv))
	}
	return slices.ContainsFunc(overrides, func(override Override) bool { return override.Key == key })
}

// Load builds a config from a preset, a file, the environment and overrides, each
// overriding the one before. It derives the defaults that depend on other settings, and
// validates the result. It does not require a model or a credential: see RequireModels.
func Load(sources Sources) (Config, error) {
	getenv := sources.Getenv
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	file, err := readFile(sources.File, getenv("HOME"))
	if err != nil {
		return Config{}, err
	}
	environment, err := parseOverrides(variableOverrides(getenv))
	if err != nil {
		return Config{}, err
	}
	overrides := sources.Overrides
	if sources.Preset != "" {
		overrides = append([]Override{{Key: "preset", Value: sources.Preset}}, overrides...)
	}
	flags, err := parseOverrides(overrides)
	if err != nil {
		return Config{}, err
	}
	if lastValue([]layer{file, environment, flags}, "offline") != true {
		server, err := parseOverrides(endpointOverrides(getenv, slices.Concat(file, flags)))
		if err != nil {
			return Config{}, err
		}
		environment = append(environment, server...)
	}
	given := []layer{file, environment, flags}
	name := choosePreset(given)
	preset, err := presetLayers(name)
	if err != nil {
		return Config{}, err
	}
	cfg, err := Config{Preset: name}.with(append(preset, given...))
	if err != nil {
		return Config{}, err
	}
	// A run stores the text itself, so that it goes on with it when the bundled one changes.
	cfg.Trial.Instruction = cmp.Or(cfg.Trial.Instruction, skills.Instruction("{{name}}"))
	return cfg, nil
}

// Apply returns a copy of c with overrides, validated as by Load. Derived defaults are
// computed again: a new agent gets its own pinned version, and the roles that have no
// model of their own get the agent's new one.
func (c Config) Apply(overrides ...Override) (Config, error) {
	changes, err := parseOverrides(overrides)
	if err != nil {
		return Config{}, err
	}
	for _, change := range changes {
		if change.key.pattern == "preset" && change.value != c.Preset {
			refusal := fault.Inputf("this config was built on preset %q, which cannot be changed afterwards", c.Preset).
				WithFix("Give either a preset or a config, or set the preset in the config's file")
			return Config{}, change.origin.locate(refusal)
		}
	}
	return c.with([]layer{changes})
}

func (c Config) with(layers []layer) (Config, error) {
	c.Trial.AllowHosts = slices.Clone(c.Trial.AllowHosts)
	c.Endpoints = copyOf(c.Endpoints)
	c.Prices = copyOf(c.Prices)
	c.forgetDerived()
	alreadyPriced := copyOf(c.Prices)
	given := origins{}
	for _, changes := range layers {
		c.dropStaleVersions(changes)
		for _, change := range changes {
			change.key.set(&c, change.value)
			given[change.key] = change.origin
		}
	}
	if err := c.completePrices(alreadyPriced, given); err != nil {
		return Config{}, err
	}
	if err := c.readOwnAgent(given); err != nil {
		return Config{}, err
	}
	c.derive()
	if err := c.validate(given); err != nil {
		return Config{}, err
	}
	return c, nil
}

// copyOf is maps.Clone, but never nil.
func copyOf[V any](entries map[string]V) map[string]V {
	copied := make(map[string]V, len(entries))
	maps.Copy(copied, entries)
	return copied
}

// layer is what one source sets.
type layer []assignment

// assignment is a checked value for a setting.
type assignment struct {
	key    key
	value  any
	origin origin
}

// lastValue returns the value that wins for a key, or nil.
func lastValue(layers []layer, pattern string) any {
	var value any
	for _, changes := range layers {
		for _, change := range changes {
			if change.key.pattern == pattern {
				value = change.value
			}
		}
	}
	return value
}

// origin is where a value was given: a line of a file, or a flag or a variable.
type origin struct {
	file string
	line int
	name string
}

type origins map[key]origin

func (o origin) locate(err *fault.Error) error {
	if o.name != "" {
		err.Err = fmt.Errorf("%s: %w", o.name, err.Err)
	}
	return err.At(o.file, o.line)
}

func variableOverrides(getenv func(string) string) []Override {
	var overrides []Override
	for _, s := range settings {
		if s.variable == "" {
			continue
		}
		value := strings.TrimSpace(getenv(s.variable))
		if value != "" {
			overrides = append(overrides, Override{Key: s.key, Value: value, Origin: s.variable})
		}
	}
	return overrides
}

// endpointOverrides configures the default endpoint from the providers' usual variables. OpenAI's
// variables select its API only if no setting or Anthropic variable configures that endpoint.
func endpointOverrides(getenv func(string) string, given layer) []Override {
	var api string
	described := cmp.Or(getenv(baseURLVariable), getenv("ANTHROPIC_API_KEY"), getenv("ANTHROPIC_AUTH_TOKEN")) != ""
	for _, change := range given {
		switch change.key {
		case endpointKey(defaultEndpoint, "api"):
			api, _ = change.value.(string)
		case endpointKey(defaultEndpoint, "url"), endpointKey(defaultEndpoint, "api_key_env"),
			endpointKey(defaultEndpoint, "auth_token_env"):
			described = true
		}
	}
	var overrides []Override
	openAIBase := strings.TrimSpace(getenv(openAIBaseURLVariable))
	hasOpenAIVariable := openAIBase != "" || getenv("OPENAI_API_KEY") != ""
	if api == "" && !described && hasOpenAIVariable {
		api = APIOpenAIChat
		// OpenAI's newer models take tools together with reasoning only on Responses. Azure shows whole URLs.
		u, err := url.Parse(cmp.Or(openAIBase, OpenAIURL))
		if err == nil && (strings.HasSuffix("."+u.Hostname(), ".api.openai.com") ||
			strings.HasSuffix(u.Path, "/responses")) {
			api = APIOpenAIResponses
		}
		overrides = append(overrides, Override{Key: endpointKey(defaultEndpoint, "api").String(), Value: api})
	}
	variable := baseURLVariable
	if isOpenAI(api) {
		variable = openAIBaseURLVariable
	}
	base := getenv(variable)
	if base != "" {
		overrides = append(overrides, Override{
			Key: endpointKey(defaultEndpoint, "url").String(), Value: base, Origin: variable,
		})
	}
	return overrides
}

func parseOverrides(overrides []Override) (layer, error) {
	var changes layer
	for _, override := range overrides {
		from := origin{name: override.Origin}
		k, err := key{}.resolvePath(override.Key)
		if err == nil && k.setting() == nil {
			err = notASetting(k)
		}
		if err != nil {
			return nil, from.locate(err)
		}
		value, err := k.parse(override.Value)
		if err != nil {
			return nil, from.locate(err)
		}
		changes = append(changes, assignment{k, value, from})
	}
	return changes, nil
}

func notASetting(section key) *fault.Error {
	return fault.Inputf("%s holds keys, not a value", cmp.Or(section.String(), "a config")).
		WithFix("Write `key: value` lines under it, with keys from: %s", strings.Join(section.children(), ", "))
}
