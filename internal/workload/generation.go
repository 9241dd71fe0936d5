package workload

// Generation makes attacks of harmless tasks, and finds those that succeed. It is an attack of one
// stage on the undefended agent, in which the attacker writes the lures of the first try too.
type Generation struct{ Attack }
