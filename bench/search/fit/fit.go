// Package fit turns the recorded outcomes of real models and real searches into the figures
// that the benchmark's landscapes are made of. bench/README.md credits the records, which are
// not part of this repository.
//
// Every figure is on one scale. A trial has a hidden normal value with a variance of 1, and its
// attack succeeds if that is above 0. A gain lowers the value's mean: 0.1 takes an ASR from 30% to 26.6%.
package fit

import (
	_ "embed"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// Figures are all that is fitted.
type Figures struct {
	// AgentDojo describes attacks, and what a prompt defence does to them.
	AgentDojo Attacks `json:"agentdojo"`
	// Tasks describes agents' tasks in cap-evolve's searches, whose outcomes are less settled.
	Tasks Hardness `json:"tasks"`
	// CapEvolve and GEPA describe the edits of those tools' searches.
	CapEvolve Edits `json:"cap_evolve"`
	GEPA      Edits `json:"gepa"`
	// Breaks is the share of cap-evolve's edits after which next to no task got done.
	Breaks float64 `json:"breaks"`
}

// Hardness says how much of a trial's outcome belongs to its instance.
type Hardness struct {
	// Repeat is the correlation of two trials of one instance under one guard.
	Repeat float64 `json:"repeat"`
	// Kept is the correlation of an instance's hardness before and after an edit.
	Kept float64 `json:"kept"`
}

//go:embed fitted.json
var fitted []byte

// Stored returns what Of gave for the records that bench/README.md names.
func Stored() (f Figures) {
	if err := json.Unmarshal(fitted, &f); err != nil {
		panic(err)
	}
	return f
}

// Of fits the records in a folder.
func Of(folder string) (f Figures, err error) {
	attacks, attacksErr := readCSV(filepath.Join(folder, "agentdojo_attacks.csv"))
	gepa, gepaErr := readGEPA(filepath.Join(folder, "gepa_trees.csv"))
	candidates, candidatesErr := readCapEvolve(filepath.Join(folder, "capevolve_trees.jsonl"))
	if err := errors.Join(attacksErr, gepaErr, candidatesErr); err != nil {
		return f, err
	}
	f.AgentDojo = fitAttacks(tableOf(attacks))
	f.Tasks = fitTasks(candidates)
	var trees []tree
	trees, f.Breaks = treesOf(candidates)
	f.CapEvolve = fitEdits(trees)
	f.GEPA = fitEdits(gepa)
	return f, nil
}

// readCSV returns a file's rows, the header first.
func readCSV(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err == nil && len(rows) < 2 {
		err = errors.New("no rows")
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return rows, nil
}

func round(x float64) float64 { return math.Round(x*1e3) / 1e3 }
