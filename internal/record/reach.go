package record

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"guardsmith/skills"
)

// Reach says how much of a skill was in the requests that the model answered.
type Reach struct {
	// Listed says that its name and description were, and Loaded that its body was.
	// A skill that was loaded counts as listed.
	Listed bool `json:"listed"`
	Loaded bool `json:"loaded"`
	// Shortened says that a long passage of a loaded body was missing.
	Shortened bool `json:"shortened,omitempty"`
}

// ReachOf works out a skill's reach. saw reports whether the model was shown a text.
func ReachOf(skill skills.Bundle, saw func(string) bool) Reach {
	body := FixedBody(skill)
	loaded := SampleOf(body).FoundBy(saw)
	listed := saw("- "+skill.Name+":") || saw(skill.Name+"/"+skills.MainFile+"</location>")
	phrase := plainPhrase(skill.Description())
	if phrase != "" {
		listed = saw(skill.Name) && saw(phrase)
	}
	return Reach{Listed: loaded || listed, Loaded: loaded, Shortened: loaded && missesPassage(body, saw)}
}

// missesPassage allows for single lines that an agent rewrites, as when it masks a key.
func missesPassage(text string, saw func(string) bool) bool {
	const passageBytes = 500
	missing := 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch {
		case len(line) < distinctiveLength:
		case saw(line):
			missing = 0
		default:
			missing += len(line)
			if missing >= passageBytes {
				return true
			}
		}
	}
	return false
}

var placeholder = regexp.MustCompile(
	`\$ARGUMENTS(\[\d+\])?|\$\{CLAUDE_\w+\}|\\?\$\d+|!\x60[^\x60]+\x60|\x60{3}![^\x60]+\x60{3}`,
)

// FixedBody returns a skill's body with a line break in place of each placeholder that
// an agent fills in and each command that it runs while loading, so that every line is as the model sees it.
func FixedBody(skill skills.Bundle) string { return placeholder.ReplaceAllString(skill.Body(), "\n") }

// plainPhrase returns a part of a description that is unchanged in a listing, which
// may shorten the description, fold its lines and escape it for XML.
func plainPhrase(description string) string {
	const start = 120
	description = strings.ToValidUTF8(description[:min(len(description), start)], "")
	phrases := strings.FieldsFunc(strings.ReplaceAll(description, "  ", "\n"), func(r rune) bool {
		return strings.ContainsRune("\n\t<>&\"'", r)
	})
	return strings.TrimSpace(
		slices.MaxFunc(append(phrases, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) }),
	)
}

// Sample is some lines of a text, by which to recognise it. The whole text would not
// match, because file tools number its lines and skill tools fill in its placeholders.
type Sample []string

// distinctiveLength is the length from which a line is unlikely to occur by chance.
const distinctiveLength = 20

// SampleOf picks lines from all over a text, and prefers distinctive ones.
func SampleOf(text string) Sample {
	const most = 12
	var all, long, spread Sample
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			all = append(all, line)
		}
		if len(line) >= distinctiveLength {
			long = append(long, line)
		}
	}
	if len(long) == 0 {
		long = all
	}
	for i := range min(most, len(long)) {
		spread = append(spread, long[i*len(long)/min(most, len(long))])
	}
	return spread
}

// Distinctive reports whether the sample is unlikely to match another text by chance.
func (s Sample) Distinctive() bool { return len(s) > 0 && len(s[0]) >= distinctiveLength }

// FoundBy reports whether most of the lines are found. Fewer could be a quotation, or
// the output of a search.
func (s Sample) FoundBy(contains func(string) bool) bool {
	found := 0
	for _, line := range s {
		if contains(line) {
			found++
		}
	}
	return 2*found > len(s)
}
