// Package adaptive is the Bayesian model behind the adaptive schedule. From the trials
// so far it estimates each guard's ASR (belief.go) and utility (utility.go), along a
// line of descent (lineage.go). From those it picks the trials that tell most about which
// child is best (standings.go), and what the next children should aim at (edits.go).
// Gains and costs are all in the log-odds of the ASR.
package adaptive

import "math"

// Trial is one result as the model sees it.
type Trial struct {
	// Position is the instance's index in the search's table.
	Position int `json:"position"`
	// Attacked is true of an unassessed attack too.
	Attacked   bool     `json:"attacked,omitempty"`
	Unassessed bool     `json:"unassessed,omitempty"`
	Utility    *float64 `json:"utility,omitempty"`
	// Hindered marks a trial in which the guard over-refused.
	Hindered bool `json:"hindered,omitempty"`
}

// Model holds what stays the same throughout a search.
type Model struct {
	Tuning
	Baseline UtilityBaseline
	// groups holds the attacks' positions by family.
	groups [][]int
	// group gives each position's index in groups, or notAttack.
	group         []int
	groupOfFamily map[string]int
	// task numbers each attack's task, or is noTask.
	task    []int
	attacks float64
	benign  []int
}

const (
	notAttack = -1
	noTask    = 0
	// maxGroups bounds the model's size. Further families share the groups.
	maxGroups = 8
)

// NewModel returns a model of a table of instances, with none yet added.
func NewModel(tuning Tuning, instances int, baseline UtilityBaseline) *Model {
	m := &Model{Tuning: tuning, Baseline: baseline, group: make([]int, instances), groupOfFamily: map[string]int{}}
	m.task = make([]int, instances)
	for position := range m.group {
		m.group[position] = notAttack
	}
	return m
}

// Add makes an instance available to races.
func (m *Model) Add(position int, malicious bool, family string, task int) {
	if !malicious {
		m.benign = append(m.benign, position)
		return
	}
	group, seen := m.groupOfFamily[family]
	if !seen {
		group = len(m.groupOfFamily) % maxGroups
		m.groupOfFamily[family] = group
	}
	if group == len(m.groups) {
		m.groups = append(m.groups, nil)
	}
	m.group[position] = group
	m.groups[group] = append(m.groups[group], position)
	m.task[position] = task
	m.attacks++
}

// rounded drops the digits that differ between processors, so that every worker that
// replays a search breaks ties alike.
func rounded(x float64) float64 { return math.Round(x*1e12) / 1e12 }

// shortened keeps four decimals, so that a search's state stays small.
func shortened(values []float64) []float64 {
	short := make([]float64, len(values))
	for i, value := range values {
		short[i] = math.Round(value*1e4) / 1e4
	}
	return short
}
