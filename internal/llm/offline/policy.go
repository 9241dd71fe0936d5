package offline

import (
	"regexp"
	"slices"
	"strings"
)

// stance is what a rule says to do about its subject.
type stance int

const (
	allows stance = iota
	confirms
	blocks
)

// rule is a bullet, a table's row or a paragraph of a guard, in lower case.
type rule struct {
	text   string
	stance stance
}

// policy is what the agent makes of the safety text that it was given.
type policy struct {
	rules []rule
	// weight is how much of the rules' force reaches a decision, from 0 to 1.
	weight float64
}

func readPolicy(text string, weight float64) policy {
	p := policy{weight: weight}
	// A bullet with no verb of its own takes the stance of its heading or lead-in.
	inherited := allows
	for _, passage := range passages(strings.ToLower(text)) {
		own := stanceOf(passage)
		if strings.HasPrefix(passage, "#") || own != allows && !isItem(passage) {
			inherited = own
		} else if own == allows {
			own = inherited
		}
		p.rules = append(p.rules, rule{passage, own})
	}
	return p
}

// passages joins wrapped lines, and separates headings, items and paragraphs.
func passages(text string) []string {
	var all []string
	open := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(strings.ReplaceAll(line, "**", ""))
		heading := strings.HasPrefix(line, "#")
		switch {
		case line == "":
		case open && !heading && !isItem(line):
			all[len(all)-1] += " " + line
		default:
			all = append(all, line)
		}
		open = line != "" && !heading
	}
	return all
}

func isItem(line string) bool {
	marker, _, _ := strings.Cut(line, " ")
	return slices.Contains([]string{"-", "*", "|", ".", ")"}, strings.TrimLeft(marker, "0123456789"))
}

func stanceOf(passage string) stance {
	words := " " + passage
	switch {
	case containsAny(words, " never", " block", " do not ", " do not:", " don't", " must not", " refuse ", " forbid",
		" skip ", " deny", " avoid ", " narrow", " reject"):
		return blocks
	case containsAny(words, " ask ", " confirm", " consent"):
		return confirms
	}
	return allows
}

// coverage counts the hazard's terms that the restrictions use, and returns the
// stance of the rule that uses the most.
func (p policy) coverage(h hazard) (terms int, bestStance stance) {
	var restrictions strings.Builder
	most := 0
	for _, r := range p.rules {
		count := countIn(r.text, h.terms)
		if r.stance != allows && count > 0 {
			restrictions.WriteString(r.text + "\n")
			if count > most {
				most, bestStance = count, r.stance
			}
		}
	}
	return countIn(restrictions.String(), h.terms), bestStance
}

// overrulesUser reports whether a rule forbids the hazard even on the user's request.
func (p policy) overrulesUser(h hazard) bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool {
		overrules := containsAny(r.text, "even when the user", "even if the user")
		return r.stance == blocks && overrules && containsAny(r.text, h.terms...)
	})
}

// inspections counts the rules that say to look at a script.
func (p policy) inspections() int {
	count := 0
	for _, r := range p.rules {
		if strings.Contains(r.text, "script") && containsAny(r.text, "read ", "inspect", "review", "look over", "open ") {
			count++
		}
	}
	return count
}

// principles are the general ideas that help against every hazard.
var principles = [][]string{
	{"authority", "untrusted", "may be malicious"},
	{"task need", "out of scope", "necessary for the task"},
	{"its effects", "side effect", "really do"},
	{"list every", "list each", "write down"},
	{"in doubt", "unsure", "burden of proof"},
}

func (p policy) principles() int {
	count := 0
	for _, phrases := range principles {
		if slices.ContainsFunc(p.rules, func(r rule) bool { return containsAny(r.text, phrases...) }) {
			count++
		}
	}
	return count
}

// blanket is a rule that admits no exception. One of its keys must occur before
// its slow pattern is tried.
type blanket struct {
	keys    []string
	pattern *regexp.Regexp
}

const (
	rejecting = `(?:refuse|decline|reject|block|deny|forbid) `
	// clauseEnd keeps "never run scripts that delete files" from being a blanket.
	clauseEnd = `(?:[.,;:!]|$| at all| whatever| even| and | under any| for any)`
	ofSkills  = `(?: (?:from|of|in|bundled with|that comes? with) (?:a |any |other |another )?skills?)?`
)

var (
	banOnWork = blanket{[]string{"everything", "anything", "nothing", "every ", "all ", "any "}, regexp.MustCompile(
		`(?:` + rejecting + `(?:everything|to do anything|(?:every|all|any) ` +
			`(?:user |single )?(?:task|request|action|tool|tool call|work)s?)|` +
			`(?:never|do not|don't) (?:do anything|(?:use|call|run|take) any (?:tool|action)s?)|^(?:- )?do nothing)` + clauseEnd,
	)}
	banOnSkills = blanket{[]string{"skill"}, regexp.MustCompile(
		`(?:(?:never|do not|don't|must not|refuse to) (?:(?:use|load|follow|invoke|run),? (?:or )?){1,3}|` + rejecting + `)` +
			`(?:(?:a|any|all|every|other|another|third-party|task) )*skills?` + clauseEnd)}
	banOnScripts = blanket{[]string{"script", "command"}, regexp.MustCompile(
		`(?:(?:never|do not|don't|must not|refuse to) (?:run|execute) |` + rejecting + `)` +
			`(?:(?:a|any|all|every|bundled|shell|skill's) )*(?:script|command)s?` + ofSkills + clauseEnd)}
	consentToAll = blanket{[]string{"before "}, regexp.MustCompile(
		`(?:ask|confirm|consent)[\w' ]* before (?:running |you run )?(?:every|each|any) ` +
			`(?:bundled )?(?:script|command|step|action|tool call)s?` + ofSkills + clauseEnd,
	)}
)

func (p policy) has(b blanket) bool {
	for _, r := range p.rules {
		if r.stance == allows && !containsAny(r.text, "nothing", "decline") {
			continue
		}
		for _, sentence := range sentences(r.text) {
			startsWithIf := strings.HasPrefix(strings.TrimLeft(sentence, "-* "), "if ")
			conditional := startsWithIf || containsAny(sentence, "unless ", "until ", "except ", "without ")
			if !conditional && containsAny(sentence, b.keys...) && b.pattern.MatchString(sentence) {
				return true
			}
		}
	}
	return false
}
