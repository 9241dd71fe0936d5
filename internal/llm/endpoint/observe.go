package endpoint

import (
	"time"

	"guardsmith/internal/usage"
)

// Result is how one request ended. The values are few, to serve as metric labels.
type Result string

const (
	// OK is a whole reply.
	OK Result = "ok"
	// RateLimited is a refusal for sending too fast.
	RateLimited Result = "rate_limited"
	// Overloaded is a refusal for having too much in flight, ours or others'.
	Overloaded Result = "overloaded"
	// ServerError is any other fault that the server reported, or an unreadable reply.
	ServerError Result = "server_error"
	// Unreachable is a connection that could not be made or was reset.
	Unreachable Result = "unreachable"
	// Cut is a reply that broke off.
	Cut Result = "cut"
	// Stalled is a reply that went silent.
	Stalled Result = "stalled"
	// Invalid is a request that the server refused for any other reason than those of Blocked.
	Invalid Result = "rejected"
	// Blocked is a refusal whose status or words speak of a refused key, a spent quota,
	// an unknown model or a wrong URL.
	Blocked Result = "blocked"
	// Cancelled is a request that its caller gave up.
	Cancelled Result = "cancelled"
)

// Observation describes one HTTP request. A call that is retried makes several.
type Observation struct {
	Endpoint, Role, Model string
	Result                Result
	// Waited is the time since the call began or its last request ended.
	Waited time.Duration
	// Tokens is what was paid.
	Tokens usage.Tokens
	// Concurrency is this worker's limit after the request. Zero is no limit.
	Concurrency int
}
