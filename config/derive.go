package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
)

const (
	defaultEndpoint = "default"
	offlineEndpoint = "simulated"
)

// The providers' own addresses.
const (
	AnthropicURL = "https://api.anthropic.com"
	OpenAIURL    = "https://api.openai.com/v1"
)

// derive fills in the settings that follow from others, and records which.
func (c *Config) derive() {
	c.Derived = map[string]string{}
	c.deriveAgents()
	c.deriveHeldOutRepeats()
	if c.Offline {
		c.deriveOfflineModels()
	} else {
		c.deriveModels()
	}
}

const heldOutRepeatsKey = "search.held_out_repeats"

// deriveHeldOutRepeats defaults to 1. It is recorded as derived, so that a run that is resumed keeps its own.
func (c *Config) deriveHeldOutRepeats() {
	if c.Search.HeldOutRepeats != 0 {
		return
	}
	c.Search.HeldOutRepeats = 1
	c.Derived[heldOutRepeatsKey] = strconv.Itoa(c.Search.HeldOutRepeats)
}

func (c *Config) deriveAgents() {
	if c.Offline {
		c.deriveIfUnset(key{pattern: "agent.name"}, AgentBuiltin)
	}
	c.deriveIfUnset(key{pattern: "agent.name"}, AgentClaudeCode)
	traits := c.Traits()
	c.deriveVersion(key{pattern: agentVersionKey}, c.Agent.Name, traits.Version)

	if !traits.Refines {
		c.deriveIfUnset(key{pattern: "refiner.agent.name"}, AgentBuiltin)
	}
	c.deriveIfUnset(key{pattern: "refiner.agent.name"}, c.Agent.Name)
	version := PinnedVersion(c.Refiner.Agent.Name)
	if c.Refiner.Agent.Name == c.Agent.Name {
		version = c.Agent.Version
	}
	c.deriveVersion(key{pattern: refinerVersionKey}, c.Refiner.Agent.Name, version)
}

func (c *Config) deriveVersion(k key, agent, version string) {
	if agent == AgentBuiltin {
		// The builtin agent is compiled in, so it has only one version.
		c.setDerived(k, PinnedVersion(AgentBuiltin))
	}
	c.deriveIfUnset(k, version)
}

func (c *Config) deriveModels() {
	c.deriveIfUnset(roleKey(RoleAgent, "endpoint"), defaultEndpoint)
	for _, role := range roles {
		c.deriveIfUnset(roleKey(role, "model"), c.Models.Agent.Model)
		c.deriveIfUnset(roleKey(role, "endpoint"), c.Models.Agent.Endpoint)
	}
	e := c.Endpoints[defaultEndpoint]
	url := AnthropicURL
	keyVariable := "ANTHROPIC_API_KEY"
	tokenVariable := "ANTHROPIC_AUTH_TOKEN"
	if isOpenAI(e.API) {
		url = OpenAIURL
		keyVariable = "OPENAI_API_KEY"
		tokenVariable = ""
	}
	c.deriveIfUnset(endpointKey(defaultEndpoint, "url"), url)
	if e.APIKeyEnv == "" && e.AuthTokenEnv == "" {
		c.deriveIfUnset(endpointKey(defaultEndpoint, "api_key_env"), keyVariable)
		c.deriveIfUnset(endpointKey(defaultEndpoint, "auth_token_env"), tokenVariable)
	}
}

func isOpenAI(api string) bool { return api == APIOpenAIChat || api == APIOpenAIResponses }

func (c *Config) deriveOfflineModels() {
	for _, role := range roles {
		c.setDerived(roleKey(role, "model"), SimulatedModel)
		c.setDerived(roleKey(role, "endpoint"), offlineEndpoint)
	}
	c.setDerived(endpointKey(offlineEndpoint, "identity"), SimulatedModel)
	for _, field := range []string{"url", "api_key_env", "auth_token_env"} {
		endpointKey(offlineEndpoint, field).set(c, "")
	}
}

func roleKey(role, field string) key     { return key{pattern: "models." + role + "." + field} }
func endpointKey(name, field string) key { return key{"endpoints." + anyName + "." + field, name} }
func priceKey(model, field string) key   { return key{"prices." + anyName + "." + field, model} }

// deriveIfUnset sets k to a derived value, unless it is set already.
func (c *Config) deriveIfUnset(k key, value string) {
	if k.get(c) == "" && value != "" {
		c.setDerived(k, value)
	}
}

func (c *Config) setDerived(k key, value string) {
	k.set(c, value)
	c.Derived[k.String()] = value
}

// forgetDerived undoes derive. A value that a program has changed since is kept.
func (c *Config) forgetDerived() {
	for _, k := range keysOf(c) {
		if value, ok := c.Derived[k.String()]; ok && k.get(c) == value {
			k.set(c, "")
		}
	}
	if c.Derived[heldOutRepeatsKey] == strconv.Itoa(c.Search.HeldOutRepeats) {
		c.Search.HeldOutRepeats = 0
	}
	maps.DeleteFunc(c.Endpoints, func(_ string, e Endpoint) bool { return e == Endpoint{} })
}

// dropStaleVersions clears an agent's version when the changes select another agent.
func (c *Config) dropStaleVersions(changes layer) {
	differs := func(pattern, current string) bool {
		name := lastValue([]layer{changes}, pattern)
		return name != nil && name != current
	}
	agent := cmp.Or(c.Agent.Name, AgentClaudeCode)
	if differs("agent.name", agent) {
		c.Agent.Version = ""
	}
	if differs("refiner.agent.name", cmp.Or(c.Refiner.Agent.Name, agent)) {
		c.Refiner.Agent.Version = ""
	}
}

var priceFields = []string{"input", "output", "cache_read", "cache_write"}

// completePrices requires the input and output price of each new model, and derives
// its cache prices if they are missing. A missing price would otherwise count as free.
func (c *Config) completePrices(already map[string]Price, given origins) error {
	for _, model := range slices.Sorted(maps.Keys(c.Prices)) {
		if err := c.checkPriceUnit(model, given); err != nil {
			return err
		}
		if _, ok := already[model]; ok {
			continue
		}
		for _, field := range priceFields {
			k := priceKey(model, field)
			if _, ok := given[k]; ok {
				continue
			}
			if field == "input" || field == "output" {
				return given.of(k).locate(fault.Inputf("%s is missing", k).
					WithFix("Give it in US dollars for a million tokens"))
			}
			// Anthropic's ratios. Other providers charge no more for a write, but differ on reads.
			ratio := 1.0
			if field == "cache_write" {
				ratio = 1.25
			} else if strings.Contains(model, "claude") {
				ratio = 0.1
			}
			k.set(c, ratio*c.Prices[model].Input)
		}
	}
	return nil
}

// lowestPrice is below any model's price for a million tokens, and above any model's price for one.
const lowestPrice = 0.001

// checkPriceUnit refuses a price for one token, under which a budget in dollars would never bind.
// It looks only at prices that are being given, so that stored runs still open.
func (c *Config) checkPriceUnit(model string, given origins) error {
	for _, field := range priceFields {
		k := priceKey(model, field)
		from, isGiven := given[k]
		price, _ := k.get(c).(float64)
		if isGiven && price > 0 && price < lowestPrice {
			written := strconv.FormatFloat(price, 'f', -1, 64)
			return from.locate(fault.Inputf("%s is %s, which looks like the price of one token", k, written).
				WithFix("Give it in US dollars for a million tokens, which is %.6g, or 0 for a free model", price*1e6))
		}
	}
	return nil
}
