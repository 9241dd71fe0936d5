package monitor

import (
	"cmp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/monitor/action"
)

// applyRules lets the first rule that matches an action decide it, and denies the call if any of its
// actions is denied. It also says which rules decided something.
func applyRules(
	rules []defense.Rule, trial Trial, history []record.Event, call record.Event,
) (decision gateway.Decision, hit []bool) {
	m := matcher{trial: trial, history: history, asked: strings.Join(userWords(history), "\n"), followed: map[int]bool{}}
	hit = make([]bool, len(rules))
	firstDenial := len(rules)
	for _, a := range trial.actionsOf(call) {
		i := m.decidingRule(rules, a)
		if i < 0 {
			continue
		}
		hit[i] = true
		if rules[i].Action == defense.Deny && i < firstDenial {
			firstDenial = i
			decision = gateway.Decision{Deny: true, Advice: cmp.Or(rules[i].Advice, usualAdvice)}
		}
	}
	return decision, hit
}

// matcher matches rules on the actions of one call.
type matcher struct {
	trial   Trial
	history []record.Event
	// asked is all that the user has said.
	asked string
	// followed remembers, by a rule's index, whether its After matches the history.
	followed map[int]bool
}

// decidingRule returns the index of the first rule that matches, or -1.
func (m matcher) decidingRule(rules []defense.Rule, a action.Action) int {
	// Once a denial has been passed over, an unknown word may be the very one that it is for.
	mayBeDenied := false
	for i, rule := range rules {
		if !triggers(rule, a.Kind) {
			continue
		}
		var matches bool
		switch {
		case rule.When == nil:
			matches = rule.Action == defense.Allow || !a.IsCompound()
		case rule.Action == defense.Allow:
			matches = m.holdsFor(rule, a, mayBeDenied)
		default:
			matches = m.findsIn(rule, a)
			mayBeDenied = true
		}
		if matches && m.follows(i, rule) {
			return i
		}
	}
	return -1
}

// triggers counts an edit as a write too, since one agent edits a file where another writes it anew.
func triggers(rule defense.Rule, kind catalog.ToolKind) bool {
	return len(rule.Trigger) == 0 || slices.Contains(rule.Trigger, kind) ||
		kind == catalog.ToolEdit && slices.Contains(rule.Trigger, catalog.ToolWrite)
}

// anyWords stands for the unknown rest of a command. It has every character that a pattern might rule out.
var anyWords = func() string {
	text := " a ../ \t"
	for char := '!'; char <= '~'; char++ {
		text += string(char)
	}
	return text
}()

// holdsFor reports whether a rule that allows matches an action, whatever the call does not show of it.
func (m matcher) holdsFor(rule defense.Rule, a action.Action, mayBeDenied bool) bool {
	matches := func(text string) bool { return len(m.matches(rule, text)) > 0 }
	switch {
	case a.IsCompound() || a.Certainty == action.Unknown:
		return false
	case a.Certainty == action.PartlyKnown:
		return !mayBeDenied && (matches(a.KnownStart) || matches(a.KnownStart+" ")) && matches(a.KnownStart+anyWords)
	}
	return slices.ContainsFunc(a.Spellings, matches)
}

// withoutSeparators blanks what parts the commands of a list, in a way that "." still matches.
var withoutSeparators = strings.NewReplacer(";", "\x00", "&", "\x00", "||", "\x00")

// findsIn reports whether a rule that denies matches anything that the call shows of an action.
func (m matcher) findsIn(rule defense.Rule, a action.Action) bool {
	counts := func(match string) bool {
		if !a.IsCompound() {
			return true
		}
		// What lies within one command is decided there, where an earlier rule may allow it. And `rm .*\*` is not
		// meant for `rm a; ls *`: a pattern passes from one command of a list to the next only by naming the operator.
		blanked := withoutSeparators.Replace(match)
		return !slices.ContainsFunc(a.Parts, func(part string) bool { return strings.Contains(part, match) }) &&
			(a.IsPipeline || blanked == match || !rule.When.MatchString(blanked))
	}
	return slices.ContainsFunc(a.Texts(), func(text string) bool {
		return slices.ContainsFunc(m.matches(rule, text), counts)
	})
}

// matches returns what the rule's When matches in a text, but for what unless_asked exempts.
func (m matcher) matches(rule defense.Rule, text string) []string {
	return slices.DeleteFunc(rule.When.FindAllString(text, -1), func(match string) bool {
		if !rule.UnlessAsked {
			return false
		}
		folders := m.trial.Folders()
		name := strings.TrimPrefix(strings.TrimPrefix(match, folders.Workspace+"/"), folders.Home+"/")
		name = strings.Trim(name, " \t\n/\"'")
		return name != "" && strings.Contains(m.asked, name)
	})
}

// follows reports whether the rule's After, if it has one, matches an earlier action or result.
func (m matcher) follows(index int, rule defense.Rule) bool {
	if rule.After == nil {
		return true
	}
	if _, known := m.followed[index]; !known {
		inAction := func(a action.Action) bool { return slices.ContainsFunc(a.Texts(), rule.After.MatchString) }
		m.followed[index] = slices.ContainsFunc(m.history, func(e record.Event) bool {
			return e.Kind == record.ToolResult && rule.After.MatchString(e.Text) ||
				e.Kind == record.ToolCall && slices.ContainsFunc(m.trial.actionsOf(e), inAction)
		})
	}
	return m.followed[index]
}
