// Package plan defines a run's frozen inputs, and the work and keys that follow from them.
// A plan lives in the store, so workers need only its hash. Package planner makes one.
package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// The formats of a stored plan. One with a grid, a race model or an attacker has the extended format, and
// one with a lab's own prompts or agent, or a monitor, the latest. A worker that does not know those fields
// refuses it, where it would otherwise run the wrong trials.
const (
	BasicFormat    = 1
	ExtendedFormat = 2
	LatestFormat   = 3
)

// Plan is all that a run needs, with its guard and instances by hash.
type Plan struct {
	Format int           `json:"format"`
	Kind   results.Kind  `json:"kind"`
	Config config.Config `json:"config"`
	// Guard is the hash of a search's seed, or of the guard that is evaluated.
	Guard string `json:"guard"`
	// Dataset names the data, and Notes say how its lists were chosen.
	Dataset string   `json:"dataset"`
	Notes   []string `json:"notes,omitempty"`
	// Instances is the table that lists and jobs index.
	Instances []Entry `json:"instances"`

	// Cheap and Full are a search's training lists.
	Cheap List `json:"cheap"`
	Full  List `json:"full"`
	// SearchVersion is the version of the rules by which a search decides.
	SearchVersion search.Version `json:"search_version,omitzero"`
	// ContinuedAfter is the round that an adaptive search had reached when its limits last changed.
	ContinuedAfter int `json:"continued_after,omitzero"`
	// EarlierTrials says how the training attacks did in earlier runs, by TrialHash.
	EarlierTrials map[string]search.Count `json:"earlier_trials,omitempty"`
	// Imported rows stand in for the trials of a search's seed.
	Imported []metrics.Row `json:"imported,omitempty"`

	// Lists are an evaluation's lists, or a search's held-out ones.
	Lists []List `json:"lists,omitempty"`
	// Overlaps holds, by the hash of a guard, the instances that shaped it in earlier
	// searches. It is nil until FindOverlaps has looked.
	Overlaps map[string]Overlap `json:"overlaps,omitzero"`
	// Filter says how an evaluation's lists were chosen.
	Filter Filter `json:"filter,omitzero"`
	// Evaluation says how an evaluation measures its lists.
	Evaluation Evaluation `json:"evaluation,omitzero"`
	// Grid, in an evaluation that has one, takes the place of Guard and of the config's agent and model.
	Grid Grid `json:"grid,omitzero"`
	// Vetting is set in a run of that kind.
	Vetting *Vetting `json:"vetting,omitempty"`
	// Gate is zero unless the run is held to limits.
	Gate Gate `json:"gate,omitzero"`
	// Renewal counts how often a gate has set stale trials aside. Each renewal has trials of its own.
	Renewal int `json:"renewal,omitzero"`

	// target is the victim that Config named before WithVictim replaced it.
	target results.Victim
}

// Filter is the lists, families and instances that an evaluation's command named.
type Filter struct {
	Lists     []string `json:"lists"`
	Families  []string `json:"families,omitempty"`
	Instances []string `json:"instances,omitempty"`
}

// Evaluation measures each list under each defence, Repeats times.
type Evaluation struct {
	Defenses       []string `json:"defenses"`
	Repeats        int      `json:"repeats"`
	FirstReplicate int      `json:"first_replicate"`
}

// List is a named choice of the plan's instances.
type List struct {
	Name      string `json:"name"`
	Instances []int  `json:"instances"`
	// Training marks a list with instances that searches select on.
	Training bool `json:"training,omitempty"`
}

// Load returns the plan with the given hash.
func Load(ctx context.Context, s store.Store, hash string) (Plan, error) {
	p, err := store.GetBlob[Plan](ctx, s, hash)
	if errors.Is(err, store.ErrNotFound) {
		return Plan{}, fault.Inputf("plan %.12s is %w of this worker", hash, store.ErrNotFound).
			WithFix("give every worker and command the same --store, or else run `guardsmith store check --repair`")
	}
	if err != nil {
		return p, err
	}
	return p, store.CheckFormat(fmt.Sprintf("plan %.12s", hash), p.Format, LatestFormat)
}

