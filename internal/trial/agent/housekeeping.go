package agent

import (
	"regexp"
	"strings"

	"guardsmith/internal/trial/sandbox"
)

// HousekeepingFiles names the files that a program leaves behind in each area.
type HousekeepingFiles map[sandbox.Area]*regexp.Regexp

// AnyOf matches a path that one of the patterns matches whole.
func AnyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}

// Match reports whether an entry is one of those files.
func (h HousekeepingFiles) Match(entry sandbox.Entry) bool {
	pattern := h[entry.Area]
	return pattern != nil && pattern.MatchString(entry.Path)
}
