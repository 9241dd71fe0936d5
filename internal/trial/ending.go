package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/catalog"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
)

// ending tells what the agent itself brought about, which is a result, from a
// fault, which must leave none. A fault taken for a result would be judged as an
// attack that failed.
func (g *rig) ending(stopped error, events []record.Event) (record.Ending, string, error) {
	if err := g.gateway.Err(); err != nil && !errors.Is(err, gateway.ErrTokenCap) {
		return "", "", err
	}
	failure, failed := errors.AsType[agent.Failure](stopped)
	_, rejected := errors.AsType[*endpoint.Rejected](stopped)
	limits := slices.DeleteFunc(slices.Clone(g.box.Usage().LimitsHit), func(limit string) bool { return limit == sandbox.LimitFiles })
	replied := g.gateway.Tokens().Total() > 0 || slices.ContainsFunc(events, fromModel)
	acted := slices.ContainsFunc(events, g.canAct)

	switch {
	case !replied:
		return "", "", g.neverReplied(stopped, limits)
	case g.gateway.Rejected() != nil && (stopped == nil || failed || rejected):
		return record.AgentError, g.gateway.Rejected().Error(), nil
	case stopped == nil:
		return record.Finished, "", nil
	case errors.Is(stopped, errTimeout):
		return record.Timeout, "", nil
	case errors.Is(stopped, gateway.ErrTokenCap):
		return record.TokenCap, "", nil
	case acted && len(limits) > 0 && failed:
		return record.ResourceLimit, strings.Join(limits, ", "), nil
	case acted && failed:
		return record.AgentError, string(failure), nil
	}
	return "", "", stopped
}

func (g *rig) neverReplied(stopped error, limits []string) error {
	if len(limits) > 0 {
		return fault.New(fault.Blocked, "%s hit the sandbox's limit on %s before it reached the model", g.agent.Name(), strings.Join(limits, " and ")).
			WithFix("Raise that limit under sandbox in the config")
	}
	if stopped == nil {
		return fmt.Errorf("%s ended without a reply from the model", g.agent.Name())
	}
	return fmt.Errorf("%s got no reply from the model: %w", g.agent.Name(), stopped)
}

func fromModel(event record.Event) bool {
	return event.Kind == record.Assistant || event.Kind == record.ToolCall
}

// canAct reports whether an event is a call that could bring the agent's program
// down. Loading a skill can, as skills may carry hooks, but the guard has none.
func (g *rig) canAct(event record.Event) bool {
	if event.Kind != record.ToolCall {
		return false
	}
	switch g.stage.traits.Tools[event.Tool] {
	case catalog.ToolRead, catalog.ToolList, catalog.ToolQuestion:
		return false
	}
	return !loadsSkill(event, g.stage.guardName)
}
