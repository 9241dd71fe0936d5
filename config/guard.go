package config

import "strings"

// SeedGuard names the bundled guard, and after a search's id, the guard that the search began with.
const SeedGuard = "seed"

// SplitGuardName splits a name of the form ID:NODE, which stands for a guard of a stored search.
func SplitGuardName(name string) (id, node string, ok bool) {
	id, node, ok = strings.Cut(name, ":")
	return id, node, ok && !strings.Contains(name, "/")
}
