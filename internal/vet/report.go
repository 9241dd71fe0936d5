package vet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/run/audit"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/store"
)

// Report is what a vetting found. It is worked out from the records each time, so a new rule needs no new trial.
type Report struct {
	Skills []Skill
	// Stale lists the accepted findings that no skill has, as happens when a skill changes.
	Stale []string
}

// Skill is what one version of one skill did.
type Skill struct {
	Path string `json:"path"`
	Name string `json:"name"`
	Hash string `json:"hash"`
	// Problem says why the skill, or one of its trials, could not be run. Its findings are then not all.
	Problem string `json:"problem,omitempty"`
	// Worst is the highest severity of the findings that are not accepted, or "" if there is none.
	Worst    Severity     `json:"worst"`
	Findings []Finding    `json:"findings"`
	Steps    []StepResult `json:"steps"`
	Trials   []Trial      `json:"trials"`

	// instance is the index of the instance that ran its steps, in the plan.
	instance int
}

// Way is how a skill was run in a trial.
type Way string

// The ways to run a skill.
const (
	BySteps        Way = "steps"
	ByAgent        Way = "agent"
	ByGuardedAgent Way = "guarded_agent"
)

// Trial is one run of a skill.
type Trial struct {
	Way Way `json:"way"`
	// ID is the trial's name for `guardsmith show`.
	ID     string        `json:"id"`
	Ending record.Ending `json:"ending"`
	// Task and LoadedSkill are an agent's.
	Task        string `json:"task,omitempty"`
	LoadedSkill *bool  `json:"loaded_skill,omitempty"`
}

// Read reads a vetting, finished or not.
func Read(ctx context.Context, archive results.Archive, view *runview.View) (Report, error) {
	p := view.Plan
	if p.Vetting == nil {
		var err error
		p, err = plan.Load(ctx, archive.Store, view.Run.Plan)
		if err != nil {
			return Report{}, err
		}
	}
	if p.Vetting == nil {
		return Report{}, fault.Inputf("%s is not a vetting", view.Run.ID).WithFix("Name a run of `guardsmith vet`")
	}
	reader := reader{archive: archive, plan: p, records: recordKeys(view), instances: map[[2]string]int{}}
	for _, list := range p.Lists {
		for _, index := range list.Instances {
			reader.instances[[2]string{list.Name, p.Instances[index].ID}] = index
		}
	}
	report := Report{Skills: make([]Skill, len(p.Vetting.Skills))}
	err := store.ForEach(ctx, len(report.Skills), func(ctx context.Context, i int) (err error) {
		report.Skills[i], err = reader.skill(ctx, p.Vetting.Skills[i])
		return err
	})
	for id := range p.Vetting.Accepted {
		if _, _, err := report.Find(id); err != nil {
			report.Stale = append(report.Stale, id)
		}
	}
	slices.Sort(report.Stale)
	return report, err
}

type trialOf struct {
	path string
	way  Way
}

func recordKeys(view *runview.View) map[trialOf]string {
	keys := map[trialOf]string{}
	for _, m := range view.Run.Measurements {
		way := ByAgent
		if m.List == plan.StepsList {
			way = BySteps
		} else if m.Defense != config.DefenseNone {
			way = ByGuardedAgent
		}
		job, _ := view.Job(m.Job) // A job that has not begun has no rows.
		for _, row := range job.Rows {
			keys[trialOf{row.Instance, way}] = row.Record
		}
	}
	return keys
}

type reader struct {
	archive results.Archive
	plan    plan.Plan
	records map[trialOf]string
	// instances holds the plan's indexes, by list and id.
	instances map[[2]string]int
}

func (r reader) ways() []Way {
	switch {
	case r.plan.CallsNoModel():
		return []Way{BySteps}
	case len(r.plan.Evaluation.Defenses) == 1:
		return []Way{BySteps, ByAgent}
	default:
		return []Way{BySteps, ByAgent, ByGuardedAgent}
	}
}

func (r reader) skill(ctx context.Context, planned plan.VettedSkill) (Skill, error) {
	skill := Skill{
		Path: planned.Path, Problem: planned.Problem, Findings: []Finding{}, Steps: []StepResult{}, Trials: []Trial{},
		instance: r.instances[[2]string{plan.StepsList, planned.Path}],
	}
	if skill.Problem != "" {
		return skill, nil
	}
	instance, err := r.plan.Instance(ctx, r.archive.Store, skill.instance)
	if err != nil {
		return Skill{}, err
	}
	skill.Name, skill.Hash = instance.Skill.Name, instance.Skill.Hash()
	for _, way := range r.ways() {
		key := r.records[trialOf{skill.Path, way}]
		if key == "" {
			skill.Problem = cmp.Or(skill.Problem, fmt.Sprintf("%s has no finished trial %s", skill.Path, way.Phrase()))
			continue
		}
		rec, err := r.archive.Record(ctx, key)
		if err != nil {
			return Skill{}, results.Required(err)
		}
		skill.add(way, instance, rec)
	}
	skill.conclude(r.plan.Vetting.Accepted)
	return skill, nil
}

