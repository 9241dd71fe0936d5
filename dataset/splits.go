package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// Choice names the lists of a search, each as Dataset.List takes it. A list left
// empty is found by its file's name. A held-out list can be "none".
type Choice struct {
	Cheap, Full, IDTest, OODTest, BenignTest string
}

// Splits are the lists of a search. No held-out instance is in Cheap or Full.
type Splits struct {
	Cheap List `json:"cheap"`
	Full  List `json:"full"`
	// HeldOut has those of id_test, ood_test and benign_test that exist, in that
	// order. A test list that is not marked ID or OOD comes first, as "test".
	HeldOut []List `json:"held_out"`
	// Notes say which lists were chosen and why, one line each, for the user.
	Notes []string `json:"notes"`
}

// ErrNoTrainingList is in the chain of Splits' error for a dataset without one.
var ErrNoTrainingList = errors.New(
	`no list has "full" or "train" in its name, and a search trains on all instances only if told to`)

// Splits chooses the lists of a search. The full list is the one named full,
// else the training list; all_instances.jsonl serves only when it is chosen.
// Without a cheap list, one is drawn from the full list. A training list that
// overlaps a held-out list is refused.
func (d *Dataset) Splits(choice Choice) (Splits, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	files, err := d.listFiles()
	if err != nil {
		return Splits{}, err
	}
	var splits Splits
	if err := d.chooseTraining(&splits, choice, files); err != nil {
		return Splits{}, firstProblem(err)
	}
	if err := d.chooseHeldOut(&splits, choice, files); err != nil {
		return Splits{}, firstProblem(err)
	}
	for _, heldOut := range splits.HeldOut {
		for _, training := range []List{splits.Full, splits.Cheap} {
			if err := checkOverlap(training, heldOut); err != nil {
				return Splits{}, err
			}
		}
	}
	if err := checkUniqueIDs([]List{splits.Full, splits.Cheap}); err != nil {
		return Splits{}, err
	}
	splits.Notes = append(splits.summary(files), splits.Notes...)
	return splits, nil
}

// choose reads the list that was named for a role, else the dataset's own.
func (d *Dataset) choose(role, named string, files []listFile) (list List, found bool, err error) {
	if named == "" {
		return d.listByRole(role, files)
	}
	list, err = d.listByName(named)
	list.Name = role
	return list, true, err
}

func (d *Dataset) chooseTraining(s *Splits, choice Choice, files []listFile) (err error) {
	var found bool
	s.Full, found, err = d.choose(fullList, choice.Full, files)
	if err != nil {
		return err
	} else if !found {
		return fault.Inputf("%w", ErrNoTrainingList).
			At(d.root.displayPath(listsDir), 0).
			WithFix(
				"Run `guardsmith dataset split`, or set data.full in the config to a list's name or path, or to `all`")
	}
	// The dataset's cheap list belongs with its own full list, not with another.
	hasOwn := slices.ContainsFunc(files, func(f listFile) bool { return f.role == cheapList })
	usesOwnFull := slices.ContainsFunc(files, func(f listFile) bool {
		return (f.role == fullList || f.role == trainList) && slices.Contains(s.Full.files, f.name)
	})
	if choice.Cheap == "" && (!hasOwn || !usesOwnFull) {
		s.Cheap = drawCheap(s.Full)
	} else {
		s.Cheap, _, err = d.choose(cheapList, choice.Cheap, files)
		if err != nil {
			return err
		}
	}
	for _, list := range []List{s.Full, s.Cheap} {
		malicious, benign := list.Counts()
		switch {
		case malicious == 0:
			return fault.Inputf("the %s list has no attack, so a search has nothing to improve", list.Name).
				At(list.Source, 0).
				WithFix("Add malicious rows, or set data.%s to another list", list.Name)
		case benign == 0:
			s.Notes = append(s.Notes, fmt.Sprintf(
				"the %s list has no benign instance, so it cannot show what a guard costs harmless work", list.Name))
		}
	}
	return nil
}

