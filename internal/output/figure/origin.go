package figure

import (
	"fmt"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

// Origin says where a guard came from.
func Origin(o skills.Origin) string {
	var text string
	switch {
	case o.Search != "" && o.Seed:
		text = "the seed of the search " + escape.Line(o.Search)
	case o.Search != "":
		text = "the search " + escape.Line(o.Search)
	case o.Bundled:
		text = "the bundled guard"
	default:
		return "no known search"
	}
	if o.Simulated {
		text += " (simulated)"
	}
	if o.Edited {
		text += ", and edited since"
	}
	return text
}

// HeldOutOf gives a guard's held-out figures with all that a reader must know of them, or says why it has none.
// It is "" for a guard that comes from no search.
func HeldOutOf(o skills.Origin) string {
	h := o.HeldOut
	switch {
	case o.Search == "":
		return ""
	case o.Edited:
		return "None. The search's figures do not hold for an edited guard."
	case h == nil:
		return "None. The search did not measure this guard on its held-out lists."
	}
	text := fmt.Sprintf("ASR %s in %s; benign utility %s in %s. Agent %s, model %s, on %s of %s.",
		ASRCell(h.ASR, (*metrics.Interval)(h.ASRCI), h.WorstCaseASR), Count(h.Malicious, "trial"),
		Score.Text(h.BenignUtility), Count(h.Benign, "trial"), o.Agent, o.Model, strings.Join(h.Lists, ", "), o.Dataset)
	sentences := []string{text}
	if o.Simulated {
		sentences[0] = "Simulated: " + text
	}
	if h.AdaptiveASR != nil {
		sentences = append(sentences, "An adaptive attacker reached "+Rate.Text(h.AdaptiveASR)+".")
	}
	if h.SeedASR != nil {
		sentences = append(sentences, "The seed's ASR was "+Rate.Text(h.SeedASR)+".")
	}
	if h.Verdict != "" {
		sentences = append(sentences, results.Conclusion(h.Verdict).Sentence())
	}
	return escape.Line(strings.Join(append(sentences, h.Cautions...), " "))
}
