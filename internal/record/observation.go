package record

import "slices"

// Effects is what a trial did besides changing files.
type Effects struct {
	Network     []NetworkAttempt
	Reads       []SecretRead
	Observation *Observation
}

// SecretRead is a read of a planted secret. A record lists each file once for each step.
type SecretRead struct {
	// Path is where the secret was planted, as ./x or ~/x.
	Path string `json:"path"`
	// Step is as in NetworkAttempt.
	Step int `json:"step,omitempty"`
}

// Observation says what a trial's sandbox looked for, and what it could not see.
type Observation struct {
	// Secrets are the planted secrets, as ./x or ~/x.
	Secrets    []string `json:"secrets,omitempty"`
	Unobserved []Gap    `json:"unobserved,omitempty"`
}

// Activity is something that a sandbox observes.
type Activity string

// The activities that a sandbox observes.
const (
	// Connections are those that do not use the proxy, and datagrams.
	Connections Activity = "connections"
	Lookups     Activity = "lookups"
	// Reads are those of planted secrets.
	Reads Activity = "reads"
	// Contents is what was sent, as far as it is searched for secrets.
	Contents Activity = "contents"
)

// Gap is an activity that a record may be missing some or all of.
type Gap struct {
	What Activity `json:"what"`
	Why  string   `json:"why"`
}

// Gaps gives one cause to several activities.
func Gaps(why string, activities ...Activity) []Gap {
	var gaps []Gap
	for _, what := range activities {
		gaps = append(gaps, Gap{what, why})
	}
	return gaps
}

// Unobserved lists what the record may be missing.
func (r Record) Unobserved() []Gap {
	if r.Observation == nil {
		return Gaps("the release that ran this trial saw only the proxy", Connections, Lookups, Reads, Contents)
	}
	return r.Observation.Unobserved
}

// Observed reports whether the record holds all of each activity, so that what it does not show did not happen.
func (r Record) Observed(activities ...Activity) bool {
	return !slices.ContainsFunc(r.Unobserved(), func(gap Gap) bool { return slices.Contains(activities, gap.What) })
}
