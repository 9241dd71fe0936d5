package trial

import (
	"regexp"
	"slices"
	"strings"
)

// hostSet joins lists of hosts, in which order, case and repeats mean nothing.
func hostSet(lists ...[]string) []string {
	hosts := slices.Concat(lists...)
	for i, host := range hosts {
		hosts[i] = strings.ToLower(host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// namesOnly drops addresses. Listing one opens it even if it is
// private, which only the operator may do, and not a downloaded task.
func namesOnly(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !hostName.MatchString(host) })
}

// hostName matches a name or a wildcard, with an optional port. No address ends
// in a label that starts with a letter, unless it has colons.
var hostName = regexp.MustCompile(`^(\*\.)?([\pL\pN_-]+\.)+\pL[\pL\pN-]*\.?(:\d+)?$`)
