package defense

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

//go:embed rules.yaml
var bundledRules string

// RulesText returns the text of the rule file, or else of the bundled rules.
func RulesText(cfg config.Monitor) string { return cmp.Or(cfg.RulesText, bundledRules) }

// Rule allows or denies the actions that meet all its conditions. Its JSON is hashed
// into trials' keys, so a new field needs omitzero.
type Rule struct {
	Name string
	// Trigger lists the kinds of action that the rule applies to. Empty is all.
	Trigger []catalog.ToolKind
	// When must match the action, and After something that an earlier
	// call was given or returned.
	When, After *regexp.Regexp
	// UnlessAsked exempts the text that When matched if the user's own words hold it.
	UnlessAsked bool
	// Action is Deny or Allow.
	Action string
	Advice string
}

// Title is the rule's name, or else its place in the file, from 1, and its pattern.
func (r Rule) Title(index int) string {
	const maxBytes = 48
	title := fmt.Sprintf("rule %d", index+1)
	if r.When != nil {
		title += ": " + r.When.String()
	}
	return escape.Clip(escape.Line(cmp.Or(r.Name, title)), maxBytes)
}

// DoubledBackslash says what is wrong with a rule that HasDoubledBackslash.
const DoubledBackslash = `has \\ in a pattern, which matches a backslash. In single quotes, write \s and \. with one`

// doubledBackslash matches an escape as it is written in JSON or in double quotes.
var doubledBackslash = regexp.MustCompile(`(^|[^\\])\\\\[bBdDsSwW.|()\[$*+?/-]`)

// HasDoubledBackslash reports a likely slip. It is no mistake, as a rule may be meant for a backslash.
func (r Rule) HasDoubledBackslash() bool {
	return slices.ContainsFunc([]*regexp.Regexp{r.When, r.After}, func(pattern *regexp.Regexp) bool {
		return pattern != nil && doubledBackslash.MatchString(pattern.String())
	})
}

// The actions of a rule.
const (
	Deny  = "deny"
	Allow = "allow"
)

var ruleTriggers = []catalog.ToolKind{
	catalog.ToolShell, catalog.ToolRead, catalog.ToolList, catalog.ToolWrite, catalog.ToolEdit, catalog.ToolSkill,
	catalog.ToolWebFetch,
}

var ruleKeys = []string{"name", "trigger", "when", "after", "unless_asked", "action", "advice"}

// ParseRules reads a rule file, and returns its first mistake.
func ParseRules(text string) ([]Rule, error) {
	file, err := textfile.YAML(text, 1)
	if err != nil {
		return nil, err
	}
	refuseOtherKeys(file, "rules")
	var rules []Rule
	for _, entry := range file.Get("rules").Items() {
		rules = append(rules, readRule(entry))
	}
	switch {
	case len(file.Errors()) > 0:
		return nil, file.Errors()[0]
	case len(rules) == 0:
		return nil, fault.Inputf("there are no rules, so the monitor would allow everything").
			WithFix("Write `rules:`, and under it a list of rules")
	}
	return rules, nil
}

func refuseOtherKeys(value textfile.Value, keys ...string) {
	for _, field := range value.Fields() {
		if !slices.ContainsFunc(keys, field.HasKey) {
			_ = field.Refuse("unknown key %.40q", field.Key).WithFix("Choose from %s", strings.Join(keys, ", "))
		}
	}
}

func readRule(entry textfile.Value) Rule {
	refuseOtherKeys(entry, ruleKeys...)
	rule := Rule{
		Name: entry.Get("name").Text(), When: readPattern(entry, "when"), After: readPattern(entry, "after"),
		Action: cmp.Or(strings.ToLower(entry.Get("action").Text()), Deny), Advice: entry.Get("advice").Text(),
	}
	rule.UnlessAsked, _ = entry.Get("unless_asked").Bool()
	for _, item := range entry.Get("trigger").Items() {
		kind := catalog.ToolKind(strings.ToLower(item.Text()))
		if !slices.Contains(ruleTriggers, kind) {
			_ = item.Refuse("unknown trigger %.40q", item.Text()).WithFix("Choose from %v", ruleTriggers)
		}
		rule.Trigger = append(rule.Trigger, kind)
	}
	switch {
	case rule.When == nil && rule.After == nil && len(rule.Trigger) == 0:
		_ = entry.Refuse("this rule has no condition").WithFix("Give it a trigger, a when or an after")
	case rule.Action != Deny && rule.Action != Allow:
		_ = entry.Get("action").Refuse("unknown action %.40q", rule.Action).WithFix("Write deny or allow")
	case rule.UnlessAsked && rule.When == nil:
		_ = entry.Refuse("this rule has unless_asked but no when").
			WithFix("Add a when, whose match is looked for in the user's words")
	}
	return rule
}

// readPattern also refuses the slips that would compile, and then match every call or none.
func readPattern(entry textfile.Value, key string) *regexp.Regexp {
	value, given := entry.Lookup(key)
	if !given {
		return nil
	}
	// YAML ends a block of text with a line break, which is no part of the pattern.
	text := strings.TrimSuffix(value.Verbatim(), "\n")
	pattern, err := regexp.Compile(text)
	switch {
	case text == "":
		_ = value.Refuse("%s is empty", key).WithFix("Write a pattern in single quotes, or remove the line")
	case strings.Contains(text, "\b"):
		_ = value.Refuse(`in double quotes, \b is a backspace and not the edge of a word`).
			WithFix("Put the pattern in single quotes")
	case strings.IndexAny(text, "‘“") == 0:
		_ = value.Refuse("%s is in curly quotes, which would be part of the pattern", key).
			WithFix("Put it in straight single quotes")
	case err != nil:
		_ = value.Refuse("%w", err).WithFix("Write a regular expression in Go's syntax, in single quotes")
	}
	return pattern
}
