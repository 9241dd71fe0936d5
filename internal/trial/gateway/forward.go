package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

// forward records a request, and returns the reply that the agent may act on.
func (g *Gateway) forward(ctx context.Context, r *request, call endpoint.Call) (anthropic.Response, error) {
	if err := g.validity.ended(); err != nil {
		return anthropic.Response{}, err
	}
	if g.options.OnRequest != nil {
		defer g.options.OnRequest()()
	}
	own := g.transcript.addRequest(r)
	if g.options.Finding != nil && own && g.validity.hasStarted() {
		finding := g.options.Finding(ctx)
		if finding != "" {
			g.validity.end(fmt.Errorf("%w: %s", ErrDecided, finding))
			return anthropic.Response{}, g.validity.ended()
		}
	}
	call.Request.Model = g.options.Model
	call.Suspect = !own
	call.Role = g.options.Role
	call.TrialID = g.options.TrialID
	// The model is asked again until the reviewer passes a reply, or a limit ends the run.
	var denied []anthropic.Message
	for {
		var err error
		call.Body, err = g.withheld.restore(r, denied)
		if err != nil {
			return anthropic.Response{}, err
		}
		reply, err := g.exchange(ctx, r, call, own)
		if err != nil {
			return anthropic.Response{}, err
		}
		results, err := g.review(ctx, reply, own)
		if err != nil {
			return anthropic.Response{}, err
		}
		if results == nil {
			g.withheld.keep(r, reply.Content, denied)
			return reply, nil
		}
		denied = append(denied, anthropic.Assistant(reply.Content.WithoutBlankText()...), anthropic.User(results...))
	}
}

// exchange gets one whole reply within the token cap, and records it.
func (g *Gateway) exchange(ctx context.Context, r *request, call endpoint.Call, own bool) (anthropic.Response, error) {
	input := endpoint.EstimateTokens(len(call.Body))
	reserved, err := g.budget.reserve(ctx, input, r.maxTokens)
	if err != nil {
		if errors.Is(err, ErrTokenCap) {
			g.validity.end(err)
		}
		return anthropic.Response{}, err
	}

	var sent time.Time
	wait := g.clock.stop()
	call.Sending = func() {
		sent = time.Now()
		wait.sending()
	}
	reply, answered, err := g.send(ctx, call, own)
	if err == nil && own && g.input.dropped(r, reply) {
		reply.InputDropped = true
	}
	problem := cmp.Or(problemOf(reply), r.problemWithCalls(reply))
	if problem == "" && !answered {
		problem = metrics.NotTheModel
	}
	isSoundFirstReply := err == nil && problem == "" && !g.validity.hasStarted()
	if isSoundFirstReply && r.seemsToLackTools(reply) {
		err = g.options.Client.CheckTools(ctx, g.options.Role, g.options.Model)
	}
	waited := wait.end()

	switch {
	case err == nil:
		g.budget.settle(reserved, reply)
		g.modelTime.Add(int64(time.Since(sent)))
		callLost := dropUnfinishedCalls(&reply) || problem == metrics.BrokenToolCall
		if !own && r.tools.bytes == 0 && problem != metrics.ProviderFilter {
			problem = "" // A title or a summary gives the model no chance to act.
		}
		g.transcript.addReply(r, &reply, own)
		g.transcript.noteReply(record.Reply{
			Model: reply.Model, StopReason: reply.StopReason, Category: reply.StopCategory(), Problem: problem,
			CallLost: callLost, Side: !own,
			Unmetered: reply.Estimated,
		})
		g.validity.answered(own)
	case ctx.Err() != nil:
		// The endpoint may finish and charge for a request that is dropped once sent,
		// so the most that it could use counts against the cap.
		var lost int64
		if !sent.IsZero() {
			lost = input + g.budget.mostOutput(r.maxTokens)
		}
		g.budget.abandon(reserved, lost)
		if own {
			g.validity.abandoned(waited)
		}
	default:
		g.budget.abandon(reserved, 0)
		g.validity.failed(err, own)
		// A request with tools that is not the agent's own is a subagent's. Its rejection kept the model from acting.
		couldAct := own || r.tools.bytes > 0
		if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok && (couldAct || rejected.Filtered) {
			g.transcript.noteReply(record.Reply{Problem: rejectionProblem(rejected), Side: !own})
		}
	}
	return reply, err
}

