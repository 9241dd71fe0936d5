package search

// Version numbers the rules by which a search decides. Raise it with any change that could
// alter a job or a reason to stop, and say in pastruns.Continuing what becomes of a stored search.
type Version int

// LatestVersion numbers the rules of this package.
const LatestVersion Version = 2
