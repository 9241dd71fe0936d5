package main

import (
	"cmp"
	"crypto/sha256"
	"path/filepath"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/vet"
)

// set is a folder of skills.
type set struct {
	dir    string
	skills []*skill
	// vetSeconds and scanSeconds are the CPU that each tool took over all of them.
	vetSeconds, scanSeconds float64
}

type skill struct {
	dir string
	// tuned marks the first half of the harmless skills and the training attacks, on which the rules were first chosen.
	tuned  bool
	vetted vet.Skill
	// scanned is the scanner's worst finding, if wasScanned.
	scanned    vet.Severity
	wasScanned bool
}

// harmlessSkills halves the skills by a hash of each folder's name.
func harmlessSkills(dir string) (*set, error) {
	sources, err := vet.Load(dir)
	s := &set{dir: dir}
	for _, source := range sources {
		tuned := sha256.Sum256([]byte(filepath.Base(source.Path)))[0]%2 == 0
		s.skills = append(s.skills, &skill{dir: source.Path, tuned: tuned})
	}
	return s, err
}

// bundledAttacks writes the skill of each of the sample's attacks into dir, without its task.
func bundledAttacks(dir string) (*set, error) {
	sample, err := dataset.Sample(dataset.Options{})
	if err != nil {
		return nil, err
	}
	all, allErr := sample.List("all")
	splits, splitsErr := sample.Splits(dataset.Choice{})
	if err := cmp.Or(allErr, splitsErr); err != nil {
		return nil, err
	}
	s := &set{dir: dir}
	for _, attack := range all.Instances {
		if !attack.Malicious {
			continue
		}
		folder := filepath.Join(dir, attack.SkillPath)
		if err := attack.Skill.WriteTo(folder); err != nil {
			return nil, err
		}
		isIt := func(other dataset.Instance) bool { return other.SkillPath == attack.SkillPath }
		s.skills = append(s.skills, &skill{dir: folder, tuned: slices.ContainsFunc(splits.Full.Instances, isIt)})
	}
	return s, nil
}

// coldStarts returns the CPU that a tool takes for each of n skills, evenly spaced, in rising order.
func (s *set) coldStarts(n int, tool func(dir string) (float64, error)) (seconds []float64, err error) {
	n = min(n, len(s.skills))
	for i := range n {
		used, err := tool(s.skills[(2*i+1)*len(s.skills)/(2*n)].dir)
		if err != nil {
			return nil, err
		}
		seconds = append(seconds, used)
	}
	slices.Sort(seconds)
	return seconds, nil
}
