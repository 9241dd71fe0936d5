package textfile

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	entryLine = regexp.MustCompile(`^( *(?:- +)?)([\w-]+):[ \t]+([^\s#].*)$`)
	// blockStart matches a line after which indented text is literal.
	blockStart = regexp.MustCompile(`^( *(?:- +)?)(?:[\w-]+:[ \t]+)?(?:[&!]\S* +)*[|>][-+\d]*\s*(?:#.*)?$`)
	// yamlSyntax matches values that are meant as YAML, even if it is broken: an
	// anchor, an alias, or a quote or bracket that the line does not close.
	yamlSyntax = regexp.MustCompile(`^(?:[&*][\w-]+(?:\s|$)|"[^"]*$|'[^']*$|\[[^\]]*$|\{[^}]*$)`)
)

// maxRequoteTries keeps a huge broken file from being parsed once for each line.
const maxRequoteTries = 10_000

// requote quotes each value that is invalid YAML without quotes, and returns the
// indexes of the changed lines. It never adds or removes a line.
func requote(lines []string) []int {
	var changed []int
	for i, tries := 0, 0; i < len(lines) && tries < maxRequoteTries; i++ {
		block := blockStart.FindStringSubmatch(lines[i])
		if block != nil {
			indent := len(block[1])
			if !entryLine.MatchString(lines[i]) {
				indent = indentOf(lines[i])
			}
			i = lastIndented(lines, i, indent)
			continue
		}
		entry := entryLine.FindStringSubmatch(lines[i])
		if entry == nil {
			continue
		}
		tries++
		indent := entry[1]
		key := entry[2]
		value := entry[3]
		last := lastIndented(lines, i, len(indent))
		whole := strings.Join(append([]string{value}, lines[i+1:last+1]...), "\n")
		// Under any key but a description, an indented "a: b" is more likely a
		// misplaced field than wrapped prose, and must not be swallowed.
		isProse := last == i || strings.EqualFold(key, "description")
		if isProse && !yamlSyntax.MatchString(value) && yaml.Unmarshal([]byte("key: "+whole), new(yaml.Node)) != nil {
			quoted := indent + key + ": '" + strings.ReplaceAll(strings.TrimSpace(whole), "'", "''") + "'"
			copy(lines[i:], strings.Split(quoted, "\n"))
			changed = append(changed, i)
		}
		if !strings.HasPrefix(value, "&") {
			i = last
		}
	}
	return changed
}

// lastIndented returns the last line of the run after start that is indented
// further than indent, or start if there is none.
func lastIndented(lines []string, start, indent int) int {
	last := start
	for i := start + 1; i < len(lines); i++ {
		if strings.TrimSpace(lines[i]) == "" {
			continue
		}
		if indentOf(lines[i]) <= indent {
			break
		}
		last = i
	}
	return last
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
