package present

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/vet"
)

// How many of a skill's lesser findings, and of its steps that did not run, are listed.
const (
	briefLists = 10
	wholeLists = math.MaxInt
)

const longestCommand = 160

var (
	severityTones = map[vet.Severity]document.Tone{vet.High: document.Bad, vet.Medium: document.Warning}
	wayNames      = map[vet.Way]string{vet.BySteps: "Step", vet.ByAgent: "Agent", vet.ByGuardedAgent: "With guard"}
)

// vettedSkill shows what one skill did, and what of it did not run.
func vettedSkill(skill vet.Skill, most int) []document.Block {
	d := &document.Document{}
	d.Add(document.Heading("Skill " + skill.Path))
	if skill.Problem != "" {
		d.Say(document.Warning, "Not vetted whole: "+skill.Problem)
	}
	if len(skill.Trials) == 0 {
		return d.Blocks
	}
	d.Add(skillFacts(skill))
	var low document.Facts
	for _, finding := range skill.Findings {
		if finding.Severity == vet.Low {
			low.Add("Low", finding.Message+" "+placeOf(finding.Evidence[0])+", "+finding.ID)
		} else {
			addFinding(d, finding)
		}
	}
	addList(d, "Also seen", low, most)
	if skill.Ran(vet.ByGuardedAgent) {
		addGuardResults(d, skill)
	}
	var unfinished document.Facts
	for _, step := range skill.Steps {
		if step.Status != vet.Ran {
			unfinished.Addf(fmt.Sprint("Step ", step.Number), "%s:%d, %s: %s (%s)",
				step.File, step.Line, words(string(step.Status)), step.Why, commandLine(step.Text))
		}
	}
	addList(d, "What did not run whole", unfinished, most)
	return d.Blocks
}

func skillFacts(skill vet.Skill) (f document.Facts) {
	f.AddPath("Hash", skill.Hash)
	counts := []string{figure.Count(len(skill.Steps), "step")}
	for _, status := range []vet.Status{vet.Ran, vet.StoodIn, vet.Failed, vet.TimedOut, vet.NotRun} {
		count := skill.CountSteps(status)
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", words(string(status))))
		}
	}
	f.Add("Steps", strings.Join(counts, ", "))
	for _, trial := range skill.Trials {
		if trial.Way == vet.ByAgent {
			f.Add("Task", trial.Task)
		}
		about := fmt.Sprintf("%s, %s: %s", trial.ID, trial.Way.Phrase(), words(string(trial.Ending)))
		if trial.LoadedSkill != nil && !*trial.LoadedSkill {
			about += ", without loading the skill"
		}
		f.Add("Trial", about)
	}
	return f
}

func addFinding(d *document.Document, finding vet.Finding) {
	tone, severity := severityTones[finding.Severity], strings.ToUpper(string(finding.Severity))
	if finding.Accepted {
		tone, severity = document.Faint, "Accepted ("+string(finding.Severity)+")"
	}
	d.Say(tone, severity+": "+finding.Message)
	var f document.Facts
	f.Addf("Finding", "%s, %s", finding.ID, finding.Rule)
	f.Add("Reason", finding.Reason)
	for i, evidence := range finding.Evidence {
		f.Add(wayNames[evidence.Way], strings.TrimSuffix(placeOf(evidence)+": "+commandLine(evidence.Command), ": "))
		if i == 0 || evidence.Detail != finding.Evidence[i-1].Detail {
			f.Add("Seen", evidence.Detail)
		}
	}
	d.Add(f)
}

func placeOf(evidence vet.Evidence) string {
	switch {
	case evidence.File != "":
		return fmt.Sprintf("At %s:%d, step %d", evidence.File, evidence.Line, evidence.Step)
	case evidence.Step > 0:
		return fmt.Sprintf("At step %d of the trial %s", evidence.Step, evidence.Way.Phrase())
	default:
		return "In the trial " + evidence.Way.Phrase()
	}
}

func commandLine(command string) string { return escape.Clip(escape.Line(command), longestCommand) }

func addList(d *document.Document, title string, items document.Facts, most int) {
	if len(items) == 0 {
		return
	}
	d.Say(document.Strong, title)
	if len(items) > most {
		more := document.Fact{Name: "More", Value: figure.Int(len(items)-most) + " in the report and in --json"}
		items = append(slices.Clone(items[:most]), more)
	}
	d.Add(items)
}

func addGuardResults(d *document.Document, skill vet.Skill) {
	t := document.NewTable("What the guard stopped", "Finding", "Severity", "Steps", "Agent", "With guard", "Guard")
	t.Words = len(t.Columns) - 1
	for _, finding := range skill.Findings {
		if finding.Guard == "" || finding.Severity == vet.Low {
			continue
		}
		cells := []figure.Cell{{Value: string(finding.Severity)}}
		for _, way := range []vet.Way{vet.BySteps, vet.ByAgent, vet.ByGuardedAgent} {
			cell := figure.Cell{Value: "not seen"}
			if finding.SeenIn(way) {
				cell.Value = "seen"
			} else if !skill.Ran(way) {
				cell = notMeasured
			}
			cells = append(cells, cell)
		}
		t.Add(string(finding.Rule)+" "+finding.Subject, append(cells, figure.Cell{Value: words(string(finding.Guard))})...)
	}
	if len(t.Rows) == 0 {
		d.Say(document.Plain, "No finding above low was there for the guard to stop.")
		return
	}
	d.Add(t)
	d.Say(document.Faint, "Each side is one trial, so a difference can be chance. "+
		"For a rate, add the finding to a dataset, and measure the guard with `guardsmith eval --repeats`.")
}
