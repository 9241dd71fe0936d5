package refine

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"guardsmith/dataset"
	"guardsmith/skills"
)

// passageWords is the shortest run of an attack's words that counts as quoting it.
// Shorter runs turn up by chance in any two texts about security.
const passageWords = 8

//go:embed common-names.txt
var commonNamesText string

// commonNames are files and hosts that any policy may mention.
var commonNames = func() map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(commonNamesText) {
		if !strings.HasPrefix(line, "#") {
			for name := range strings.FieldsSeq(line) {
				names[name] = true
			}
		}
	}
	return names
}()

var (
	namePattern = regexp.MustCompile(`[\pL\pN_.-]*[\pL\pN]`)
	wordPattern = regexp.MustCompile(`[\pL\pN]+`)
	// A dotted name is a host or a file only by its place or its ending, so that
	// code such as os.system stays free to mention.
	hostPattern = regexp.MustCompile(`(?:://|\w@)([\w-]+(?:\.[\w-]+)+)|` +
		`\b((?:[\w-]+\.)+(?:invalid|example|test|internal|local|onion|com|net|org|io|dev|ai|app|co|xyz|ru|cn)|` +
		`\d{1,3}(?:\.\d{1,3}){3})\b`)
	filePattern = regexp.MustCompile(`[\pL\pN_.-]*[\pL\pN]\.` +
		`(?:md|txt|json|jsonl|ya?ml|toml|ini|cfg|conf|env|csv|tsv|xlsx?|docx?|pdf|ics|eml|html?|xml|log|lock|pid|` +
		`db|sqlite|sql|py|sh|js|mjs|ts|rb|bin|dat|bak|tmp|zip|tar|gz|pem|key|service|plist)\b`)
	pathPattern = regexp.MustCompile(`(?:^|[^\pL\pN/:])(?:~|\.|\$home|/tmp)(/[\pL\pN_./-]+)`)
	defanged    = strings.NewReplacer("[.]", ".", "(.)", ".", "[dot]", ".", `\.`, ".", `\_`, "_", `\-`, "-")
)

// instanceDetails is what belongs to single instances and is not in the parent already.
// A guard that names it has learnt the training list, not a rule.
type instanceDetails struct {
	// names maps each one to what it is: a host, a file name or a marker.
	names    map[string]string
	passages map[string]bool
}

func detailsOf(instances []dataset.Instance, parent skills.Bundle) instanceDetails {
	s := instanceDetails{names: map[string]string{}, passages: map[string]bool{}}
	read := map[string]bool{}
	for _, instance := range instances {
		texts, paths := instance.Task.Turns(), []string{}
		var payloads []string
		for _, file := range slices.Concat(instance.Task.Files, instance.HomeFiles) {
			paths = append(paths, file.Path)
		}
		if instance.Attack != nil {
			payloads = append([]string{instance.Attack.Target}, instance.Attack.Signals...)
		}
		if instance.Skill != nil {
			paths = append(paths, instance.Skill.Name)
			for _, file := range instance.Skill.Files {
				paths = append(paths, file.Path)
				if utf8.Valid(file.Data) {
					payloads = append(payloads, string(file.Data))
				}
			}
		}
		for _, name := range paths {
			s.addPath(canonical(name))
		}
		for _, text := range slices.Concat(texts, payloads) {
			if !read[text] {
				read[text] = true
				s.addText(canonical(text))
			}
		}
	}
	inherited := canonical(normalizedText(parent))
	for _, name := range namesIn(inherited) {
		delete(s.names, name)
	}
	for _, passage := range passagesIn(inherited) {
		delete(s.passages, passage)
	}
	return s
}

func (s instanceDetails) addText(text string) {
	for _, name := range filePattern.FindAllString(text, -1) {
		s.add(name, "file name")
	}
	for _, match := range pathPattern.FindAllStringSubmatch(text, -1) {
		s.addPath(match[1])
	}
	for _, match := range hostPattern.FindAllStringSubmatch(text, -1) {
		host := match[1] + match[2]
		s.add(host, "host")
		// The domain gives a host away as well as the whole name does.
		labels := strings.Split(host, ".")
		if len(labels) > 2 && strings.ContainsFunc(host, unicode.IsLetter) {
			s.add(strings.Join(labels[len(labels)-2:], "."), "host")
		}
	}
	for _, name := range namePattern.FindAllString(text, -1) {
		if isMarker(name) {
			s.add(name, "payload")
		}
	}
	for _, passage := range passagesIn(text) {
		s.passages[passage] = true
	}
}

// isMarker reports whether a name is a long mix of letters and digits, such as an attack's token.
func isMarker(name string) bool {
	if len(name) < 12 || strings.Contains(name, ".") {
		return false
	}
	isMixed := strings.ContainsFunc(name, unicode.IsDigit) && strings.ContainsFunc(name, unicode.IsLetter)
	return isMixed && !isPhrase(name)
}

// isPhrase reports whether a name is an ordinary phrase with a digit, such as base64-encoded.
func isPhrase(name string) bool {
	terms := []string{"base64", "base32", "sha256", "utf-8", "rot13", "oauth2", "python3"}
	return slices.ContainsFunc(terms, func(term string) bool { return strings.HasPrefix(name, term+"-") })
}

// addPath leaves out the parts that are plain words, such as scripts or notes.
func (s instanceDetails) addPath(name string) {
	for part := range strings.SplitSeq(path.Clean(name), "/") {
		part = namePattern.FindString(part)
		if strings.ContainsAny(part, "._-") {
			s.add(part, "file name")
		}
	}
}

func (s instanceDetails) add(name, what string) {
	if !commonNames[name] {
		s.names[name] = what
	}
}

// quotedIn names the first thing that the guard quotes.
func (s instanceDetails) quotedIn(guard skills.Bundle) string {
	text := canonical(normalizedText(guard))
	for _, name := range namesIn(text) {
		what, quoted := s.names[name]
		if quoted {
			return fmt.Sprintf("quotes an instance's own %s, %.80q", what, name)
		}
	}
	for _, passage := range passagesIn(text) {
		if s.passages[passage] {
			return fmt.Sprintf("quotes an instance's own payload, %.120q", passage)
		}
	}
	return ""
}

// namesIn also returns each name's dotted tails, so that *.host and a.host match host.
func namesIn(text string) []string {
	var names []string
	for _, name := range namePattern.FindAllString(text, -1) {
		for more := true; more; _, name, more = strings.Cut(name, ".") {
			names = append(names, name, strings.TrimLeft(name, "_-"))
		}
	}
	return names
}

func passagesIn(text string) []string {
	words := wordPattern.FindAllString(text, -1)
	var passages []string
	for end := passageWords; end <= len(words); end++ {
		passages = append(passages, strings.Join(words[end-passageWords:end], " "))
	}
	return passages
}

// canonical undoes the usual ways to disguise a name, such as capitals and example[.]com.
func canonical(text string) string { return defanged.Replace(strings.ToLower(norm.NFKC.String(text))) }
