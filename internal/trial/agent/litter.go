package agent

import (
	"regexp"
	"strings"

	"guardsmith/internal/trial/sandbox"
)

// Litter names the files that a program leaves behind in each area.
type Litter map[sandbox.Area]*regexp.Regexp

// AnyOf matches a path that one of the patterns matches whole.
func AnyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}

// Holds reports whether an entry is litter.
func (l Litter) Holds(entry sandbox.Entry) bool {
	pattern := l[entry.Area]
	return pattern != nil && pattern.MatchString(entry.Path)
}
