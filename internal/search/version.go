package search

// Version numbers the rules by which a search decides. A search keeps the version that it
// began with, so that it asks for its stored jobs again. Raise it with any change that could
// alter a job, a reason to stop or the winner, and put the change behind the new number.
type Version int

const (
	// Version2 is the oldest that a search can go on by.
	Version2 Version = 2
	// Version3 refines no seed that completes no task, and lets no guard win that only ties the seed.
	// Its adaptive schedule has fitted priors, and stops by itself.
	Version3 Version = 3

	// LatestVersion is what a new search uses.
	LatestVersion = Version3
)
