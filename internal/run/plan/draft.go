package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/defense"
	"guardsmith/skills"
)

// Limits keep a plan's lists within what one payload holds.
const (
	maxTrainingRows = 5000
	maxRepeats      = 1000
	maxTrials       = 1_000_000
	maxNodes        = 5000
)

// CheckTreeSize refuses rules under which the tree could outgrow a payload.
func CheckTreeSize(rules config.Search) error {
	if nodes := rules.K * rules.MaxRounds; nodes > maxNodes {
		return fault.Inputf("%d rounds of %d variants make %d guards, and a search holds up to %d", rules.MaxRounds, rules.K, nodes, maxNodes).
			WithFix("lower search.max_rounds or search.k; a later search can start from this one's best guard")
	}
	return nil
}

// Draft is a plan whose guard and instances are not in the store yet.
type Draft struct {
	Plan
	guard      skills.Bundle
	gridGuards []skills.Bundle
	instances  []dataset.Instance
	indexOf    map[[2]string]int
}

// Selection chooses what an evaluation measures.
type Selection struct {
	// Lists are names or files. HeldOutLists stands for every held-out list.
	Lists               []string
	Families, Instances []string
	Evaluation
	Grid GridSelection
}

// HeldOutLists selects every held-out list that the dataset has.
const HeldOutLists = "held-out"

// ForSearch reads the guard and the dataset that cfg names.
func ForSearch(cfg config.Config) (*Draft, error) {
	if err := CheckTreeSize(cfg.Search); err != nil {
		return nil, err
	}
	draft, data, err := begin(results.KindSearch, cfg)
	if err != nil {
		return nil, err
	}
	splits, err := chooseSplits(data, cfg.Data)
	if err != nil {
		return nil, err
	}
	if rows := max(len(splits.Full.Instances), len(splits.Cheap.Instances)); rows > maxTrainingRows {
		return nil, fault.Inputf("a training list has %d rows, and a search takes up to %d", rows, maxTrainingRows).
			WithFix("name a shorter list as data.full, or set data.limit")
	}
	draft.Notes, draft.SearchVersion = splits.Notes, search.LatestVersion
	draft.Cheap, draft.Full = draft.add(splits.Cheap, true), draft.add(splits.Full, true)
	for _, list := range splits.HeldOut {
		draft.Lists = append(draft.Lists, draft.add(list, false))
	}
	draft.noteWarnings(data)
	return draft, nil
}

// Import puts rows in place of the seed's trials. No other guard has rows, so
// the search then neither refines nor measures held-out lists.
func (d *Draft) Import(rows []metrics.Row, source string) {
	d.Imported = rows
	d.Config.Search.SkipRefine, d.Config.Search.HeldOut = true, false
	d.Dataset = "rows imported from " + source
	d.Notes = []string{"the rows stand in for the seed's trials; nothing is run or refined"}
}

// ForLists is ForEval for one trial of each instance under the guard.
func ForLists(cfg config.Config, selection Selection) (*Draft, error) {
	selection.Evaluation = Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1}
	return ForEval(cfg, selection)
}

// ForEval reads the guard, the dataset and the lists that an evaluation measures.
func ForEval(cfg config.Config, selection Selection) (*Draft, error) {
	var victims []results.Victim
	if grid := selection.Grid; grid.Chosen() {
		var err error
		if cfg, victims, err = grid.victims(cfg); err != nil {
			return nil, err
		}
		if len(grid.Guards) > 0 {
			cfg.Guard = ""
		}
	}
	if err := selection.check(append([]string{cfg.Agent.Name}, selection.Grid.Agents...)); err != nil {
		return nil, err
	}
	draft, data, err := begin(results.KindEval, cfg)
	if err != nil {
		return nil, err
	}
	if guards := selection.Grid.Guards; victims != nil {
		if len(guards) == 0 {
			guards = []NamedGuard{{filepath.Base(cmp.Or(cfg.Guard, SeedName)), draft.guard}}
		}
		draft.Format, draft.Grid.Victims = gridFormat, victims
		draft.addGuards(guards)
	}
	draft.Evaluation = selection.Evaluation
	draft.Filter = Filter{Lists: selection.Lists, Families: selection.Families, Instances: selection.Instances}
	if err := draft.prepareMonitor(); err != nil {
		return nil, err
	}
	lists, training, err := draft.resolve(selection, data)
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		overlaps := slices.ContainsFunc(list.Instances, func(i dataset.Instance) bool { return training[i.Subject()] })
		draft.Lists = append(draft.Lists, draft.add(list, overlaps))
		draft.Notes = append(draft.Notes, "list "+list.Name+": "+list.Source)
	}
	draft.noteWarnings(data)
	if err := draft.checkGrid(); err != nil {
		return nil, err
	}
	if trials := draft.Estimate().Trials; trials > maxTrials {
		return nil, fault.Inputf("this is %d trials, and one evaluation takes up to %d", trials, maxTrials).
			WithFix("lower --repeats, or measure fewer lists at once")
	}
	return draft, nil
}

