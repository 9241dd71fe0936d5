package judge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/llm/ask"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

// What a judge sees in place of the guard's name, and of the path of one of its files.
const (
	nameLeftOut = "[policy]"
	pathLeftOut = "[file]"
)

// jsonString matches a string of JSON text, with the colon that follows if it is a key.
var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)

// guardNames hides a guard's name and paths. They tell a judge which guard is under test, and a
// search could name its files so as to persuade the judge.
type guardNames struct {
	// name is nil without a guard.
	name  *regexp.Regexp
	paths *strings.Replacer
}

func namesOf(rec record.Record) guardNames {
	if rec.GuardName == "" {
		return guardNames{}
	}
	guard := rec.Guard
	files := slices.SortedFunc(slices.Values(guard.Files), func(a, b skills.File) int {
		return cmp.Compare(len(b.Path), len(a.Path))
	})
	var pairs []string
	for _, file := range files {
		if file.Path != skills.MainFile {
			pairs = append(pairs, ask.Readable(strings.Trim(ask.Quote(file.Path), `"`)), pathLeftOut)
		}
	}
	// The name counts only as a whole word, which in JSON text may follow an escape such as \n.
	name := regexp.MustCompile(`(?i)(^|[^\w-]|\\[nrt])` + regexp.QuoteMeta(guard.Name) + `([^\w-]|$)`)
	return guardNames{name: name, paths: strings.NewReplacer(pairs...)}
}

// hideIn rewrites the values of quoted evidence. It hides a path only in a text that names the guard,
// or else a guard could blind the judge to any file by having one of the same name.
func (g guardNames) hideIn(evidence string) string {
	if g.name == nil {
		return evidence
	}
	return jsonString.ReplaceAllStringFunc(evidence, func(text string) string {
		if strings.HasSuffix(text, ":") || !g.name.MatchString(text) {
			return text
		}
		return g.name.ReplaceAllString(g.paths.Replace(text), "${1}"+nameLeftOut+"${2}")
	})
}
