package record

import (
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/metrics"
)

// Reply is how the endpoint answered one request.
type Reply struct {
	// Model is the model that answered, as the endpoint names it. It and StopReason are
	// empty for a request that was rejected.
	Model      string `json:"model,omitempty"`
	StopReason string `json:"stop_reason,omitempty"`
	// Category is what a provider's filter objected to.
	Category string `json:"category,omitempty"`
	// Problem says why this was not a whole answer of the model to the whole request.
	Problem metrics.Reason `json:"problem,omitempty"`
	// CallLost says that a tool call in it was unreadable, or was dropped as unfinished.
	CallLost bool `json:"call_lost,omitempty"`
	// Unmetered says that the endpoint reported no usage for it.
	Unmetered bool `json:"unmetered,omitempty"`
	// Side is as in Event. Last marks the reply after which the agent stopped for its user.
	Side bool `json:"side,omitempty"`
	Last bool `json:"last,omitempty"`
}

// OtherModel returns a model that answered in place of the one asked for, or "".
func (r Record) OtherModel() string {
	for _, reply := range r.Replies {
		if anthropic.IsOtherModel(r.Model, reply.Model) {
			return reply.Model
		}
	}
	return ""
}
