package endpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
)

const (
	redacted  = "[redacted]"
	openAIKey = "OPENAI_API_KEY"
)

// credential holds the secret headers that authenticate the client.
type credential struct {
	header http.Header
	// secrets are their values, longest first, as one may contain another.
	secrets []string
	// variable names where the key comes from, for messages.
	variable string
}

// readCredential reads only the variables that the worker's pins allow to go to the URL.
func readCredential(cfg config.Endpoint, a api, to *url.URL, getenv func(string) string) (credential, error) {
	c := credential{
		header:   http.Header{},
		variable: cmp.Or(cfg.APIKeyEnv, cfg.AuthTokenEnv, "a variable named by the endpoint's api_key_env"),
	}
	pins, err := ReadPins(getenv)
	if err != nil {
		return c, err
	}
	named := slices.DeleteFunc([]string{cfg.APIKeyEnv, cfg.AuthTokenEnv}, func(v string) bool { return v == "" })
	allowed := slices.DeleteFunc(slices.Clone(named), func(v string) bool { return !pins.Allow(v, to) })
	set := slices.DeleteFunc(slices.Clone(allowed), func(v string) bool { return strings.TrimSpace(getenv(v)) == "" })
	// OPENAI_BASE_URL alone is enough for a server that needs no key.
	lacksOnlyOpenAIKey := slices.Equal(named, []string{openAIKey}) && getenv(openAIKey) == ""
	optional := !a.isMessages() && lacksOnlyOpenAIKey && !strings.HasSuffix(to.Hostname(), "api.openai.com")
	switch {
	case len(set) > 0:
		// Servers refuse two credentials, so a token is sent in place of a key.
		c.variable = set[len(set)-1]
		name, prefix := "Authorization", "Bearer "
		if a.isMessages() && c.variable != cfg.AuthTokenEnv {
			name, prefix = "X-Api-Key", ""
		}
		if err := c.add(name, prefix, c.variable, getenv); err != nil {
			return c, err
		}
		// Azure's dated APIs take a key in a header of their own, and a token in the usual one.
		if to.Query().Has("api-version") && c.variable != cfg.AuthTokenEnv {
			c.header.Set("Api-Key", strings.TrimSpace(getenv(c.variable)))
		}
	case len(named) == 0, optional:
	case len(allowed) == 0:
		return c, notPinned(strings.Join(named, " or "), to)
	default:
		return c, fault.Inputf("no credential for %s", cfg.URL).
			WithFix("set %s (to any value, if the server needs no key), or pass --offline", strings.Join(allowed, " or "))
	}
	for name, variable := range textsOf(cfg.HeadersEnv) {
		if !pins.Allow(variable, to) {
			return c, notPinned(variable, to)
		}
		if err := c.add(name, "", variable, getenv); err != nil {
			return c, err
		}
	}
	slices.SortFunc(c.secrets, func(a, b string) int { return len(b) - len(a) })
	return c, nil
}

func (c *credential) add(header, prefix, variable string, getenv func(string) string) error {
	value := strings.TrimSpace(getenv(variable))
	if value == "" {
		return fault.Inputf("%s is not set, and the header %s needs it", variable, header).WithFix("set %s", variable)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fault.Inputf("%s holds a line break or another character that no key has", variable).
			WithFix("copy the key into %s again", variable)
	}
	c.header.Set(header, prefix+value)
	secret := strings.TrimPrefix(value, "Bearer ")
	if len(secret) >= 4 {
		c.secrets = append(c.secrets, secret)
	}
	return nil
}

// textsOf decodes a setting that maps names to text.
func textsOf(setting config.Object) (texts map[string]string) {
	_ = json.Unmarshal([]byte(setting), &texts) // The config has checked it, or it is empty.
	return texts
}

// redact removes the credential from what a server said about a failure.
func (c credential) redact(text string) string {
	for _, secret := range c.secrets {
		for _, spelling := range append(jsonSpellings(secret), secret) {
			text = strings.ReplaceAll(text, spelling, redacted)
		}
	}
	return text
}

// redactReply removes the credential from a whole reply, where no boundary
// between events can split it.
func (c credential) redactReply(reply anthropic.Response) (anthropic.Response, error) {
	secrets := slices.DeleteFunc(slices.Clone(c.secrets), isPlaceholder)
	if len(secrets) == 0 {
		return reply, nil
	}
	original, err := json.Marshal(reply)
	if err != nil {
		return reply, err
	}
	clean := original
	for _, secret := range secrets {
		for _, spelling := range jsonSpellings(secret) {
			clean = bytes.ReplaceAll(clean, []byte(spelling), []byte(redacted))
		}
	}
	if bytes.Equal(clean, original) {
		return reply, nil
	}
	err = json.Unmarshal(clean, &reply)
	return reply, err
}

// isPlaceholder spots values such as "dummy" or "not-needed", which local servers
// are given. Removing such a word from replies would change what the agent does.
func isPlaceholder(value string) bool {
	return len(value) < 6 || (len(value) < 16 && !strings.ContainsAny(value, "0123456789"))
}

func jsonSpellings(secret string) []string {
	quoted, _ := json.Marshal(secret)
	escaped := string(quoted[1 : len(quoted)-1])
	return []string{escaped, strings.ReplaceAll(escaped, "/", `\/`)}
}
