package results

import (
	"cmp"

	"guardsmith/config"
)

// SubjectName names what was measured: a search's node, or an evaluation's defence, with
// its agent and model in a grid.
func (m Measurement) SubjectName() string {
	if m.Victim == (Victim{}) {
		return cmp.Or(m.Node, m.DefenseName())
	}
	return m.DefenseName() + " · " + m.VictimName()
}

// DefenseName names the measurement's defence, and in a grid its guard.
func (m Measurement) DefenseName() string {
	switch {
	case m.GuardName == "":
		return m.Defense
	case m.Defense == config.DefenseGuard:
		return m.GuardName
	default:
		return m.Defense + " (" + m.GuardName + ")"
	}
}

// VictimName names the agent and its model, as in "openclaw, m@local".
func (v Victim) VictimName() string {
	if v.Endpoint == "default" || v.Endpoint == config.SimulatedModel {
		return v.Agent + ", " + v.Model
	}
	return v.Agent + ", " + v.Model + "@" + v.Endpoint
}
