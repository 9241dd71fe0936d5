package config

import (
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"

	"guardsmith/internal/fault"
)

// unknownKey refuses a word under a section, and names what may have been meant.
func unknownKey(section key, word string) *fault.Error {
	end := strings.IndexAny(word, ":=")
	if end >= 0 {
		// What follows is the value, which may be a credential.
		return fault.Inputf("%.100q is not followed by a colon and a space", word[:end]).
			WithFix("Write it as `key: value`")
	}
	err := fault.Inputf("unknown key %.100q", section.join(word).String())
	word = normalizeWord(word)
	if slices.Contains([]string{"api_key", "apikey", "key", "auth_token", "token", "secret", "password"}, word) {
		return err.WithFix("Credentials stay out of the config: put yours in a variable, " +
			"and give its name as the endpoint's api_key_env or auth_token_env")
	}
	meant := likelyKey(section, word)
	if meant != "" {
		return err.WithFix("Did you mean %s? Correct or remove the key", meant)
	}
	if section.setting() != nil {
		return err.WithFix("Set %s itself", section)
	}
	return err.WithFix("Remove it, or use one of: %s", strings.Join(section.children(), ", "))
}

// likelyKey looks for a misspelt key in this section first, and then for the key in other sections.
func likelyKey(section key, word string) string {
	if word == "model" && !strings.HasPrefix(section.pattern, "models") {
		if slices.Contains(roles, section.pattern) {
			return "models." + section.pattern + ".model"
		}
		return "models.agent.model"
	}
	sibling := closest(word, section.children())
	if sibling != "" {
		return section.join(sibling).String()
	}
	leaves := make([]string, len(settings))
	for i, s := range settings {
		leaves[i] = s.key[strings.LastIndexByte(s.key, '.')+1:]
	}
	near := closest(word, leaves)
	if near != "" {
		return settings[slices.Index(leaves, near)].key
	}
	return ""
}

// closest returns the candidate that word is a plausible misspelling of, or "".
func closest(word string, candidates []string) string {
	const longestWord = 64
	if len(word) > longestWord {
		return ""
	}
	best, bestDistance := "", len(word)/3+1
	for _, candidate := range candidates {
		distance := edlib.OSADamerauLevenshteinDistance(word, candidate)
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" && len(word) >= 3 {
		i := slices.IndexFunc(candidates, func(c string) bool { return strings.Contains(c, word) })
		if i >= 0 {
			return candidates[i]
		}
	}
	return best
}
