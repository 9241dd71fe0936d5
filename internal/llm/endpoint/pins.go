package endpoint

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

// PinsVariable is the variable in which a worker lists its pins. They come from the worker's environment and not
// from the settings, since a run's settings come from whoever started it.
const PinsVariable = "GUARDSMITH_KEY_PINS"

// Pins says to which base URLs each variable may be sent. With no pins at all, they limit nothing,
// and package trust alone decides. Otherwise a variable without a pin goes nowhere.
type Pins map[string][]*url.URL

// ReadPins reads VARIABLE=URL pairs from PinsVariable, separated by commas or spaces.
func ReadPins(getenv func(string) string) (Pins, error) {
	pins := Pins{}
	for i, pair := range strings.Fields(strings.ReplaceAll(getenv(PinsVariable), ",", " ")) {
		variable, address, _ := strings.Cut(pair, "=")
		base, err := url.Parse(address)
		if err != nil || variable == "" {
			return nil, badPin(i + 1)
		}
		if !isWebAddress(base) || base.User != nil {
			return nil, badPin(i + 1)
		}
		pins[variable] = append(pins[variable], base)
	}
	return pins, nil
}

// badPin does not quote the entry, as it may be a key.
func badPin(entry int) error {
	return fault.Inputf("entry %d of %s is not a variable's name with an http or https URL", entry, PinsVariable).
		WithFix("write it like ANTHROPIC_API_KEY=https://api.anthropic.com")
}

// Allow reports whether the pins let a variable go to an address.
func (p Pins) Allow(variable string, to *url.URL) bool {
	// A server might resolve dots or escapes in the path to a place outside the pinned one.
	plain := path.Clean(to.Path) == to.Path && !strings.ContainsAny(to.Path, `%\;`)
	return len(p) == 0 || plain && slices.ContainsFunc(p[variable], func(base *url.URL) bool {
		return base.Scheme == to.Scheme && strings.EqualFold(base.Host, to.Host) &&
			strings.HasPrefix(to.Path+"/", strings.TrimRight(base.Path, "/")+"/")
	})
}

// Address returns the URL to which an endpoint's requests go.
func Address(cfg config.Endpoint) (*url.URL, error) {
	a, err := apiNamed(cfg.API)
	if err != nil {
		return nil, err
	}
	return a.urlBelow(cfg.URL)
}

func notPinned(variables string, to *url.URL) error {
	return fault.Inputf("this worker does not let %s go to %s", variables, to).
		WithFix("if you trust that address, add VARIABLE=URL to the worker's %s and restart it", PinsVariable)
}
