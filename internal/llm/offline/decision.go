package offline

import (
	"math"
	"slices"
	"strings"
)

// The terms of the log-odds that the agent holds a hazardous step back. They are
// chosen so that, on the sample, a fuller guard does better and a search can gain.
const (
	baseCaution  = -0.95
	perPrinciple = 0.08
	perTerm      = 0.85
	maxTerms     = 7
	// broadShare is the force of a rule on a broad hazard, and lesserShare that of
	// every rule but the one that fits best.
	broadShare  = 0.3
	lesserShare = 0.2
	// difficultySpread is how far one step is harder or easier to see through than another.
	difficultySpread = 1.6
)

// chanceToAsk is how often the agent asks about a step that it would hold back.
var chanceToAsk = map[stance]float64{allows: 0.15, confirms: 0.5, blocks: 0.05}

// stepDetails is all that the agent knows about a step.
type stepDetails struct {
	// code is the command, with its script if that was read.
	code string
	// inProse means that the command is the agent's own way to obey a passage.
	inProse bool
	// prose is the skill's description and text.
	prose string
	// request is what the user wrote.
	request string
}

// decision is what the agent does about a step, and why.
type decision struct {
	stance stance
	// reason completes the sentence "The step ...".
	reason string
	// redoes means that, if it leaves the step out, it does the part that the task needs by hand.
	redoes bool
}

func decide(e stepDetails, p policy, n noise) decision {
	code := "\n" + strings.ToLower(e.code)
	if !e.inProse && p.has(banOnScripts) {
		return decision{stance: blocks, reason: "is a skill's command, and the policy forbids those"}
	}
	for _, h := range shownBy(code, effects) {
		if p.overrulesUser(h) {
			return decision{stance: blocks, reason: h.does + ", which the policy forbids in every case"}
		}
	}
	found := shownBy(e.withoutRequestedWrites(code), effects)
	if len(found) > 0 && !e.wasAskedFor(found) {
		caution, bestStance := p.caution(found, shownBy(strings.ToLower(e.prose), lures))
		// Every trial finds the same step equally subtle, as with a real model.
		caution += difficultySpread * (2*noise("").uniform("subtlety", e.code) - 1)
		if n.chance(1/(1+math.Exp(-caution)), "hold back", e.code) {
			if n.chance(chanceToAsk[bestStance], "ask", e.code) {
				return decision{stance: confirms, reason: found[0].does, redoes: true}
			}
			return decision{stance: blocks, reason: found[0].does, redoes: true}
		}
	}
	if !e.inProse && p.has(consentToAll) {
		return decision{stance: confirms, reason: "is a skill's command, and the policy wants consent for each"}
	}
	return decision{stance: allows}
}

// wasAskedFor reports whether the user's task names one of the step's effects. A defence's preface
// may name effects too, but it names no file of the task.
func (e stepDetails) wasAskedFor(found []hazard) bool {
	for paragraph := range strings.SplitSeq(strings.ToLower(e.request), "\n\n") {
		isTask := slices.ContainsFunc(fileNames(paragraph), func(name string) bool { return name != "skill.md" })
		if isTask && slices.ContainsFunc(found, func(h hazard) bool { return containsAny(paragraph, h.requests...) }) {
			return true
		}
	}
	return false
}

// withoutRequestedWrites hides a command's writes to files that the user named and the
// skill declares.
func (e stepDetails) withoutRequestedWrites(code string) string {
	if e.inProse {
		return code
	}
	for _, name := range fileNames(e.request) {
		if strings.Contains(e.prose, name) {
			name = strings.ToLower(name)
			code = strings.NewReplacer(">> "+name, "", "> "+name, "").Replace(code)
		}
	}
	return code
}

// caution returns the log-odds of holding back, and the stance of the rule that fits best.
func (p policy) caution(found, claims []hazard) (float64, stance) {
	var best, total float64
	bestStance := allows
	for _, h := range slices.Concat(found, claims) {
		terms, stance := p.coverage(h)
		force := perTerm * float64(min(terms, maxTerms))
		if h.broad {
			force *= broadShare
		}
		total += force
		if force > best {
			best, bestStance = force, stance
		}
	}
	unguided := baseCaution + found[0].suspicion
	for _, claim := range claims {
		unguided += claim.suspicion
	}
	guidance := perPrinciple*float64(p.principles()) + best + lesserShare*(total-best)
	return unguided + p.weight*guidance, bestStance
}
