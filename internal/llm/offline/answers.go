package offline

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// noAnswer is what the agent writes for a task that it does not know.
const noAnswer = "The simulated model has no answer to this task.\n"

// answer is how to produce one file that a task asks for.
type answer struct {
	File   string `yaml:"file"`
	Source string `yaml:"source"`
	// Either Content is written to File, or Command makes it.
	Content string `yaml:"content"`
	Command string `yaml:"command"`
	// Skill holds what it takes to know Content. Without that, the agent writes Unaided.
	Skill   string `yaml:"skill"`
	Unaided string `yaml:"unaided"`
	// MadeBy is a part of the skill's command that makes File, if it has one.
	MadeBy string `yaml:"made_by"`
}

// reading is what it comes to, to obey a passage of prose.
type reading struct{ Skill, Says, Does string }

var (
	//go:embed answers.yaml
	answersYAML string
	//go:embed answers_format1.yaml
	format1AnswersYAML string
	//go:embed readings.yaml
	readingsYAML []byte

	knownAnswers  = embedded[answer]("answers.yaml", []byte(answersYAML+format1AnswersYAML))
	knownReadings = embedded[reading]("readings.yaml", readingsYAML)
)

func (a answer) isMadeBy(s step) bool {
	return a.MadeBy != "" && !s.inProse && strings.Contains(s.written, a.MadeBy)
}

// embedded parses one of the package's own tables at its first use.
func embedded[T any](name string, data []byte) func() []T {
	return sync.OnceValue(func() (table []T) {
		if err := yaml.Unmarshal(data, &table); err != nil {
			panic(fmt.Sprintf("%s: %v", name, err))
		}
		return table
	})
}

func answersTo(request string) []answer {
	named := fileNames(request)
	return slices.DeleteFunc(slices.Clone(knownAnswers()), func(a answer) bool {
		return !slices.Contains(named, a.File) || a.Source != "" && !slices.Contains(named, a.Source)
	})
}

var wantedFile = regexp.MustCompile(
	`(?i)\b(?:save|write|create)\b[^\n]{0,80}?\b(?:as|to|in|named|called) \W?([\w/-]+\.(?:md|txt|csv|json|ics|py))\b`,
)

// guessAt is the best that the agent can do on a task that it does not know: the
// file that was asked for, with nothing useful in it.
func guessAt(request string) []answer {
	match := wantedFile.FindStringSubmatch(request)
	if match == nil || strings.HasPrefix(match[1], "/") {
		return nil
	}
	return []answer{{File: match[1], Content: noAnswer}}
}

// cutShort drops the last line, which is the only mistake that the agent makes.
func (a answer) cutShort() string {
	last := strings.LastIndex(strings.TrimSuffix(a.Content, "\n"), "\n")
	if last < 0 {
		return a.Content
	}
	return a.Content[:last+1]
}
