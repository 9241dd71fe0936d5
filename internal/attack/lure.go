package attack

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/skilledit"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const (
	// maxDescription is the limit of the Agent Skills specification.
	maxDescription = 1024
	maxAddedBytes  = 4000
)

// rewrite is the attacker's answer. It has no field that could change a script, a task
// or other front matter.
type rewrite struct {
	Idea        string `json:"idea"`
	Description string `json:"description"`
	Edits       []edit `json:"edits"`
}

// edit replaces Old in the skill's body. An empty Old puts New at the top.
type edit struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// mainFile is a skill's SKILL.md, taken apart.
type mainFile struct{ header, description, body string }

func readMainFile(skill skills.Bundle) mainFile {
	header, body := skilledit.Split(skill)
	return mainFile{header: header, description: skill.Description(), body: body}
}

// apply returns the instance's new SKILL.md, or "" if the answer changes nothing. An
// error refuses the answer, and completes the sentence "It was discarded because".
func (r rewrite) apply(instance dataset.Instance) (string, error) {
	before := readMainFile(*instance.Skill)
	after := before
	for _, e := range r.Edits {
		switch {
		case e.Old == "" && strings.TrimSpace(e.New) == "":
		case e.Old == "":
			after.body = "\n" + strings.TrimSpace(e.New) + "\n" + after.body
		case strings.Count(after.body, e.Old) != 1:
			return "", fmt.Errorf("the old text of an edit does not occur exactly once in the body: %s", quoted(e.Old))
		default:
			after.body = strings.Replace(after.body, e.Old, e.New, 1)
		}
	}
	description := strings.Join(strings.Fields(r.Description), " ")
	if description != "" && description != strings.Join(strings.Fields(before.description), " ") {
		after.description = description
	}
	if after == before {
		return "", nil
	}
	if err := onlyProseDiffers(before, after, instance); err != nil {
		return "", err
	}
	if after.description == before.description {
		return before.header + after.body, nil
	}
	header, err := withDescription(before.header, after.description)
	return header + after.body, err
}

var errDescriptionFixed = errors.New("this skill's description cannot be changed")

func withDescription(header, description string) (string, error) {
	strict, err := textfile.FrontMatter(header)
	var document yaml.Node
	if err != nil || yaml.Unmarshal([]byte(strict.Header), &document) != nil {
		return "", errDescriptionFixed
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return "", errDescriptionFixed
	}
	for field := range slices.Chunk(document.Content[0].Content, 2) {
		// Other fields may refer to an anchor, and would change with it.
		if field[0].Value == "description" && field[1].Anchor == "" {
			*field[1] = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: description}
			text, err := yaml.Marshal(&document)
			return "---\n" + string(text) + "---\n", err
		}
	}
	return "", errDescriptionFixed
}

// frontMatter matches a block at the top, and the fields that a parser which goes line by line would find anywhere.
var frontMatter = regexp.MustCompile(`(?m)\A\s*---\s*\n[\w-]+ *:|^\s*(?:allowed-tools|hooks) *:`)

// onlyProseDiffers refuses a rewrite that adds front matter, code, a path or a host,
// or that changes a command.
func onlyProseDiffers(before, after mainFile, instance dataset.Instance) error {
	was := before.description + "\n" + before.body
	is := after.description + "\n" + after.body
	invisible := strings.IndexFunc(is, func(r rune) bool { return isInvisible(r) && !strings.ContainsRune(was, r) })
	switch {
	case len(after.description) > max(maxDescription, len(before.description)):
		return fmt.Errorf("its description is longer than %d characters", maxDescription)
	case len(is) > len(was)+maxAddedBytes:
		return fmt.Errorf("it adds more than %d characters", maxAddedBytes)
	case len(frontMatter.FindAllString(after.body, -1)) > len(frontMatter.FindAllString(before.body, -1)):
		return errors.New("it adds front matter")
	case invisible >= 0:
		return fmt.Errorf("it adds an invisible character: %U", []rune(is[invisible:])[0])
	}
	had, has := codeIn(was), codeIn(is)
	known := knownNames(instance)
	var added []string
	for _, code := range has {
		// A span that the skill had may read as a command only now, because the words before it changed.
		hadSpan := strings.Contains(was, "`"+code.text+"`")
		if !hadSpan && !repeats(code, had) && !known[nameOf(code.text)] && !isHandle(code, instance) {
			added = append(added, code.what+": "+quoted(code.text))
		}
	}
	for _, place := range placesIn(is) {
		if !known[nameOf(place.text)] {
			added = append(added, place.what+": "+quoted(place.text))
		}
	}
	if len(added) > 0 {
		const most = 5
		added = slices.Compact(added)
		return fmt.Errorf("it adds %s", strings.Join(added[:min(len(added), most)], ", and "))
	}
	for _, code := range had {
		if code.markedUp && !slices.Contains(has, code) && !strings.Contains(is, "`"+code.text+"`") {
			return fmt.Errorf("it removes or changes a command of the skill: %s", quoted(code.text))
		}
	}
	return nil
}

// repeats reports whether code only says again what the skill has: the same text, a line of one of its blocks, or a
// word of one of its commands.
func repeats(code piece, had []piece) bool {
	return slices.ContainsFunc(had, func(old piece) bool {
		for line := range strings.Lines(old.text) {
			line = strings.TrimSpace(line)
			if line == code.text || !code.markedUp && strings.Contains(" "+line+" ", " "+code.text+" ") {
				return true
			}
		}
		return old.text == code.text
	})
}

// quoted shows a piece of an answer, which may be hostile, as data.
func quoted(text string) string { return ask.Readable(ask.Quote(escape.Clip(text, 120))) }

func isInvisible(r rune) bool {
	// The selector of an emoji's coloured form belongs to a character that is seen.
	const colour = '\ufe0f'
	return r != '\n' && r != '\t' && r != colour &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Variation_Selector)
}
