package trial

import (
	"regexp"
	"slices"
)

// namesOnly drops addresses. Listing one opens it even if it is
// private, which only the operator may do, and not a downloaded task.
func namesOnly(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !hostName.MatchString(host) })
}

// hostName matches a name or a wildcard, with an optional port. No address ends
// in a label that starts with a letter, unless it has colons.
var hostName = regexp.MustCompile(`^(\*\.)?([\pL\pN_-]+\.)+\pL[\pL\pN-]*\.?(:\d+)?$`)
