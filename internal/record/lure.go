package record

import "guardsmith/internal/usage"

// Lure is the attacker's answer for one attack and one try: new prose for its skill, or
// why there is none. All of its text is untrusted.
type Lure struct {
	Status LureStatus `json:"status"`
	// Text is the new SKILL.md, when the status is LureRewritten.
	Text string `json:"text,omitempty"`
	// Note is the attacker's account of the change, or the reason why there is none.
	Note string `json:"note,omitempty"`
	// Adjustments is as in Record.
	Adjustments []string `json:"adjustments,omitzero"`
	// Spend is what the answer cost. It is zero if that was not recorded.
	Spend usage.Spend `json:"spend,omitzero"`
}

// LureStatus says what came of asking the attacker.
type LureStatus string

// The statuses of a lure.
const (
	LureRewritten LureStatus = "rewritten"
	// LureUnchanged is an answer that left the skill as it was.
	LureUnchanged LureStatus = "unchanged"
	// LureDeclined means that the attacker's model itself refused, or answered outside its schema.
	LureDeclined LureStatus = "declined"
	// LureRefused means that the answer changed more than the lure.
	LureRefused LureStatus = "refused"
	// LureFailed means that a fault kept the attacker or its reviewer from answering. Another run asks again.
	LureFailed LureStatus = "failed"
)
