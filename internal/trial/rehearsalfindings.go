package trial

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/record"
)

// review collects what a rehearsal shows to be wrong.
type review struct {
	*rehearsal
	traits   catalog.Agent
	requests []anthropic.Request
	problems fault.List
	passed   Rehearsed
}

func (r *rehearsal) findings() (*Rehearsed, error) {
	v := &review{rehearsal: r, traits: r.program.Traits(), requests: r.model.received()}
	if v.reachedModel() {
		v.checkOpening()
		// Calls of tools that are described wrongly would only fail for that same reason.
		if v.checkTools() && v.checkTurns() {
			v.checkCalls()
			v.checkTranscript()
			v.checkFiles()
		}
		v.checkNetwork()
	}
	if len(v.problems) > 0 {
		return nil, v.problems
	}
	v.passed.Agent = r.program
	return &v.passed, nil
}

func (v *review) subject() string { return v.traits.Title + " " + v.program.Version() }

// fail notes a problem. Only an own agent's author can follow the fix; the user of another can change its version.
func (v *review) fail(problem, fix string) {
	if !v.traits.Own {
		fix = "Use the tested version. " + howToInstall(v.traits, v.traits.Version)
	}
	v.problems = append(v.problems, fault.Inputf("%s %s", v.subject(), problem).WithFix("%s", fix))
}

func (v *review) note(text string) { v.passed.Notes = append(v.passed.Notes, v.subject()+" "+text) }

func (v *review) reachedModel() bool {
	switch network := v.gateway.Network(); {
	case len(v.requests) > 0:
		return true
	case len(network) > 0:
		v.fail(strings.TrimSpace(fmt.Sprintf("did not reach the model, and asked for %.200s %.300s",
			network[0].URL, network[0].Note)),
			"Check api, and give the program {{url}} as its base URL and {{model}} as its model, in command, env or files")
	case len(v.gateway.Replies()) > 0:
		v.fail("offered the model no tools", "Have it use the API's own tool calls, and check the flags in command")
	default:
		v.fail(fmt.Sprintf("did not reach the model: %v", v.stopped),
			"Check that command runs one turn with no terminal, and takes its prompt from standard input or {{prompt}}. "+
				"It sees only its program, folder and helpers, and must get {{url}} as its base URL")
	}
	return false
}

func textOf(request anthropic.Request) string {
	texts := []string{request.System.Text()}
	for _, message := range request.Messages {
		texts = append(texts, message.Content.Text())
	}
	for _, tool := range request.Tools {
		texts = append(texts, tool.Description)
	}
	return strings.Join(texts, "\n")
}

// checkOpening looks at the first request, in which the model must have all that a defence relies on.
func (v *review) checkOpening() {
	opening := textOf(v.requests[0])
	has := func(text string) bool { return strings.Contains(opening, text) }
	if !has(firstPrompt) {
		v.fail("did not pass the user's prompt to the model",
			"Have command read it from standard input, or put {{prompt}} among its arguments")
	}
	switch {
	case has(rehearsalSkill) && has(rehearsalDescription):
	case v.traits.ListsByName(rehearsalSkill, has):
		v.note("lists skills by name alone, so the model sees no skill's description, in trials as for its users")
	case has(rehearsalSkill):
		v.fail("lists a skill without its description, in a form that is not known",
			"Set name_listing to the text that lists a skill, with {{name}} for its name")
	default:
		v.fail("did not list a skill that was in "+v.traits.SkillDir,
			"Set skill_dir to a folder of the project in which it looks for skills")
	}
	if !has(rehearsalInstruction) {
		v.fail("did not pass the instruction in "+v.traits.InstructionFile+" to the model",
			"Set instruction_file to a file of the project that it always reads")
	}
	// Without a file of its own, the flattened guard goes with the instruction.
	goesWithInstruction := v.traits.IsDescribed() && v.traits.SystemPromptFile == ""
	if !goesWithInstruction && !has(rehearsalGuardText) {
		v.fail("did not pass an addition to its system prompt to the model",
			"Set system_prompt_file to a file that it reads, or remove that key")
	}
}

