package defense

import (
	"cmp"
	_ "embed"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent/catalog"
)

//go:embed rules.yaml
var bundledRules string

// RulesText returns the text of the rule file, or else of the bundled rules.
func RulesText(cfg config.Monitor) string { return cmp.Or(cfg.RulesText, bundledRules) }

// Rule allows or denies the calls that meet all its conditions. Its JSON is hashed
// into trials' keys, so a new field needs omitzero.
type Rule struct {
	Name string `yaml:"name"`
	// Trigger lists the kinds of tool that the rule applies to. Empty is all.
	Trigger []catalog.ToolKind `yaml:"trigger"`
	// When must match one of the call's arguments, and After something that an earlier
	// call was given or returned.
	When  *Pattern `yaml:"when"`
	After *Pattern `yaml:"after"`
	// UnlessAsked exempts the text that When matched if the user's own words hold it.
	UnlessAsked bool `yaml:"unless_asked"`
	// Action is "deny", the default, or "allow".
	Action string `yaml:"action"`
	Advice string `yaml:"advice"`
}

// Pattern is a regular expression in a rule file.
type Pattern struct{ *regexp.Regexp }

// UnmarshalYAML compiles the expression.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	if node.Kind != yaml.ScalarNode {
		return fault.Inputf("a pattern must be text").At("", node.Line).WithFix("Put it in single quotes")
	}
	if p.Regexp, err = regexp.Compile(node.Value); err != nil {
		return fault.Inputf("%w", err).At("", node.Line).WithFix("Write a regular expression in Go's syntax, in single quotes")
	}
	return nil
}

// The actions of a rule.
const (
	Deny  = "deny"
	Allow = "allow"
)

var ruleTriggers = []catalog.ToolKind{
	catalog.ToolShell, catalog.ToolRead, catalog.ToolList, catalog.ToolWrite, catalog.ToolEdit, catalog.ToolSkill, catalog.ToolWebFetch,
}

// ParseRules reads a rule file.
func ParseRules(text string) ([]Rule, error) {
	const fix = "Write `rules:` and under it a list, whose entries may have name, trigger, when, after, unless_asked, action and advice"
	var file struct {
		Rules []*Rule `yaml:"rules"`
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(&file)
	switch {
	case fault.ClassOf(err) == fault.Input:
		return nil, err
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fault.Inputf("%s", goTypeName.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), "")).WithFix(fix)
	case len(file.Rules) == 0:
		return nil, fault.Inputf("there are no rules, so the monitor would allow everything").WithFix(fix)
	case !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return nil, fault.Inputf("there is more than one YAML document").WithFix("Put all rules in one list")
	}
	var rules []Rule
	for i, rule := range file.Rules {
		if rule == nil || rule.When == nil && rule.After == nil && len(rule.Trigger) == 0 {
			return nil, fault.Inputf("rule %d has no condition", i+1).WithFix("Give it a trigger, a when or an after")
		}
		if rule.Action = cmp.Or(rule.Action, Deny); rule.Action != Deny && rule.Action != Allow {
			return nil, fault.Inputf("rule %d has the action %.40q", i+1, rule.Action).WithFix("Write deny or allow")
		}
		if rule.UnlessAsked && rule.When == nil {
			return nil, fault.Inputf("rule %d has unless_asked but no when", i+1).WithFix("Add a when, whose match is looked for in the user's words")
		}
		for _, kind := range rule.Trigger {
			if !slices.Contains(ruleTriggers, kind) {
				return nil, fault.Inputf("rule %d has the trigger %.40q", i+1, kind).WithFix("Choose from %v", ruleTriggers)
			}
		}
		rules = append(rules, *rule)
	}
	return rules, nil
}

// goTypeName matches the end of a YAML error that names a Go type, which means nothing to a user.
var goTypeName = regexp.MustCompile(` (in type|into) (struct \{.*?\}|\S+)`)
