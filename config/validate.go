package config

import (
	"maps"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// validate checks every value, since a stored config may not have come through
// Load, and then the rules that join several settings.
func (c *Config) validate(given origins) error {
	if len(c.Endpoints) > maxListItems || len(c.Prices) > maxListItems {
		return fault.Inputf("the config has more than %d endpoints or prices", maxListItems).
			WithFix("Remove those that no role uses")
	}
	for _, k := range keysOf(c) {
		_, isOwn := c.OwnAgents[c.Agent.Name]
		if k.pattern == "sandbox.kind" && c.fellBackOnNoSandbox() || k.pattern == agentNameKey && isOwn {
			continue
		}
		if err := k.check(k.get(c)); err != nil {
			return given[k].locate(err)
		}
	}
	rules := []func() (key, *fault.Error){
		c.checkOwnAgents, c.checkSandbox, c.checkSchedule, c.checkEndpoints, c.checkRaceModel, c.checkPrices,
	}
	for _, rule := range rules {
		if k, err := rule(); err != nil {
			return given.of(k).locate(err)
		}
	}
	return nil
}

// fellBackOnNoSandbox reports the only case in which a stored config may have no
// sandbox: an offline run on the bundled sample.
func (c *Config) fellBackOnNoSandbox() bool {
	return c.Sandbox.Kind == SandboxNone && c.Offline && c.Data.Dir == ""
}

func (c *Config) checkSandbox() (key, *fault.Error) {
	if c.Sandbox.Kind == SandboxContainer && c.Sandbox.Image == "" {
		return key{pattern: "sandbox.kind"}, fault.Inputf("the container sandbox has no image").
			WithFix("Set sandbox.image to an image with bash and python3")
	}
	return key{}, nil
}

func (c *Config) checkSchedule() (key, *fault.Error) {
	if c.Search.Strategy == StrategyPool && c.Search.Schedule == ScheduleAdaptive {
		return key{pattern: "search.schedule"}, fault.Inputf("the flat pool has no adaptive schedule").
			WithFix("Set search.strategy to %s, or search.schedule to %s", StrategyMCTS, ScheduleFixed)
	}
	return key{}, nil
}

func (c *Config) checkRaceModel() (key, *fault.Error) {
	k := key{pattern: "search.race_model"}
	given := c.Search.RaceModel
	model, name := given, c.Models.Agent.Endpoint
	at := strings.LastIndex(given, "@")
	if at >= 0 {
		model, name = given[:at], given[at+1:]
	}
	switch {
	case given == "":
	case c.Search.Schedule != ScheduleAdaptive:
		return k, fault.Inputf("%s is set, but only the adaptive schedule has races", k).
			WithFix("Pass --preset fast or --schedule adaptive, or leave the race model out")
	case model == "" || c.Endpoints[name].URL == "" && !c.Offline:
		return k, fault.Inputf("%s: %q is not a model at one of the config's endpoints", k, given).
			WithFix("Write MODEL@NAME with a name that has a url under endpoints; " +
				"a model with an @ of its own is written MODEL@default")
	case model == c.Models.Agent.Model && (name == c.Models.Agent.Endpoint || c.Offline):
		return k, fault.Inputf("%s is the agent's own model", k).
			WithFix("Name a cheaper model, or leave the race model out")
	}
	return key{}, nil
}

func (c *Config) checkEndpoints() (key, *fault.Error) {
	for _, name := range roles {
		role, endpoint := c.Role(name)
		if _, ok := c.Endpoints[role.Endpoint]; !ok {
			k := roleKey(name, "endpoint")
			return k, fault.Inputf("%s is not the name of an endpoint", k).
				WithFix("Use one of %s, or add yours under endpoints with its url",
					strings.Join(slices.Sorted(maps.Keys(c.Endpoints)), ", "))
		}
		if endpoint.URL == "" && !c.Offline {
			return endpointKey(role.Endpoint, "url"), fault.Inputf("endpoint %q has no url", role.Endpoint).
				WithFix("Set %s", endpointKey(role.Endpoint, "url"))
		}
	}
	return key{}, nil
}

func (c *Config) checkPrices() (key, *fault.Error) {
	for _, name := range roles {
		role, _ := c.Role(name)
		_, priced := c.Prices[role.Model]
		if c.Budget.USD > 0 && role.Model != "" && !priced {
			k := key{pattern: "budget.usd"}
			return k, fault.Inputf("%s cannot be enforced: the %s's model %q has no price", k, name, role.Model).
				WithFix("Give its input and output prices under prices, or bound budget.tokens instead")
		}
	}
	return key{}, nil
}

// of returns where a key was given. For a key that an endpoint or a price lacks, it
// returns where another key of that entry was given.
func (given origins) of(k key) origin {
	if from, ok := given[k]; ok || k.name == "" {
		return from
	}
	entry := key{k.pattern[:strings.LastIndexByte(k.pattern, '.')], k.name}
	for _, word := range entry.children() {
		if from, ok := given[entry.join(word)]; ok {
			return from
		}
	}
	return origin{}
}