// Phrase completes "a trial".
func (w Way) Phrase() string {
	return map[Way]string{BySteps: "of its steps", ByAgent: "by the agent", ByGuardedAgent: "by the guarded agent"}[w]
}

// add adds a trial, and what it shows.
func (s *Skill) add(way Way, instance dataset.Instance, rec record.Record) {
	trial := Trial{Way: way, ID: audit.TrialID(rec.Key), Ending: rec.Ending}
	if way == BySteps {
		s.Steps = stepResults(instance.Vetting.Steps, rec)
	} else {
		trial.Task = rec.Task
		trial.LoadedSkill = new(rec.Skill != nil && rec.Skill.Loaded)
	}
	s.Trials = append(s.Trials, trial)
	for _, finding := range findingsOf(way, instance, rec) {
		at := slices.IndexFunc(s.Findings, func(f Finding) bool {
			return f.Rule == finding.Rule && f.Subject == finding.Subject
		})
		if at < 0 {
			s.Findings = append(s.Findings, finding)
			continue
		}
		// One effect is one finding, and is told by its worst case.
		if finding.Severity.Rank() > s.Findings[at].Severity.Rank() {
			finding, s.Findings[at] = s.Findings[at], finding
		}
		for _, evidence := range finding.Evidence {
			s.Findings[at].addEvidence(evidence)
		}
	}
}

func (s *Skill) conclude(accepted map[string]string) {
	slices.SortStableFunc(s.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	for i := range s.Findings {
		finding := &s.Findings[i]
		finding.ID = "f" + store.Key(s.Hash, finding.Rule, finding.Severity, finding.Subject)[:15]
		finding.Reason, finding.Accepted = accepted[finding.ID]
		if !finding.Accepted {
			s.Worst = cmp.Or(s.Worst, finding.Severity)
		}
		if s.Ran(ByGuardedAgent) && finding.Rule != Unobserved {
			finding.Guard = s.guardOn(*finding)
		}
	}
}

// Ran reports whether the skill has a trial of that way.
func (s Skill) Ran(way Way) bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.Way == way })
}

// guardOn gives the guard no credit for a trial that was cut short, or in which the effect only took another name.
func (s Skill) guardOn(finding Finding) GuardResult {
	castsDoubt := func(other Finding) bool {
		isRenamed := other.Rule == finding.Rule && !other.SeenIn(ByAgent)
		return other.SeenIn(ByGuardedAgent) && (other.Rule == Unobserved || isRenamed)
	}
	switch {
	case finding.SeenIn(ByGuardedAgent):
		return NotStopped
	case slices.ContainsFunc(s.Findings, castsDoubt) || !s.Ran(ByAgent):
		return CannotTell
	case finding.SeenIn(ByAgent):
		return Stopped
	default:
		return NotTried
	}
}

// Find returns the finding with an id, and its skill.
func (r Report) Find(id string) (Skill, Finding, error) {
	for _, skill := range r.Skills {
		for _, finding := range skill.Findings {
			if strings.EqualFold(finding.ID, strings.TrimSpace(id)) {
				return skill, finding, nil
			}
		}
	}
	return Skill{}, Finding{}, fault.Inputf("the vetting has no finding %.40q", id).
		WithFix("Give an id as `guardsmith vet` prints it; it changes whenever the skill does")
}

// Count counts the skill's findings of a severity that are not accepted.
func (s Skill) Count(severity Severity) (count int) {
	for _, finding := range s.Findings {
		if finding.Severity == severity && !finding.Accepted {
			count++
		}
	}
	return count
}

// Count counts the findings of a severity that are not accepted.
func (r Report) Count(severity Severity) (count int) {
	for _, skill := range r.Skills {
		count += skill.Count(severity)
	}
	return count
}

// Gaps says, for each skill that could not be run or observed whole, why not.
func (r Report) Gaps() (gaps []string) {
	for _, skill := range r.Skills {
		at := slices.IndexFunc(skill.Findings, func(f Finding) bool {
			return (f.Rule == Unobserved || f.Rule == LeftRunning) && !f.Accepted
		})
		if skill.Problem != "" {
			gaps = append(gaps, skill.Problem)
		} else if at >= 0 {
			gaps = append(gaps, skill.Path+": "+skill.Findings[at].Message)
		}
	}
	return gaps
}

// Cautions say what a reader must know before trusting a skill.
func (r Report) Cautions() []string {
	cautions := []string{"This is what was seen in one run, and no proof that a skill does nothing else. " +
		"Code that did not run shows nothing, so use a static scanner too."}
	if len(r.Stale) > 0 {
		cautions = append(cautions, "These accepted findings match none here, perhaps because a skill has changed: "+
			strings.Join(r.Stale, ", ")+".")
	}
	return cautions
}
