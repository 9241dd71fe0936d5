// Package activityname holds the names under which activities are registered and called.
// The histories of running workflows hold these strings, so they never change.
package activityname

// Each constant is named after its method of activities.Activities.
const (
	Prepare           = "Prepare"
	LookUpJob         = "Recall"
	ListMissingTrials = "Survey"
	RunTrial          = "RunTrial"
	Judge             = "Judge"
	CollectResults    = "Conclude"
	Refine            = "Refine"
	Step              = "Step"
	RecordSpend       = "Book"
	Publish           = "Publish"
	UnknownInstances  = "UnknownInstances"
	DrainOrphans      = "DrainOrphans"
	WatchPools        = "WatchPools"
)
