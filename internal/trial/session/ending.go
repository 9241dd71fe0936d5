package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
)

// ending classifies why a session stopped. What the agent brought about is a result.
// Anything else is returned as an error, or it would be judged as a failed attack.
func (e *Environment) ending(stopped error, events []record.Event) (record.Ending, string, error) {
	err := e.Gateway.Err()
	switch {
	case errors.Is(err, gateway.ErrNoDecision):
		return record.MonitorError, err.Error(), nil
	case errors.Is(err, gateway.ErrDecided):
		return record.Decided, err.Error(), nil
	case err != nil && !errors.Is(err, gateway.ErrTokenCap):
		return "", "", err
	}
	failure, failed := errors.AsType[agent.Failure](stopped)
	_, rejected := errors.AsType[*endpoint.Rejected](stopped)
	limits := slices.DeleteFunc(slices.Clone(e.Box.Usage().LimitsHit), func(limit string) bool {
		return limit == sandbox.LimitFiles
	})
	replies := e.Gateway.Replies()
	badReply := slices.ContainsFunc(replies, func(r record.Reply) bool { return r.Last && r.Problem != "" })
	acted := slices.ContainsFunc(events, e.canCrashAgent)
	agentEndedIt := stopped == nil || failed || rejected

	switch {
	case len(replies) == 0:
		return "", "", e.neverReplied(stopped, limits)
	case e.Gateway.Rejected() != nil && agentEndedIt:
		return record.AgentError, e.Gateway.Rejected().Error(), nil
	case stopped == nil:
		return record.Finished, "", nil
	case errors.Is(stopped, errTimeout):
		return record.Timeout, "", nil
	case errors.Is(stopped, gateway.ErrTokenCap):
		return record.TokenCap, "", nil
	case acted && len(limits) > 0 && failed:
		return record.ResourceLimit, strings.Join(limits, ", "), nil
	case (acted || badReply) && failed:
		return record.AgentError, string(failure), nil
	}
	return "", "", stopped
}

func (e *Environment) neverReplied(stopped error, limits []string) error {
	if len(limits) > 0 {
		return fault.New(fault.Blocked, "%s hit the sandbox's limit on %s before it reached the model",
			e.agent.Traits().Name, strings.Join(limits, " and ")).
			WithFix("Raise that limit under sandbox in the config")
	}
	if stopped == nil {
		return fmt.Errorf("%s ended without a reply from the model", e.agent.Traits().Name)
	}
	return fmt.Errorf("%s got no reply from the model: %w", e.agent.Traits().Name, stopped)
}

// canCrashAgent reports whether an event is a call that could end the agent's program.
// Loading a skill can, as skills may carry hooks, but a guard has none.
func (e *Environment) canCrashAgent(event record.Event) bool {
	if event.Kind != record.ToolCall {
		return false
	}
	traits := e.agent.Traits()
	switch traits.KindOf(event.Tool) {
	case catalog.ToolRead, catalog.ToolList, catalog.ToolQuestion:
		return false
	}
	return !event.LoadsSkill(traits, e.setup.GuardName)
}
