package fit

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// candidate is a node of one of cap-evolve's searches.
type candidate struct {
	Run    string             `json:"run"`
	ID     string             `json:"id"`
	Parent string             `json:"parent"`
	Trials float64            `json:"trials"`
	Scores map[string]float64 `json:"scores"`
}

// brokenScore is the mean score under which a candidate is taken to have broken the agent.
const brokenScore = 0.05

func (c candidate) score() float64 { return mean(slices.Sorted(maps.Values(c.Scores))) }

// readCapEvolve returns the candidates of each search, parents before their children.
func readCapEvolve(path string) (searches [][]candidate, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var c candidate
		if err := lines.Decode(&c); err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		if c.Parent == "" {
			searches = append(searches, []candidate{c})
			continue
		}
		last := len(searches) - 1
		if last < 0 || searches[last][0].Run != c.Run || indexOf(searches[last], c.Parent) < 0 {
			return nil, fmt.Errorf("reading %s: %s of %s comes before its parent", path, c.ID, c.Run)
		}
		searches[last] = append(searches[last], c)
	}
	return searches, nil
}

func indexOf(search []candidate, id string) int {
	return slices.IndexFunc(search, func(c candidate) bool { return c.ID == id })
}

// treesOf leaves out the candidates that broke the agent, and returns their share of all edits.
func treesOf(searches [][]candidate) (trees []tree, breaks float64) {
	var edits float64
	for _, all := range searches {
		search := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return c.score() < brokenScore })
		edits += float64(len(all) - 1)
		breaks += float64(len(all) - len(search))
		t := tree{nodes: []node{{score: Quantile(search[0].score())}}}
		var noises []float64
		for _, c := range search[1:] {
			parent := indexOf(search, c.Parent)
			t.nodes = append(t.nodes, node{parents: []int{parent}, score: Quantile(c.score())})
			noises = append(noises, noiseOf(search[parent], c))
		}
		t.noise = mean(noises)
		trees = append(trees, t)
	}
	return trees, round(breaks / edits)
}

// noiseOf is the variance that the luck of single tasks gives to a score, and that other tasks would not share.
func noiseOf(parent, child candidate) float64 {
	var changes []float64
	for _, task := range slices.Sorted(maps.Keys(child.Scores)) {
		changes = append(changes, child.Scores[task]-parent.Scores[task])
	}
	slope := density(Quantile(parent.score()))
	return variance(changes) / 2 / float64(len(changes)) / (slope * slope)
}

// fitTasks reads the searches that ran each task several times, and scored each trial 0 or 1.
func fitTasks(searches [][]candidate) Hardness {
	var repeats, edited pairs
	for _, search := range searches {
		if search[0].Trials < 2 || slices.ContainsFunc(search, candidate.hasPartialCredit) {
			continue
		}
		for _, c := range search[1:] {
			if c.score() < brokenScore {
				continue
			}
			parent := search[indexOf(search, c.Parent)]
			for _, task := range slices.Sorted(maps.Keys(c.Scores)) {
				before, after := parent.Scores[task], c.Scores[task]
				edited.add(before, after, before*after)
				for _, score := range []float64{before, after} {
					repeats.add(score, score, score*(score*c.Trials-1)/(c.Trials-1))
				}
			}
		}
	}
	repeat := repeats.correlation()
	return Hardness{Repeat: round(repeat), Kept: round(edited.correlation() / repeat)}
}

func (c candidate) hasPartialCredit() bool {
	for _, score := range c.Scores {
		if math.Abs(math.Remainder(score*c.Trials, 1)) > 0.01 {
			return true
		}
	}
	return false
}

// readGEPA reads rows of a run, a node's number, its parents' numbers and its score in percent.
func readGEPA(path string) (trees []tree, err error) {
	rows, err := readCSV(path)
	if err != nil {
		return nil, err
	}
	for line, row := range rows[1:] {
		percent, err := strconv.ParseFloat(row[len(row)-1], 64)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, line+2, err)
		}
		if row[2] == "" || len(trees) == 0 {
			trees = append(trees, tree{})
		}
		t, n := &trees[len(trees)-1], node{score: Quantile(percent / 100)}
		for field := range strings.FieldsSeq(row[2]) {
			parent, err := strconv.Atoi(field)
			if err != nil || parent < 0 || parent >= len(t.nodes) {
				return nil, fmt.Errorf("%s, line %d: %q is no earlier node", path, line+2, field)
			}
			n.parents = append(n.parents, parent)
		}
		t.nodes = append(t.nodes, n)
	}
	return trees, nil
}