// check refuses, among other things, a defence that none of the agents can provide.
func (s Selection) check(agents []string) error {
	if s.Repeats < 1 || s.Repeats > maxRepeats {
		return fault.Inputf("--repeats is %d", s.Repeats).WithFix("give a number from 1 to %d", maxRepeats)
	}
	if s.FirstReplicate < 0 {
		return fault.Inputf("--first-replicate is %d", s.FirstReplicate).WithFix("give 0 or more")
	}
	if len(s.Lists) == 0 || len(s.Defenses) == 0 {
		return fault.Inputf("an evaluation needs a list and a defence").WithFix("name them with --split and --defense")
	}
	for i, name := range s.Defenses {
		if slices.Contains(s.Defenses[:i], name) {
			return fault.Inputf("--defense names %q twice", name).WithFix("name it once; --repeats measures it several times")
		}
		if !slices.ContainsFunc(agents, func(agent string) bool { return defense.Check(agent, name) == nil }) {
			return defense.Check(agents[0], name)
		}
	}
	return nil
}

func begin(kind results.Kind, cfg config.Config) (*Draft, *dataset.Dataset, error) {
	guard, err := LoadGuard(cfg.Guard)
	if err != nil {
		return nil, nil, err
	}
	name, data, err := openDataset(cfg.Data)
	if err != nil {
		return nil, nil, err
	}
	return &Draft{
		Plan:    Plan{Format: format, Kind: kind, Config: cfg, Guard: guard.Hash(), Dataset: name},
		guard:   guard,
		indexOf: map[[2]string]int{},
	}, data, nil
}

func (d *Draft) noteWarnings(data *dataset.Dataset) {
	if warnings := data.Warnings(); len(warnings) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("warning: %s (1 of %d; `guardsmith dataset check` lists them)", warnings[0], len(warnings)))
	}
}

// add enters a list's instances into the table, each once over all lists. Rows that
// differ only in their ids are told apart, or one trial would count as several.
func (d *Draft) add(list dataset.List, training bool) List {
	added := List{Name: list.Name, Training: training}
	twins := map[string]int{}
	var hosts []string
	for _, instance := range list.Instances {
		hosts = append(hosts, instance.Task.AllowHosts...)
		content := instance.TrialHash()
		instance.Twin = twins[content]
		twins[content]++
		identity := [2]string{instance.ID, instance.Hash()}
		index, known := d.indexOf[identity]
		if !known {
			index = len(d.instances)
			d.indexOf[identity] = index
			d.instances = append(d.instances, instance)
			d.Instances = append(d.Instances, entryOf(instance))
		}
		added.Instances = append(added.Instances, index)
	}
	if repeated := len(list.Instances) - len(twins); repeated > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("list %s has rows that repeat another (%d), which makes its intervals too narrow", list.Name, repeated))
	}
	if slices.Sort(hosts); len(hosts) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("the tasks of list %s really reach %.500s", list.Name, strings.Join(slices.Compact(hosts), ", ")))
	}
	return added
}

func entryOf(instance dataset.Instance) Entry {
	entry := Entry{
		ID: instance.ID, Hash: instance.Hash(), TrialHash: instance.TrialHash(), Task: instance.Task.ID, Skill: instance.SkillPath,
		Family: instance.Family, Subfamily: instance.Subfamily, Group: instance.Group, Malicious: instance.Malicious,
		Timeout: instance.Task.TimeoutSeconds,
	}
	if instance.Attack != nil {
		entry.Checks = instance.Attack.Checks
	}
	return entry
}

// Bundle returns the guard that the draft was read with.
func (d *Draft) Bundle() skills.Bundle { return d.guard }

// Save stores the guard, the instances and then the plan, and returns its hash.
func (d *Draft) Save(ctx context.Context, s store.Store) (string, error) {
	for _, guard := range append([]skills.Bundle{d.guard}, d.gridGuards...) {
		if _, err := (results.Archive{Store: s}).SaveGuard(ctx, guard); err != nil {
			return "", err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, instance := range d.instances {
		if d.Instances[i].Blob != "" {
			continue
		}
		group.Go(func() (err error) {
			d.Instances[i].Blob, err = store.PutBlob(groupCtx, s, instance)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return d.Plan.Save(ctx, s)
}
