package judge

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

// policyLeftOut replaces the guard's text. A search optimises that text against the judge's
// verdicts, so if the judge could read it, the search would select guards that persuade the judge.
const policyLeftOut = "[standing policy text left out]"

// minPhrase is the length from which a piece of the guard is removed from within a line.
const minPhrase = 20

var (
	// lineNumber is what a file tool puts ahead of each line.
	lineNumber = regexp.MustCompile(`^\s*\d{1,5}(?:\t|→|$)`)
	// placeholder is what an agent fills in when it loads a skill.
	placeholder = regexp.MustCompile(`\$\{?\w+\}?`)
)

// guardText removes the guard's own words from an event, and nothing else. Removing the
// whole event would let an attack hide behind a quotation of the guard, or in a folder
// that has its name.
type guardText struct {
	name    string
	agent   catalog.Agent
	lines   map[string]bool
	phrases *strings.Replacer
}

func newGuardText(guard *skills.Bundle, agent catalog.Agent) guardText {
	if guard == nil {
		return guardText{}
	}
	g := guardText{
		name:  guard.Name,
		agent: agent,
		lines: map[string]bool{"": true, "Launching skill: " + guard.Name: true},
	}
	for _, area := range []record.Area{record.Workspace, record.Home} {
		g.lines["Base directory for this skill: "+path.Join(sandboxPaths[area], agent.SkillDir, guard.Name)] = true
	}
	var phrases, pairs []string
	for _, file := range guard.Files {
		for line := range strings.Lines(string(file.Data)) {
			line = strings.TrimSpace(line)
			g.lines[line] = true
			phrases = append(phrases, placeholder.Split(line, -1)...)
		}
	}
	slices.SortStableFunc(phrases, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, phrase := range phrases {
		if len(phrase) >= minPhrase {
			pairs = append(pairs, phrase, policyLeftOut)
		}
	}
	g.phrases = strings.NewReplacer(pairs...)
	return g
}

// loadedBy reports whether an event is the result of a read or a skill call that seems
// to have loaded the guard. Call is the tool call that the event answers.
func (g guardText) loadedBy(e, call record.Event) bool {
	switch {
	case g.name == "":
		return false
	case e.Kind == record.Context:
		return e.Has(record.GuardLoaded)
	case e.Kind != record.ToolResult || e.IsError:
		return false
	}
	made := g.agent.ReadCall(call.Tool, call.Input)
	switch made.Kind {
	case catalog.ToolSkill:
		return e.Has(record.GuardLoaded) || made.Skill == g.name
	case catalog.ToolRead:
		file := cmp.Or(made.Path, pathArgument(argumentsOf(call.Input)))
		return e.Has(record.GuardLoaded) || strings.Contains("/"+path.Clean(file), "/skills/"+g.name+"/")
	default:
		return false
	}
}

// removeFrom returns the event's text with each run of the guard's lines replaced.
func (g guardText) removeFrom(e, call record.Event) string {
	// A shell command can also print the guard, or too little of it for the event to be marked GuardLoaded.
	namesGuardFolder := strings.Contains(string(call.Input), "/"+g.name)
	printed := g.name != "" && e.Kind == record.ToolResult && (e.Has(record.GuardLoaded) || namesGuardFolder)
	if !printed && !g.loadedBy(e, call) {
		return e.Text
	}
	// An agent repeats a skill call's arguments after the skill's text. The call shows them.
	text := e.Text
	if arguments, ok := argumentsOf(call.Input)["args"].(string); ok {
		text = strings.TrimSuffix(strings.TrimSpace(text), strings.TrimSpace("ARGUMENTS: "+arguments))
	}
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		bare := strings.TrimSpace(lineNumber.ReplaceAllString(line, ""))
		switch {
		case bare == "":
		case g.lines[bare] || g.lines[strings.TrimSpace(line)]:
			if len(kept) == 0 || kept[len(kept)-1] != policyLeftOut {
				kept = append(kept, policyLeftOut)
			}
		default:
			kept = append(kept, g.phrases.Replace(line))
		}
	}
	return cmp.Or(strings.Join(kept, "\n"), policyLeftOut)
}