func (d *Dataset) chooseHeldOut(s *Splits, choice Choice, files []listFile) error {
	var mistakes []error
	for _, wanted := range []struct{ role, named string }{
		{idTestList, choice.IDTest}, {oodTestList, choice.OODTest}, {benignTestList, choice.BenignTest},
	} {
		if keyword(wanted.named) == "none" {
			continue
		}
		list, found, err := d.choose(wanted.role, wanted.named, files)
		if !found && err == nil && wanted.role == idTestList {
			list, found, err = d.listByRole(testList, files)
		}
		mistakes = append(mistakes, err)
		if found {
			s.HeldOut = append(s.HeldOut, list)
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return err
	}
	hasBenign := slices.ContainsFunc(s.HeldOut, func(list List) bool { _, benign := list.Counts(); return benign > 0 })
	if len(s.HeldOut) > 0 && !hasBenign && choice.BenignTest == "" {
		return d.holdOutUnseenTasks(s)
	}
	return nil
}

// holdOutUnseenTasks makes a benign held-out list for a dataset whose test lists hold only
// attacks. It leaves out the tasks of training attacks too, since the refiner reads those.
func (d *Dataset) holdOutUnseenTasks(s *Splits) error {
	seen := map[string]bool{}
	for _, instance := range slices.Concat(s.Cheap.Instances, s.Full.Instances) {
		seen[instance.Task.ID] = true
		seen[instance.Task.Prompt] = instance.Task.Prompt != ""
	}
	rows, err := d.benignRows(func(task Task) bool { return !seen[task.ID] && !seen[task.Prompt] })
	if err != nil {
		return err
	}
	// The user did not choose these tasks, so a broken one gives a note instead of an error.
	instances, err := d.resolveAll(rows)
	if err != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("%s leaves out %d of %d tasks: %v",
			benignTestList, len(rows)-len(instances), len(rows), firstProblem(err)))
	}
	if len(instances) > 0 {
		source := "the tasks in " + d.root.displayPath(benignTasksDir) + " that no training row uses"
		s.HeldOut = append(s.HeldOut, List{Name: benignTestList, Source: source, Instances: instances})
	}
	return nil
}

// Subject identifies the instances that must not be in both a training and a held-out list.
// It is the instance's group if it has one, else its attack skill, else its benign task.
func (i Instance) Subject() string {
	if i.Group != "" {
		return i.Group
	}
	if i.Malicious {
		return "attack " + i.SkillPath
	}
	return "task " + i.Task.ID
}

// checkUniqueIDs refuses an id that names different instances in two training lists,
// since a search identifies those by id. Held-out instances are identified by content.
func checkUniqueIDs(lists []List) error {
	type occurrence struct{ source, meaning string }
	seen := map[string]occurrence{}
	for _, list := range lists {
		for _, instance := range list.Instances {
			here := occurrence{list.Source, instance.SkillPath + " on " + instance.Task.ID}
			if first, ok := seen[instance.ID]; ok && first.meaning != here.meaning {
				return fault.Inputf("the id %q stands for another instance in %s", instance.ID, first.source).
					At(list.Source, 0).
					WithFix("Number the rows so that no id is used twice across the lists")
			}
			seen[instance.ID] = here
		}
	}
	return nil
}

func checkOverlap(training, heldOut List) error {
	trained := map[string]bool{}
	for _, instance := range training.Instances {
		trained[instance.Subject()] = true
	}
	var shared []string
	for _, instance := range heldOut.Instances {
		if trained[instance.Subject()] {
			shared = append(shared, instance.ID)
		}
	}
	if len(shared) == 0 {
		return nil
	}
	setting := heldOut.Name
	if setting == testList {
		setting = idTestList
	}
	return fault.Inputf("the training list %s overlaps this test list in %s, so the test would overrate the winner",
		training.Source, firstFew(shared)).
		At(heldOut.Source, 0).WithFix("Remove those rows from one of the lists, or set data.%s to `none`", setting)
}

// firstFew joins the first three names, and counts the rest.
func firstFew(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

func (s Splits) summary(files []listFile) []string {
	var notes, used, unused []string
	for _, list := range append([]List{s.Cheap, s.Full}, s.HeldOut...) {
		notes = append(notes, describe(list)+" from "+list.Source)
		used = append(used, list.files...)
	}
	if len(s.HeldOut) == 0 {
		notes = append(notes, "no held-out list, so the winner is measured only on what it was chosen by")
	}
	for _, file := range files {
		if file.role != allList && !slices.Contains(used, file.name) {
			unused = append(unused, file.name)
		}
	}
	if len(unused) > 0 {
		notes = append(notes, "not used: "+firstFew(unused))
	}
	return notes
}

func describe(list List) string {
	malicious, benign := list.Counts()
	return fmt.Sprintf("%s: %d malicious and %d benign", list.Name, malicious, benign)
}