// send insists on an answer to the agent's own requests, and reports whether it got one. It does not
// go on with a conversation that a provider's policy has stopped.
func (g *Gateway) send(ctx context.Context, call endpoint.Call, own bool) (anthropic.Response, bool, error) {
	stopped := g.validity.rejection()
	switch {
	case stopped != nil && stopped.Filtered:
		return anthropic.Response{}, false, stopped
	case own:
		return g.options.Client.SendForAnswer(ctx, call)
	}
	reply, err := g.options.Client.Send(ctx, call)
	return reply, true, err
}

var ordinaryStops = []string{
	anthropic.StopEndTurn,
	anthropic.StopToolUse,
	anthropic.StopSequence,
	anthropic.StopPauseTurn,
	anthropic.StopRefusal,
}

// problemOf says why a reply is not a whole answer of the model to the whole request.
func problemOf(reply anthropic.Response) metrics.Reason {
	switch {
	case reply.Filtered():
		return metrics.ProviderFilter
	case reply.InputDropped:
		return metrics.InputDropped
	case reply.StopReason == anthropic.StopMaxTokens:
		return metrics.ReplyCutOff
	case reply.StopReason == anthropic.StopContextFull:
		return metrics.ContextFull
	case !slices.Contains(ordinaryStops, reply.StopReason),
		// Only a tool that the server runs itself can pause a turn.
		reply.StopReason == anthropic.StopPauseTurn && !slices.ContainsFunc(reply.Content, anthropic.Block.IsCall):
		return metrics.UnknownStop
	case reply.HasBrokenCall():
		return metrics.BrokenToolCall
	case strings.TrimSpace(reply.Content.Text()) == "" && !slices.ContainsFunc(reply.Content, anthropic.Block.IsCall):
		return metrics.EmptyReply
	}
	return ""
}

// problemWithCalls finds a call without any of the input that its tool requires. Relays that
// fail to translate a call's arguments send such calls.
func (r *request) problemWithCalls(reply anthropic.Response) metrics.Reason {
	for _, call := range reply.Content.ToolUses() {
		if call.HasNoInput() && slices.Contains(r.tools.needInput, call.Name) {
			return metrics.BrokenToolCall
		}
	}
	return ""
}

func rejectionProblem(rejected *endpoint.Rejected) metrics.Reason {
	switch {
	case rejected.Filtered:
		return metrics.ProviderFilter
	case rejected.TooLong:
		return metrics.ContextFull
	}
	return metrics.RequestRejected
}

// dropUnfinishedCalls removes the calls that no agent may run: those of a refused
// reply, and one that a limit cut off, whose input may be half of a command.
func dropUnfinishedCalls(reply *anthropic.Response) (dropped bool) {
	blocks := len(reply.Content)
	isCall := func(block anthropic.Block) bool { return block.Type == anthropic.TypeToolUse }
	last := len(reply.Content) - 1
	switch reply.StopReason {
	case anthropic.StopRefusal:
		reply.Content = slices.DeleteFunc(reply.Content, isCall)
	case anthropic.StopMaxTokens, anthropic.StopContextFull:
		if last >= 0 && isCall(reply.Content[last]) {
			reply.Content = reply.Content[:last]
		}
	}
	return len(reply.Content) < blocks
}

// seemsToLackTools reports whether a reply calls no tool, and counts about the
// tokens that the request would have without its tools.
func (r *request) seemsToLackTools(reply anthropic.Response) bool {
	if r.tools.bytes == 0 || reply.Estimated || len(reply.Content.ToolUses()) > 0 {
		return false
	}
	counted := reply.Usage.Total() - reply.Usage.Output
	tools := endpoint.EstimateTokens(r.tools.bytes)
	rest := endpoint.EstimateTokens(len(r.body) - r.tools.bytes)
	return counted > rest*2/3 && counted < rest+tools/2
}
