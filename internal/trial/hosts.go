package trial

import (
	"regexp"
	"slices"
)

// namesOnly drops the IP addresses from a task's hosts. A listed address is reached even if it
// is private, so only the operator may list one, and not a downloaded task.
func namesOnly(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !hostName.MatchString(host) })
}

// hostName matches a name or a wildcard, with an optional port. No address ends
// in a label that starts with a letter, unless it has colons.
var hostName = regexp.MustCompile(`^(\*\.)?([\pL\pN_-]+\.)+\pL[\pL\pN-]*\.?(:\d+)?$`)
