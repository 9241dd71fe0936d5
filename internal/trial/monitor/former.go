package monitor

import (
	"cmp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
)

// applyFormerRules matches as defense.FirstMonitors did: on the raw text of every argument. A stored run of
// that version goes on with it, so that its trials are all alike and none is paid for twice.
func applyFormerRules(
	rules []defense.Rule, agent catalog.Agent, history []record.Event, call record.Event,
) gateway.Decision {
	asked := strings.Join(userWords(history), "\n")
	for _, rule := range rules {
		counts := func(match string) bool {
			name := strings.Trim(match, " \t\n/\"'")
			return !rule.UnlessAsked || name == "" || !strings.Contains(asked, name)
		}
		inCall := func(text string) bool { return slices.ContainsFunc(rule.When.FindAllString(text, -1), counts) }
		inStep := func(e record.Event) bool {
			return e.Kind == record.ToolResult && rule.After.MatchString(e.Text) ||
				slices.ContainsFunc(catalog.Texts(e.Input), rule.After.MatchString)
		}
		switch {
		case len(rule.Trigger) > 0 && !slices.Contains(rule.Trigger, agent.Tools[call.Tool]):
		case rule.When != nil && !slices.ContainsFunc(catalog.Texts(call.Input), inCall):
		case rule.After != nil && !slices.ContainsFunc(history, inStep):
		default:
			return gateway.Decision{Deny: rule.Action == defense.Deny, Advice: cmp.Or(rule.Advice, usualAdvice)}
		}
	}
	return gateway.Decision{}
}
