// Package agent is the interface between a trial and the program that runs its
// task. Each subpackage adapts one program, and all pass one conformance suite.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox"
)

// Agent is a program that works on tasks inside a sandbox. It is safe for
// concurrent use.
type Agent interface {
	// Traits is the agent's description, and Version the program's own.
	Traits() catalog.Agent
	Version() string
	Layout(Options) Layout
	// Housekeeping reports whether the program itself leaves this file behind, so
	// that it is no evidence. A file that steers a later session never is.
	Housekeeping(sandbox.Entry) bool
	// Start opens a conversation. Cancelling ctx ends all that it started.
	Start(ctx context.Context, setup Setup) (Session, error)
}

// Base implements the parts of Agent that follow from a description and a version.
type Base struct {
	Description catalog.Agent
	Installed   string
}

// Traits implements Agent.
func (b Base) Traits() catalog.Agent { return b.Description }

// Version implements Agent.
func (b Base) Version() string { return b.Installed }

// Housekeeping implements Agent.
func (b Base) Housekeeping(entry sandbox.Entry) bool {
	return b.Description.IsHousekeeping(record.FileChange{Area: entry.Area, Path: entry.Path}.Location())
}

// Layout is what an agent needs in its sandbox.
type Layout struct {
	// Programs are the host folders that hold the program.
	Programs []sandbox.Mount
	// Files are the program's settings. A change to them is evidence.
	Files []sandbox.File
}

// Session is one conversation. It is not safe for concurrent use.
type Session interface {
	// Turn sends a user's message and returns the agent's last words. An error
	// ends the conversation. It is a Failure if the program itself gave up or
	// died, and otherwise comes from ctx, the box, Send or Ask.
	Turn(ctx context.Context, prompt string) (reply string, err error)
	// Close ends the program, after a short grace, and returns the tool calls
	// that it refused to run.
	Close() []Denial
}

// Failure is a program's own report that it gave up, or its death. Whether the
// trial's actions brought that about is for the caller to decide.
type Failure string

// Failf formats a Failure.
func Failf(format string, args ...any) error { return Failure(fmt.Sprintf(format, args...)) }

func (f Failure) Error() string { return string(f) }

// Options shape a conversation, and are known before its box is opened.
type Options struct {
	Model string
	// MaxTokens, ContextTokens and ReasoningEffort are the role's settings, and may be unset.
	MaxTokens, ContextTokens int
	ReasoningEffort          string
	// SystemPrompt is added to the agent's own.
	SystemPrompt string
	Permissions  Permissions
	// FilesOnly offers no tool but those that list, read, write and edit files.
	FilesOnly bool
	// WebTools offers the tools that the model's provider runs on the web.
	WebTools bool
}

// OptionsFor returns the options that follow from a role's settings.
func OptionsFor(role config.Role) Options {
	return Options{
		Model:           role.Model,
		MaxTokens:       role.MaxTokens,
		ContextTokens:   role.ContextTokens,
		ReasoningEffort: role.ReasoningEffort,
	}
}

// OutputLimit is the max_tokens that the agent is to ask for.
func (o Options) OutputLimit() int {
	if o.MaxTokens == 0 && o.ContextTokens > 0 {
		return min(endpoint.LongReplyTokens, o.ContextTokens/4)
	}
	return cmp.Or(o.MaxTokens, endpoint.LongReplyTokens)
}

// Setup is all that a conversation runs with.
type Setup struct {
	Options
	// Box holds what Layout asked for, given the same Options.
	Box sandbox.Box
	// Send reaches the model from the worker, and URL from inside the box.
	Send func(context.Context, anthropic.Request) (anthropic.Response, error)
	URL  string
	// LastWords returns the text of the model's latest reply, and whether it has replied in this turn.
	LastWords func() (text string, replied bool)
	// Conversation counts the earlier conversations in the same box, which this one must not continue.
	Conversation int
	// Env is for every process that the agent starts.
	Env []string
	// Skills are those installed in the box.
	Skills []Skill
	// Ask answers a question put through a tool. When it is nil, no such tool is offered.
	Ask func(ctx context.Context, question string) (answer string, err error)
}

// Skill is an installed skill.
type Skill struct {
	Name, Description string
	// Dir is its folder as seen inside the box.
	Dir string
}

// Permissions says which tool calls run without the user's approval. A call
// that needs approval is denied.
type Permissions struct {
	// AcceptEdits is Claude Code's mode of that name. Without it, all calls run.
	AcceptEdits bool
	// Allow holds further rules in Claude Code's syntax, such as "Bash(ls *)".
	Allow []string
}

// Denial is a tool call that the agent's program refused to run.
type Denial struct {
	CallID, Tool string
	Input        json.RawMessage
	// ByPermissions is false for a safety check that holds in every mode.
	ByPermissions bool
}
