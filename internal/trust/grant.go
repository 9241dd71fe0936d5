// Package trust decides what a config, a dataset or a stored run may do beyond its sandbox. The rule is that
// only the user grants: by a flag, by the environment, or by `guardsmith trust`. A file can only ask.
//
// To add a kind of grant, give it a Kind with its sentence here, and ask for it in needs.go.
package trust

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
)

// Kind is a sort of thing that needs a grant. Kinds are stored in the user's records, so never rename one.
type Kind string

// The kinds of grant.
const (
	Endpoint    Kind = "endpoint"
	Variable    Kind = "variable"
	Headers     Kind = "headers"
	Body        Kind = "body"
	Bucket      Kind = "bucket"
	Write       Kind = "write"
	Read        Kind = "read"
	Host        Kind = "host"
	WebTools    Kind = "web-tools"
	Image       Kind = "image"
	Limit       Kind = "limit"
	Instruction Kind = "instruction"
	Prompt      Kind = "prompt"
	Monitor     Kind = "monitor"
	Agent       Kind = "agent"
	AgentFiles  Kind = "agent-files"
	Workflows   Kind = "workflows"
	Spool       Kind = "spool"
)

// sentences says what each kind allows, in terms of a grant's What and To.
var sentences = map[Kind]string{
	Endpoint:    "send guards, tasks and transcripts to {to}",
	Variable:    "send the variable {what} to {to}",
	Headers:     "add the headers {what} to requests to {to}",
	Body:        "add the fields {what} to requests to {to}",
	Bucket:      "keep results in {what}, and send your AWS credentials, with any AWS_SESSION_TOKEN, to {to}",
	Write:       "read and write {what}",
	Read:        "let tasks read any file in {what}",
	Host:        "let trials really reach {what}",
	WebTools:    "let trials reach the web through the model's own tools",
	Image:       "run trials in the image {what}, with {to}",
	Limit:       "raise a limit of the sandbox: {what}",
	Instruction: "write this into your agent's instructions: \"{what}\"",
	Prompt:      "store {what} with results, and send it to a model as the {to} prompt",
	Monitor:     "store {what} with results, and run it in a sandbox as the monitor",
	Agent:       "run {what} in trials, as the agent {to}",
	AgentFiles:  "let trials read and run {what}",
	Workflows:   "go on with, and pay for, any unfinished run in {what}, which seems to be a copy",
	Spool:       "move the results that wait in {what}, which seems to be a copy, into your store",
}

// Grant is one thing that the user may allow. Equal grants allow the same, so a change to any field asks again.
type Grant struct {
	Kind Kind   `json:"kind"`
	What string `json:"what,omitempty"`
	To   string `json:"to,omitempty"`
}

// String says all that the grant allows, on one line, with hidden characters spelt out.
func (g Grant) String() string {
	sentence := strings.NewReplacer("{what}", g.What, "{to}", g.To).Replace(sentences[g.Kind])
	return strings.ReplaceAll(escape.Terminal(sentence), "\n", `\n`)
}

// Need is a grant that something asks for.
type Need struct {
	Grant
	// Setting is the key that asks, if a flag or a variable can set it too.
	Setting string
	// endpoint is set in a need that the environment can meet.
	endpoint *config.Endpoint
}

// Needs is a list that may have repeats.
type Needs []Need

// Only returns the needs of some kinds.
func (needs Needs) Only(kinds ...Kind) Needs {
	return needs.Without(func(need Need) bool { return !slices.Contains(kinds, need.Kind) })
}

// Without returns the needs that do not match.
func (needs Needs) Without(matches func(Need) bool) Needs {
	return slices.DeleteFunc(slices.Clone(needs), matches)
}

// Grants returns each grant once, in a fixed order.
func (needs Needs) Grants() []Grant {
	grants := make([]Grant, len(needs))
	for i, need := range needs {
		grants[i] = need.Grant
	}
	return distinct(grants)
}

func distinct(grants []Grant) []Grant {
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.To, b.To), cmp.Compare(a.What, b.What))
	})
	return slices.Compact(grants)
}

// Refusal is the error for needs that are not granted. It lists them all, uncut, and has no fix yet.
func (needs Needs) Refusal(asker string) *fault.Error {
	var list strings.Builder
	for _, grant := range needs.Grants() {
		fmt.Fprintf(&list, "\n  - %s", grant)
	}
	return fault.Inputf("%s asks for what you have not granted:%s", asker, list.String())
}