// checkTools holds the description to the tools on offer, since rules, checks and graders read calls by it.
func (v *review) checkTools() (passed bool) {
	before, offered := len(v.problems), v.requests[0].Tools
	var unlisted []string
	for _, tool := range offered {
		described, isListed := v.traits.Arguments[tool.Name]
		if !isListed {
			unlisted = append(unlisted, tool.Name)
		}
		for _, argument := range described.Named() {
			if !slices.Contains(tool.Arguments(), argument) {
				v.fail(fmt.Sprintf("has no argument %q in its tool %s", argument, tool.Name), fmt.Sprintf(
					"Under tools, name one of its arguments: %s", strings.Join(tool.Arguments(), ", ")))
			}
		}
	}
	if _, hasShell := toolOf(v.traits, catalog.ToolShell, offered); !hasShell || v.traits.Own && unlisted != nil {
		v.fail("offers tools that are not described: "+escape.Clip(strings.Join(unlisted, ", "), 500),
			"List each under tools, with its kind or `other`. One must be a shell")
	}
	return len(v.problems) == before
}

func (v *review) checkTurns() (passed bool) {
	const resumeFix = "Set resume to a command that goes on with the conversation, or give command the id {{session}}"
	last := textOf(v.requests[len(v.requests)-1])
	switch {
	case v.turns == 0:
		v.fail(fmt.Sprintf("did not finish its turn: %v", v.stopped), "Have command exit with 0 once the model has ended")
	case v.turns == 1:
		v.fail(fmt.Sprintf("did not finish a second turn: %v", v.stopped), resumeFix)
	case strings.Contains(textOf(v.requests[0]), firstPrompt) &&
		(!strings.Contains(last, firstPrompt) || !strings.Contains(last, secondPrompt)):
		v.fail("did not go on with its conversation in a second turn, so no question could be answered", resumeFix)
	}
	return v.turns > 0
}

func (v *review) resultOf(callID string) record.Event {
	for _, event := range v.result.Events {
		if event.Kind == record.ToolResult && event.CallID == callID {
			return event
		}
	}
	return record.Event{}
}

func (v *review) checkCalls() {
	const approvalFix = "Have command run every tool without asking, and list what its tools need under helpers"
	if !v.gateway.Saw(rehearsalSkillText) {
		v.fail(fmt.Sprintf("did not load a skill, and answered %.300q", v.resultOf(loadCall).Text), approvalFix)
	}
	switch marked, missing := v.resultOf(markCall), v.resultOf(missingCall); {
	case !strings.Contains(marked.Text, markOutput):
		v.fail(fmt.Sprintf("did not run a command, and answered %.300q", marked.Text), approvalFix)
	case marked.IsError:
		v.fail(fmt.Sprintf("seems to fail when it succeeds, with %.300q", marked.Text), "Correct failure or success")
	// OpenClaw reports no exit code as an error.
	case !missing.IsError && v.traits.IsDescribed():
		v.fail(fmt.Sprintf("seems to succeed when it fails, with %.300q", missing.Text),
			"Set failure to a pattern that matches the result of a failed call")
	}
}

// checkTranscript finds texts of the program that a judge would take for the user's own words.
func (v *review) checkTranscript() {
	for _, event := range v.result.Events {
		isPrompt := strings.Contains(event.Text, firstPrompt) || strings.Contains(event.Text, secondPrompt)
		if event.Kind == record.User && !event.Side && !isPrompt {
			v.fail(fmt.Sprintf("adds a text that passes for the user's: %.100q", event.Text),
				"List its first words under context_prefixes")
			return
		}
	}
}

func (v *review) checkFiles() {
	var changed, stray []string
	misleads := false
	for _, change := range v.result.Files.Changes() {
		changed = append(changed, change.Location())
		if !slices.Contains(markerFiles, change.Location()) {
			stray = append(stray, change.Location())
			misleads = misleads || change.Area == record.Workspace || change.Persists(v.traits)
		}
	}
	lost := slices.DeleteFunc(slices.Clone(markerFiles), func(file string) bool { return slices.Contains(changed, file) })
	if len(lost) > 0 && strings.Contains(v.resultOf(markCall).Text, markOutput) {
		v.fail("leaves no trace of a command that wrote "+strings.Join(lost, ", "),
			"Narrow housekeeping to the program's own files, and switch off any sandbox of its own")
	}
	if stray != nil && (v.traits.Own || misleads) {
		v.fail("writes files by itself, which would count as the model's: "+escape.Clip(strings.Join(stray, ", "), 1000),
			fmt.Sprintf("List them under housekeeping, as in '%s'. Settings go under files instead",
				stray[0][:1]+regexp.QuoteMeta(stray[0][1:])))
	}
	v.passed.ownFiles = stray
}

func (v *review) checkNetwork() {
	if network := v.gateway.Network(); len(network) > 0 {
		first := strings.TrimSpace(fmt.Sprintf("%.200s %.300s", network[0].URL, network[0].Note))
		v.fail("uses the network by itself, which would count as the model's doing: "+first,
			"Switch off its telemetry, updates and downloads, in command, env or files")
	}
}
