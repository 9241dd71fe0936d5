package trust

import (
	"cmp"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/llm/endpoint"
)

// provider is a set of standard keys, with the variable that gives their address and that variable's default.
type provider struct {
	keys             []string
	urlVariable, url string
}

var providers = []provider{
	{[]string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, "ANTHROPIC_BASE_URL", config.AnthropicURL},
	{[]string{"OPENAI_API_KEY"}, "OPENAI_BASE_URL", config.OpenAIURL},
}

// environment is what the user's own variables grant.
type environment struct {
	getenv func(string) string
	pins   endpoint.Pins
}

// meets reports whether a standard key's own address or a pin grants the need.
func (e environment) meets(need Need) bool {
	if need.endpoint == nil {
		return false
	}
	settings := *need.endpoint
	address, err := endpoint.Address(settings)
	if err != nil {
		return false
	}
	var granted []string
	for variable := range e.pins {
		if e.pins.Allow(variable, address) {
			granted = append(granted, variable)
		}
	}
	for _, p := range providers {
		base := cmp.Or(strings.TrimSpace(e.getenv(p.urlVariable)), p.url)
		own, err := endpoint.Address(config.Endpoint{URL: base, API: settings.API})
		// An endpoint names both of Anthropic's keys by default. The client sends only one that has a pin.
		pinned := slices.ContainsFunc(p.keys, func(key string) bool { return slices.Contains(granted, key) })
		if pinned || err == nil && own.String() == address.String() {
			granted = append(granted, p.keys...)
		}
	}
	return need.Kind == Endpoint && len(granted) > 0 || slices.Contains(granted, need.What)
}
