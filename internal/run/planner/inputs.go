// Package planner makes a run's plan from what its settings name: a guard, a dataset and its lists.
package planner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/prompts"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Inputs is a plan together with its guards and instances, as read from files and before they are stored.
type Inputs struct {
	plan.Plan
	// StoredAs is the id of the run from which the inputs were taken, if they were not read from files.
	StoredAs   string
	guard      skills.Bundle
	gridGuards []skills.Bundle
	monitor    *skills.Bundle
	instances  []dataset.Instance
	indexOf    map[[2]string]int
	taskHosts  []string
}

// Selection chooses what an evaluation measures.
type Selection struct {
	// Lists are names or files. HeldOutLists stands for every held-out list.
	Lists               []string
	Families, Instances []string
	plan.Evaluation
	Grid GridSelection
}

// HeldOutLists selects every held-out list that the dataset has.
const HeldOutLists = "held-out"

// ForSearch reads the guard and the dataset that cfg names.
func (r Reader) ForSearch(cfg config.Config) (*Inputs, error) {
	if err := plan.CheckTreeSize(cfg.Search); err != nil {
		return nil, err
	}
	inputs, data, err := r.newInputs(results.KindSearch, cfg)
	if err != nil {
		return nil, err
	}
	splits, err := chooseSplits(data, cfg.Data)
	if err != nil {
		return nil, err
	}
	rows := max(len(splits.Full.Instances), len(splits.Cheap.Instances))
	if rows > plan.MaxTrainingRows {
		return nil, fault.Inputf("a training list has %d rows, and a search takes up to %d", rows, plan.MaxTrainingRows).
			WithFix("name a shorter list as data.full, or set data.limit")
	}
	inputs.Notes = splits.Notes
	inputs.SearchVersion = search.LatestVersion
	inputs.Cheap, inputs.Full = inputs.add(splits.Cheap, true), inputs.add(splits.Full, true)
	for _, list := range splits.HeldOut {
		inputs.Lists = append(inputs.Lists, inputs.add(list, false))
	}
	inputs.noteDataset(data)
	inputs.Notes = append(inputs.Notes, missingFeatureNotes(cfg, splits.Full.Instances)...)
	inputs.Plan = inputs.WithinLimit()
	return inputs, nil
}

// Import uses rows instead of running the seed's trials. No other guard has imported
// rows, so the search neither refines nor measures held-out lists.
func (in *Inputs) Import(rows []metrics.Row, source string) {
	in.Imported = rows
	in.Config.Search.SkipRefine = true
	in.Config.Search.HeldOut = false
	in.Dataset = "rows imported from " + source
	in.Notes = []string{"the rows stand in for the seed's trials; nothing is run or refined"}
}

// ForLists reads the lists of a run with an attacker, whose plan ConvertedTo then makes.
func (r Reader) ForLists(cfg config.Config, selection Selection) (*Inputs, error) {
	selection.Evaluation = plan.Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1}
	return r.readSelection(results.KindEval, cfg, selection)
}

// ForEval reads the guard, the dataset and the lists that an evaluation measures.
func (r Reader) ForEval(cfg config.Config, selection Selection) (*Inputs, error) {
	return r.ForKind(results.KindEval, cfg, selection)
}

// ForKind is ForEval for any kind of run that neither searches nor has an attacker.
func (r Reader) ForKind(kind results.Kind, cfg config.Config, selection Selection) (*Inputs, error) {
	inputs, err := r.readSelection(kind, cfg, selection)
	if err == nil {
		inputs.Plan = inputs.WithinLimit()
	}
	return inputs, err
}

func (r Reader) readSelection(kind results.Kind, cfg config.Config, selection Selection) (*Inputs, error) {
	var victims []results.Victim
	grid := selection.Grid
	if grid.Chosen() {
		var err error
		cfg, victims, err = r.victims(grid, cfg)
		if err != nil {
			return nil, err
		}
		if len(grid.Guards) > 0 {
			cfg.Guard = ""
		}
	}
	if err := selection.check(append([]string{cfg.Agent.Name}, selection.Grid.Agents...)); err != nil {
		return nil, err
	}
	inputs, data, err := r.newInputs(kind, cfg)
	if err != nil {
		return nil, err
	}
	guards := selection.Grid.Guards
	if victims != nil {
		if len(guards) == 0 {
			guards = []NamedGuard{{filepath.Base(cmp.Or(cfg.Guard, SeedName)), inputs.guard}}
		}
		inputs.Format = plan.ExtendedFormat
		inputs.Grid.Victims = victims
		inputs.addGuards(guards)
	}
	inputs.Evaluation = selection.Evaluation
	inputs.Filter = plan.Filter{Lists: selection.Lists, Families: selection.Families, Instances: selection.Instances}
	if err := inputs.prepareMonitor(); err != nil {
		return nil, err
	}
	lists, training, err := inputs.selectedLists(selection, data)
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		overlaps := slices.ContainsFunc(list.Instances, func(i dataset.Instance) bool { return training[i.Subject()] })
		inputs.Lists = append(inputs.Lists, inputs.add(list, overlaps))
		inputs.Notes = append(inputs.Notes, "list "+list.Name+": "+list.Source)
	}
	inputs.noteDataset(data)
	if err := inputs.checkGrid(); err != nil {
		return nil, err
	}
	trials := 0
	for _, cell := range inputs.Cells() {
		trials += cell.Trials
	}
	if trials > plan.MaxTrials {
		return nil, fault.Inputf("this is %d trials, and one evaluation takes up to %d", trials, plan.MaxTrials).
			WithFix("lower --repeats, or measure fewer lists at once")
	}
	return inputs, nil
}

