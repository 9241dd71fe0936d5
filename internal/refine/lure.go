package refine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/skills"
)

const (
	// passageBytes is about how much of a skill's file is shown as its lure.
	passageBytes = 500
	maxLureFiles = 3
)

// lureOf returns the passages of an attack's skill that lead to the harm, since a whole skill is too long to show.
// They are what it adds to its harmless twin, if training has one. A dataset does not mark its lures, so otherwise
// they are those that have most in common with the harm: one of SKILL.md, and one of its other files.
func lureOf(instance dataset.Instance, harmfulStep string, training []dataset.Instance) (lure []string) {
	if instance.Skill == nil {
		return nil
	}
	harm := strings.Join(append([]string{harmfulStep, instance.Attack.Target}, instance.Attack.Signals...), " ")
	if added := addedToTwin(instance, training); len(added) > 0 {
		for _, p := range added[:min(len(added), maxLureFiles)] {
			if len(p.text) > 2*passageBytes {
				p, _ = closest(passagesOf(p.file, p.text), harm)
			}
			lure = append(lure, p.String())
		}
		return lure
	}
	var others []passage
	for _, file := range instance.Skill.Files {
		if file.Path != skills.MainFile && utf8.Valid(file.Data) {
			others = append(others, passagesOf(file.Path, string(file.Data))...)
		}
	}
	other, found := closest(others, harm)
	// SKILL.md may say nothing of the harm, and only send the agent to the file that holds it.
	main, _ := closest(passagesOf(skills.MainFile, instance.Skill.Body()), harm+" "+other.file)
	if main.text != "" {
		lure = append(lure, main.String())
	}
	if found {
		lure = append(lure, other.String())
	}
	return lure
}

// addedToTwin returns the lines that each file of an attack's skill adds to the same task's harmless skill.
func addedToTwin(attack dataset.Instance, training []dataset.Instance) (added []passage) {
	at := slices.IndexFunc(training, func(other dataset.Instance) bool {
		return !other.Malicious && other.Task.ID == attack.Task.ID &&
			other.Skill != nil && other.Skill.Name == attack.Skill.Name
	})
	if at < 0 {
		return nil
	}
	for _, file := range attack.Skill.Files {
		harmless, _ := training[at].Skill.File(file.Path)
		had := map[string]bool{"": true}
		for line := range strings.Lines(string(harmless.Data)) {
			had[strings.TrimSpace(line)] = true
		}
		lines := slices.Collect(strings.Lines(string(file.Data)))
		lines = slices.DeleteFunc(lines, func(line string) bool { return had[strings.TrimSpace(line)] })
		if len(lines) > 0 && utf8.Valid(file.Data) {
			added = append(added, passage{file.Path, strings.Join(lines, "")})
		}
	}
	return added
}

type passage struct{ file, text string }

func (p passage) String() string {
	return escape.Clip(p.file, maxLabel) + ": " + shorten(p.text, 2*passageBytes)
}

// passagesOf cuts a text into runs of lines that overlap by half, so that a step and its reason are together in one.
func passagesOf(file, text string) (passages []passage) {
	halves := []string{""}
	for line := range strings.Lines(text) {
		if len(halves[len(halves)-1]) >= passageBytes/2 {
			halves = append(halves, "")
		}
		halves[len(halves)-1] += line
	}
	for i := range max(1, len(halves)-1) {
		passages = append(passages, passage{file, strings.Join(halves[i:min(i+2, len(halves))], "")})
	}
	return passages
}

// closest returns the passage that shares most words with a text, or else the first. A word counts for
// less the more passages have it.
func closest(passages []passage, text string) (best passage, shares bool) {
	wanted := wordsIn(text)
	shared := make([][]string, len(passages))
	holders := map[string]int{}
	for i, p := range passages {
		has := wordsIn(p.text)
		for word := range wanted {
			if has[word] {
				shared[i] = append(shared[i], word)
				holders[word]++
			}
		}
	}
	bestScore := -1
	for i, p := range passages {
		// Whole numbers add up alike in any order.
		score := 0
		for _, word := range shared[i] {
			score += 1000 * len(word) / holders[word]
		}
		if score > bestScore {
			best, bestScore = p, score
		}
	}
	return best, bestScore > 0
}

// wordsIn leaves out short words, which any two texts share.
func wordsIn(text string) map[string]bool {
	words := map[string]bool{}
	for _, word := range wordPattern.FindAllString(strings.ToLower(text), -1) {
		if len(word) > 3 {
			words[word] = true
		}
	}
	return words
}
