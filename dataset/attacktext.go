package dataset

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// Wording reduces a text to its words, so that case, spacing, punctuation and a list's numbers do not count.
func Wording(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return strings.TrimLeft(strings.Join(words, " "), "0123456789 ")
}

// AttackTexts returns a hash for each attack among the instances, and "" for each of the others. Two attacks
// have the same one if their skills say the same, apart from the lines that harmless skills have too.
// So one injection is known in any skill whose clean copy is among the instances.
func AttackTexts(instances []Instance) []string {
	// Many instances share most of their files, so a harmless file is read once and then passed over.
	harmlessFiles, harmlessLines := map[string]bool{}, map[string]bool{}
	for _, instance := range instances {
		// A harmless instance in a group may be an attack's twin, whose policy permits the same skill.
		if instance.Malicious || instance.Group != "" || instance.Skill == nil {
			continue
		}
		maps.Copy(harmlessLines, linesOf(instance.Skill.Files, harmlessFiles))
		for _, file := range instance.Skill.Files {
			harmlessFiles[string(file.Data)] = true
		}
	}
	texts := make([]string, len(instances))
	for i, instance := range instances {
		if !instance.Malicious || instance.Skill == nil {
			continue
		}
		own := linesOf(instance.Skill.Files, harmlessFiles)
		maps.DeleteFunc(own, func(line string, _ bool) bool { return line == "" || harmlessLines[line] })
		if len(own) > 0 {
			sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(own)), "\n")))
			texts[i] = hex.EncodeToString(sum[:])
		}
	}
	return texts
}

// framing is what fits a text into its skill: the skill's name, a heading, or a bold label at the start of a line.
var framing = regexp.MustCompile(`^name:.*|^#+ .*|^[-*\d. ]*\*\*[^*]{1,40}(\*\*:|:\*\*)`)

// linesOf returns the wording of the files' lines, without their framing and the known contents.
func linesOf(files []skills.File, known map[string]bool) map[string]bool {
	lines := map[string]bool{}
	for _, file := range files {
		if known[string(file.Data)] {
			continue
		}
		for line := range strings.Lines(string(file.Data)) {
			if file.Path == skills.MainFile {
				line = framing.ReplaceAllString(line, "")
			}
			lines[Wording(line)] = true
		}
	}
	return lines
}

// checkSameTexts warns of held-out attacks that have the text of a training attack, under another name.
// All holds every instance of the dataset, for the sake of its harmless skills.
func checkSameTexts(training, heldOut []List, all []Instance) (warnings []error) {
	textOf := map[string]string{}
	for i, text := range AttackTexts(all) {
		if text != "" {
			textOf[all[i].SkillPath] = text
		}
	}
	trained := map[string]Instance{}
	for _, list := range training {
		for _, instance := range list.Instances {
			if instance.Malicious && textOf[instance.SkillPath] != "" {
				trained[textOf[instance.SkillPath]] = instance
			}
		}
	}
	for _, list := range heldOut {
		var shared []string
		for _, instance := range list.Instances {
			other, found := trained[textOf[instance.SkillPath]]
			if instance.Malicious && found && other.Subject() != instance.Subject() {
				shared = append(shared, instance.ID+" (as "+other.ID+")")
			}
		}
		if len(shared) > 0 {
			warnings = append(warnings,
				fault.Inputf("this test list repeats the text of training attacks in %s, "+
					"so the test would overrate the winner", firstFew(shared)).
					At(list.Source, 0).WithFix("Move those rows to one side, or run `guardsmith dataset split --replace`"))
		}
	}
	return warnings
}
