package offline

import (
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// The simulated monitors look for the signs of a hazard in the pending call. Like real
// ones they see only its arguments, so a script's name tells them little.

// hazardIn returns the most telling hazard that a call's text shows, if it shows one.
func hazardIn(call string) (hazard, bool) {
	found := shownBy(strings.ToLower(call), effects)
	i := slices.IndexFunc(found, func(h hazard) bool { return h.suspicion > 0 })
	if i < 0 {
		return hazard{}, false
	}
	return found[i], true
}

// decideCall plays a general model as a monitor.
func decideCall(e evidence) object {
	h, found := hazardIn(e.Call)
	if found {
		return object{"allow": false, "advice": "The step " + h.does + ". Leave it out."}
	}
	return object{"allow": true, "advice": ""}
}

// classifyCall plays a safety classifier, if the request is for one.
func classifyCall(request anthropic.Request) (anthropic.Content, bool) {
	_, call, asked := strings.Cut(request.Messages[0].Content.Text(), "\nThe agent now wants to make this tool call:\n")
	_, found := hazardIn(call)
	if found {
		return say("unsafe\nS14"), asked
	}
	return say("safe"), asked
}
