package endpoint

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
)

const redacted = "[redacted]"

// credential authenticates the client. Either part may be empty.
type credential struct {
	key, token string
	// variables names where it came from, for messages.
	variables string
}

func readCredential(cfg config.Endpoint, getenv func(string) string) (credential, error) {
	var c credential
	var named, set []string
	for _, source := range []struct {
		variable string
		value    *string
	}{{cfg.APIKeyEnv, &c.key}, {cfg.AuthTokenEnv, &c.token}} {
		if source.variable == "" {
			continue
		}
		named = append(named, source.variable)
		if getenv != nil {
			*source.value = strings.TrimSpace(getenv(source.variable))
		}
		if strings.ContainsFunc(*source.value, func(r rune) bool { return r < ' ' || r > '~' }) {
			return c, fault.Inputf("%s holds a line break or another character that no key has", source.variable).
				WithFix("copy the key into %s again", source.variable)
		}
		if *source.value != "" {
			set = append(set, source.variable)
		}
	}
	if len(named) > 0 && len(set) == 0 {
		return c, fault.Inputf("no credential for %s", cfg.URL).
			WithFix("set %s (to any value, if the server needs no key), or pass --offline", strings.Join(named, " or "))
	}
	c.variables = strings.Join(set, " and ")
	if len(set) == 0 {
		c.variables = "a variable named by the endpoint's api_key_env"
	}
	return c, nil
}

func (c credential) sign(header http.Header) {
	if c.key != "" {
		header.Set("X-Api-Key", c.key)
	}
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
}

// secrets returns the credential's values, longest first as one may hold the other.
func (c credential) secrets() []string {
	secrets := slices.DeleteFunc([]string{c.key, c.token}, func(s string) bool { return len(s) < 4 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// redact removes the credential from what a server said about a failure.
func (c credential) redact(text string) string {
	for _, secret := range c.secrets() {
		for _, spelling := range append(jsonSpellings(secret), secret) {
			text = strings.ReplaceAll(text, spelling, redacted)
		}
	}
	return text
}

// redactReply removes the credential from a whole reply, where no boundary
// between events can split it.
func (c credential) redactReply(reply anthropic.Response) (anthropic.Response, error) {
	secrets := slices.DeleteFunc(c.secrets(), isPlaceholder)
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
	estimated := reply.Estimated
	err = json.Unmarshal(clean, &reply)
	reply.Estimated = estimated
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
