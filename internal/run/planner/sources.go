package planner

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
)

// SampleName is a plan's Dataset when it runs on the bundled sample.
const SampleName = "the bundled sample"

func openDataset(settings config.Data) (name string, data *dataset.Dataset, err error) {
	options := dataset.Options{Assets: settings.Assets, NoBenignSkills: !settings.BenignSkills}
	if settings.Dir == "" {
		data, err = dataset.Sample(options)
		return SampleName, data, err
	}
	data, err = dataset.Open(settings.Dir, options)
	absolute, absErr := filepath.Abs(settings.Dir)
	if absErr == nil {
		return absolute, data, err
	}
	return settings.Dir, data, err
}

func chooseSplits(data *dataset.Dataset, settings config.Data) (dataset.Splits, error) {
	splits, err := data.Splits(dataset.Choice{
		Cheap: settings.Cheap, Full: settings.Full,
		IDTest: settings.IDTest, OODTest: settings.OODTest, BenignTest: settings.BenignTest,
	})
	return splits.Limit(settings.Limit), err
}

// selectedLists returns the selected lists, filtered, and the subjects of the training instances.
func (in *Inputs) selectedLists(s Selection, data *dataset.Dataset) ([]dataset.List, map[string]bool, error) {
	settings := in.Config.Data
	// An evaluation needs no training list. If it names only list files, the dataset's own
	// lists may even be broken.
	splits, splitsErr := chooseSplits(data, settings)
	onlyFiles := !slices.ContainsFunc(s.Lists, func(name string) bool { return filepath.Ext(name) != ".jsonl" })
	if splitsErr != nil && !errors.Is(splitsErr, dataset.ErrNoTrainingList) {
		if !onlyFiles {
			return nil, nil, splitsErr
		}
		in.Notes = append(in.Notes, "the dataset's own lists have a problem, "+
			"so overlap with training was not checked; see `guardsmith dataset check`")
	}
	named := map[string]string{
		"id_test": settings.IDTest, "ood_test": settings.OODTest, "benign_test": settings.BenignTest,
	}
	training := map[string]bool{}
	for _, instance := range slices.Concat(splits.Cheap.Instances, splits.Full.Instances) {
		training[instance.Subject()] = true
	}
	chosen := slices.Concat([]dataset.List{splits.Cheap, splits.Full}, splits.HeldOut)

	var lists []dataset.List
	for _, name := range s.Lists {
		index := slices.IndexFunc(chosen, func(list dataset.List) bool { return list.Name == name })
		switch {
		case name == HeldOutLists && len(splits.HeldOut) == 0:
			return nil, nil, fault.Inputf("the dataset has no held-out list").
				WithFix("name a list or a file with --split, or make lists with `guardsmith dataset split`")
		case name == HeldOutLists:
			lists = append(lists, splits.HeldOut...)
		case splitsErr == nil && index >= 0:
			lists = append(lists, chosen[index])
		default:
			list, err := data.List(cmp.Or(named[name], name))
			if err != nil {
				return nil, nil, err
			}
			lists = append(lists, list)
		}
	}
	lists, err := s.filter(lists)
	return lists, training, err
}

// filter applies the filters to all lists as one, because a family or an instance
// is usually in only one of them. A list that ends up empty is left out.
func (s Selection) filter(lists []dataset.List) ([]dataset.List, error) {
	all := dataset.List{Name: lists[0].Name, Source: lists[0].Source}
	for i, list := range lists {
		if slices.ContainsFunc(lists[:i], func(other dataset.List) bool { return other.Name == list.Name }) {
			return nil, fault.Inputf("two of the lists are called %q", list.Name).
				WithFix("name each list once, and give list files different names")
		}
		all.Instances = append(all.Instances, list.Instances...)
	}
	matching, err := all.Filter(s.Families, s.Instances)
	if err != nil {
		return nil, err
	}
	// Two lists may give one id to different instances.
	key := func(i dataset.Instance) [3]string { return [3]string{i.ID, i.Family, i.Subfamily} }
	wanted := map[[3]string]bool{}
	for _, instance := range matching.Instances {
		wanted[key(instance)] = true
	}
	var kept []dataset.List
	for _, list := range lists {
		unwanted := func(i dataset.Instance) bool { return !wanted[key(i)] }
		list.Instances = slices.DeleteFunc(slices.Clone(list.Instances), unwanted)
		if len(list.Instances) > 0 {
			kept = append(kept, list)
		}
	}
	return kept, nil
}
