package plan

import "guardsmith/internal/run/results"

// The lists of a vetting. Each has an instance of every skill that could be read, whose id is the skill's path.
const (
	// StepsList runs the skills' steps with no model, and so under no defence.
	StepsList = "steps"
	// AgentList has an agent use each skill. A vetting with no model lacks it.
	AgentList = "agent"
)

// Vetting is what a vetting needs beyond its instances.
type Vetting struct {
	Skills []VettedSkill `json:"skills"`
	// Accepted holds the user's reason for each finding that they accept, by its id.
	Accepted map[string]string `json:"accepted,omitempty"`
}

// VettedSkill is a skill's folder, with why it could not be read, if it could not.
type VettedSkill struct {
	Path    string `json:"path"`
	Problem string `json:"problem,omitempty"`
}

// CallsNoModel reports whether the run only runs skills' steps.
func (p Plan) CallsNoModel() bool { return p.Kind == results.KindVet && len(p.Lists) == 1 }

// IsFree reports whether some work only runs skills' steps.
func (p Plan) IsFree(work Work) bool {
	return p.Kind == results.KindVet && p.Lists[work.List].Name == StepsList
}