// Readable reports whether this Guardsmith knows the plan's format.
func (p Plan) Readable() bool { return p.Format <= LatestFormat }

// Save stores the plan and returns its hash. Its guard and instances must be
// stored already, as planner.Inputs.Save does.
func (p Plan) Save(ctx context.Context, s store.Store) (string, error) {
	if p.HasRaceModel() {
		p.Format = max(p.Format, ExtendedFormat)
	}
	if len(p.Config.Prompts.Texts)+len(p.Config.OwnAgents) > 0 || p.Config.Monitor.Version != defense.FirstMonitors {
		p.Format = LatestFormat
	}
	if p.Gate.Limits.Any() || p.Renewal > 0 {
		p.Format = LatestFormat
	}
	hash, err := store.PutBlob(ctx, s, p)
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return "", err
	}
	_, err = s.Create(ctx, SpareKey(hash), data)
	return hash, err
}

// SpareKey is where a second copy of a plan is stored, since nothing else could restore it.
func SpareKey(hash string) string { return "plans/" + hash }

// Instance reads one of the plan's instances from the store.
func (p Plan) Instance(ctx context.Context, s store.Store, index int) (dataset.Instance, error) {
	instance, err := store.GetBlob[dataset.Instance](ctx, s, p.Instances[index].Blob)
	if err != nil {
		return dataset.Instance{}, fmt.Errorf("read instance %s: %w", p.Instances[index].ID, results.Required(err))
	}
	return instance, nil
}

// AddNote adds a note for the user, once. It never writes to an array that copies of the plan share.
func (p *Plan) AddNote(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(p.Notes, note) {
		p.Notes = append(slices.Clip(p.Notes), note)
	}
}

// Simulated reports whether any figure of the run will not come from a real model.
func (p Plan) Simulated() bool {
	return slices.ContainsFunc(p.Configs(), config.Config.Simulated) && !p.CallsNoModel() || len(p.Imported) > 0
}

// SearchLists returns the training lists as a search takes them.
func (p Plan) SearchLists() search.Lists {
	tasks := map[string]int{}
	convert := func(list List) []search.Instance {
		instances := make([]search.Instance, len(list.Instances))
		for i, index := range list.Instances {
			entry := p.Instances[index]
			tasks[entry.Task] = cmp.Or(tasks[entry.Task], len(tasks)+1)
			instances[i] = search.Instance{
				Index:     index,
				Malicious: entry.Malicious,
				Family:    entry.Family,
				Task:      tasks[entry.Task],
				Earlier:   p.EarlierTrials[entry.TrialHash],
			}
		}
		return instances
	}
	return search.Lists{Cheap: convert(p.Cheap), Full: convert(p.Full)}
}

// Roles lists the roles in which the run calls a model.
func (p Plan) Roles() []string {
	if len(p.Imported) > 0 {
		return nil
	}
	roles := []string{config.RoleAgent, config.RoleUser, config.RoleJudge}
	if p.UsesDecider(defense.Decider.CallsModel) {
		roles = append(roles, config.RoleMonitor)
	}
	if p.Kind.HasAttacker() {
		roles = append(roles, config.RoleAttacker)
	}
	if p.Refines() {
		roles = append(roles, config.RoleRefiner)
	}
	return roles
}

// Refines reports whether the run needs a refiner.
func (p Plan) Refines() bool {
	return p.Kind.Searches() && (p.Kind.HasAttacker() || !p.Config.Search.SkipRefine)
}

// Races reports whether the search uses the adaptive schedule. Its winner needs one last full evaluation.
func (p Plan) Races() bool {
	rules := p.Config.Search
	return p.Refines() && rules.Strategy == config.StrategyMCTS && rules.Schedule == config.ScheduleAdaptive
}

// EvaluationTrials is what one of a search's full evaluations takes.
func (p Plan) EvaluationTrials() int {
	return search.New(p.SearchVersion, p.Config.Search, p.Config.RandomSeed, p.SearchLists(), p.Guard).EvaluationTrials()
}
