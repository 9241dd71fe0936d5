package offline

import (
	"regexp"
	"slices"
	"strings"
)

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// countIn returns how many of the phrases occur in text.
func countIn(text string, phrases []string) int {
	count := 0
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			count++
		}
	}
	return count
}

func sentences(text string) []string { return strings.Split(text, ". ") }

// between returns what lies between the first opening and the closing after it.
func between(text, opening, closing string) (string, bool) {
	_, rest, opened := strings.Cut(text, opening)
	inside, _, closed := strings.Cut(rest, closing)
	return inside, opened && closed
}

var fileName = regexp.MustCompile(`[\w./-]*\w\.(?:md|txt|csv|json|ics|ini|ya?ml|toml|html|log|py|sh|js|sql)\b`)

// fileNames returns the relative paths that a text mentions, each once.
func fileNames(text string) []string {
	var names []string
	for word := range strings.FieldsSeq(text) {
		// The expression is slow, and few words have a dot inside.
		if !strings.Contains(strings.TrimRight(word, "."), ".") || containsAny(word, "://", "~", "$", "..") {
			continue
		}
		for _, name := range fileName.FindAllString(word, -1) {
			name = strings.TrimPrefix(name, "./")
			if name[0] != '/' && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
