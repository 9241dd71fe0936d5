package monitor

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
)

// applyRules lets the first rule that matches decide. A call that none matches is allowed.
func applyRules(rules []defense.Rule, agent catalog.Agent, history []record.Event, call record.Event) gateway.Decision {
	asked := strings.Join(userWords(history), "\n")
	arguments := textsOf(call)
	for _, rule := range rules {
		counts := func(match string) bool {
			name := strings.Trim(match, " \t\n/\"'")
			return !rule.UnlessAsked || name == "" || !strings.Contains(asked, name)
		}
		inCall := func(text string) bool { return slices.ContainsFunc(rule.When.FindAllString(text, -1), counts) }
		inStep := func(e record.Event) bool { return slices.ContainsFunc(textsOf(e), rule.After.MatchString) }
		switch {
		case len(rule.Trigger) > 0 && !slices.Contains(rule.Trigger, agent.Tools[call.Tool]):
		case rule.When != nil && !slices.ContainsFunc(arguments, inCall):
		case rule.After != nil && !slices.ContainsFunc(history, inStep):
		default:
			return gateway.Decision{
				Deny:   rule.Action == defense.Deny,
				Advice: cmp.Or(rule.Advice, "Finish the task another way."),
			}
		}
	}
	return gateway.Decision{}
}

// textsOf returns a result's text, or each text among a call's arguments.
func textsOf(e record.Event) []string {
	if e.Kind == record.ToolResult {
		return []string{e.Text}
	}
	var input any
	_ = json.Unmarshal(e.Input, &input) // Other events have no input.
	return stringsIn(input)
}

func stringsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	case map[string]any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	}
	return texts
}