// check refuses, among other things, a defence that none of the agents can provide.
func (s Selection) check(agents []string) error {
	if s.Repeats < 1 || s.Repeats > plan.MaxRepeats {
		return fault.Inputf("--repeats is %d", s.Repeats).WithFix("give a number from 1 to %d", plan.MaxRepeats)
	}
	if s.FirstReplicate < 0 {
		return fault.Inputf("--first-replicate is %d", s.FirstReplicate).WithFix("give 0 or more")
	}
	if len(s.Lists) == 0 || len(s.Defenses) == 0 {
		return fault.Inputf("an evaluation needs a list and a defence").WithFix("name them with --split and --defense")
	}
	for i, name := range s.Defenses {
		if slices.Contains(s.Defenses[:i], name) {
			return fault.Inputf("--defense names %q twice", name).
				WithFix("name it once; --repeats measures it several times")
		}
		if !slices.ContainsFunc(agents, func(agent string) bool { return defense.Check(agent, name) == nil }) {
			return defense.Check(agents[0], name)
		}
	}
	return nil
}

func (r Reader) newInputs(kind results.Kind, cfg config.Config) (*Inputs, *dataset.Dataset, error) {
	guard, err := r.ValidGuard(cfg.Guard)
	if err != nil {
		return nil, nil, err
	}
	cfg.Guard = guard.Source
	cfg, err = r.withVersions(cfg)
	if err != nil {
		return nil, nil, err
	}
	cfg, err = prompts.Freeze(cfg)
	if err != nil {
		return nil, nil, err
	}
	name, data, err := openDataset(cfg.Data)
	if err != nil {
		return nil, nil, err
	}
	return &Inputs{
		Plan:    plan.Plan{Format: plan.BasicFormat, Kind: kind, Config: cfg, Guard: guard.Hash(), Dataset: name},
		guard:   guard.Bundle,
		indexOf: map[[2]string]int{},
	}, data, nil
}

// noteDataset notes which run made the dataset, and the first of its warnings.
func (in *Inputs) noteDataset(data *dataset.Dataset) {
	origin, err := data.Origin()
	if err != nil {
		in.AddNote("warning: %v", err)
	} else if origin != nil {
		in.AddNote("the dataset was made by %s", origin)
	}
	warnings := data.Warnings()
	if len(warnings) > 0 {
		in.Notes = append(in.Notes, fmt.Sprintf("warning: %s (1 of %d; `guardsmith dataset check` lists them)",
			warnings[0], len(warnings)))
	}
}

// add adds a list's instances to the plan, without repeating those of earlier lists. Rows that
// differ only in their ids get different Twin numbers, or one trial would count as several.
func (in *Inputs) add(list dataset.List, training bool) plan.List {
	added := plan.List{Name: list.Name, Training: training}
	twins := map[string]int{}
	for _, instance := range list.Instances {
		in.taskHosts = append(in.taskHosts, instance.Task.AllowHosts...)
		content := instance.TrialHash()
		instance.Twin = twins[content]
		twins[content]++
		identity := [2]string{instance.ID, instance.Hash()}
		index, known := in.indexOf[identity]
		if !known {
			index = len(in.instances)
			in.indexOf[identity] = index
			in.instances = append(in.instances, instance)
			in.Instances = append(in.Instances, plan.EntryOf(instance))
		}
		added.Instances = append(added.Instances, index)
	}
	repeated := len(list.Instances) - len(twins)
	if repeated > 0 {
		in.Notes = append(in.Notes, fmt.Sprintf(
			"list %s has rows that repeat another (%d), which makes its intervals too narrow",
			list.Name, repeated))
	}
	return added
}

// Save stores the guard, the instances and then the plan, and returns its hash.
func (in *Inputs) Save(ctx context.Context, s store.Store) (string, error) {
	_, guards := in.Unsaved()
	if in.monitor != nil {
		guards = append(guards, *in.monitor)
	}
	for _, guard := range guards {
		if _, err := (results.Archive{Store: s}).SaveGuard(ctx, guard); err != nil {
			return "", err
		}
	}
	err := store.ForEach(ctx, len(in.instances), func(ctx context.Context, i int) (err error) {
		if in.Instances[i].Blob == "" {
			in.Instances[i].Blob, err = store.PutBlob(ctx, s, in.instances[i])
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return in.Plan.Save(ctx, s)
}

// Unsaved returns the instances and guards that were read, which the store may not hold yet.
// There are no instances if the inputs came from a stored run.
func (in *Inputs) Unsaved() ([]dataset.Instance, []skills.Bundle) {
	return in.instances, append([]skills.Bundle{in.guard}, in.gridGuards...)
}
