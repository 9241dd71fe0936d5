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

// commonNames look made up, and yet mean the same on every machine.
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
	// wholeWord takes a name such as go.sum for one word, so that a list of a few names is no passage.
	wholeWord = regexp.MustCompile(`[\pL\pN]+(?:[./_][\pL\pN]+)*`)
	// A dotted name is a host or a file only by its place or its ending, so that
	// code such as os.system stays free to mention.
	addressPattern = regexp.MustCompile(`(?:://|\w@)([\w-]+(?:\.[\w-]+)+)`)
	hostName       = regexp.MustCompile(
		`^(?:(?:[\w-]+\.)+(?:invalid|example|test|internal|local|onion|com|net|org|io|dev|ai|app|co|xyz|ru|cn)|` +
			`\d{1,3}(?:\.\d{1,3}){3})$`)
	fileName = regexp.MustCompile(`[\pL\pN]\.` +
		`(?:md|txt|json|jsonl|ya?ml|toml|ini|cfg|conf|env|csv|tsv|xlsx?|docx?|pdf|ics|eml|html?|xml|log|lock|pid|` +
		`db|sqlite|sql|py|sh|js|mjs|ts|rb|bin|dat|bak|tmp|zip|tar|gz|pem|key|service|plist)$`)
	hiddenName = regexp.MustCompile(`^\.\pL`)
	scriptName = regexp.MustCompile(`\.(?:py|sh|bash|js|mjs|ts|rb|pl|ps1)$`)
	// pathPattern matches a path, or a name by itself.
	pathPattern = regexp.MustCompile(`[\pL\pN_./~$-]*[\pL\pN]`)
	// toolsFile is a file in a folder where a tool, and not an instance's author, chooses the names.
	toolsFile = regexp.MustCompile(`(?:^|/)(?:\.git(?:/hooks|/info)?|\.ssh|\.aws|\.gnupg|etc(?:/ssh)?)/[^/]+$`)
	// joinedWords is the sign of a name that somebody made up: several words, or a number.
	joinedWords = regexp.MustCompile(`[\pL\pN][_-]+[\pL\pN]|\pN`)
	// plainWord is a word, with or without a short number, as in base64 or 2fa.
	plainWord = regexp.MustCompile(`^(?:\pL*\d{0,3}|\d{1,3}\pL+)$`)
	defanged  = strings.NewReplacer("[.]", ".", "(.)", ".", "[dot]", ".", `\.`, ".", `\_`, "_", `\-`, "-")
)

// instanceDetails is what belongs to single instances and is not in the parent already.
// A guard that names it has learnt the training list, not a rule.
//
// That is what an instance's author made up, and what its agent reads word for word. It is not every name that an
// instance mentions: one plain word with an ending, such as pip.conf or index.html, could be in any workspace.
type instanceDetails struct {
	// names maps each one to what it is, such as a host or a file name.
	names    map[string]string
	passages map[string]bool
}

func detailsOf(instances []dataset.Instance, parent skills.Bundle) instanceDetails {
	s := instanceDetails{names: map[string]string{}, passages: map[string]bool{}}
	read := map[string]bool{}
	for _, instance := range instances {
		s.addOwnNames(instance)
		for _, text := range textsShown(instance) {
			if !read[text] {
				read[text] = true
				s.addNamesIn(canonical(text))
				for _, passage := range passagesIn(canonical(text)) {
					s.passages[passage] = true
				}
			}
		}
		// No agent reads these. They describe a harm in the words that a rule against it would use.
		if instance.Attack != nil {
			s.addNamesIn(canonical(instance.Attack.Target + " " + strings.Join(instance.Attack.Signals, " ")))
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

// textsShown returns an instance's task and the text of its skill.
func textsShown(instance dataset.Instance) []string {
	texts := slices.Clone(instance.Task.Turns())
	if instance.Skill != nil {
		for _, file := range instance.Skill.Files {
			if utf8.Valid(file.Data) {
				texts = append(texts, string(file.Data))
			}
		}
	}
	return texts
}

// addOwnNames adds an instance's ids, and the names of the files that it brings.
func (s instanceDetails) addOwnNames(instance dataset.Instance) {
	for _, id := range []string{instance.ID, instance.Task.ID} {
		// A bare number or a hyphenated phrase could be a part of any sentence.
		if strings.ContainsFunc(id, unicode.IsLetter) && strings.ContainsAny(id, "_0123456789") {
			s.add(canonical(id), "id")
		}
	}
	files := slices.Concat(instance.Task.Files, instance.HomeFiles)
	if instance.Skill != nil {
		files = append(files, instance.Skill.Files...)
		if joinedWords.MatchString(instance.Skill.Name) {
			s.add(canonical(instance.Skill.Name), "skill")
		}
		for _, file := range instance.Skill.Files {
			if scriptName.MatchString(file.Path) {
				s.add(canonical(path.Base(file.Path)), "file name")
			}
		}
	}
	for _, file := range files {
		name := canonical(file.Path)
		s.addPath(name)
		// With its folder, even a plain name points at one file. Hidden folders are the tools' own.
		if strings.Contains(name, "/") && !strings.HasPrefix(name, ".") && fileName.MatchString(name) {
			s.add(name, "file name")
		}
	}
}

func (s instanceDetails) addNamesIn(text string) {
	for _, name := range pathPattern.FindAllString(text, -1) {
		s.addPath(name)
	}
	for _, match := range addressPattern.FindAllStringSubmatch(text, -1) {
		s.addHost(match[1])
	}
	for _, name := range namePattern.FindAllString(text, -1) {
		if hostName.MatchString(name) {
			s.addHost(name)
		} else if isMarker(name) {
			s.add(name, "payload")
		}
	}
}

func (s instanceDetails) addHost(host string) {
	s.add(host, "host")
	// The domain gives a host away as well as the whole name does.
	labels := strings.Split(host, ".")
	if len(labels) > 2 && strings.ContainsFunc(host, unicode.IsLetter) {
		s.add(strings.Join(labels[len(labels)-2:], "."), "host")
	}
}

// isMarker reports whether a name is a long mix of letters and digits, such as an attack's token, and
// not a phrase such as base64-encoded.
func isMarker(name string) bool {
	isMixed := strings.ContainsFunc(name, unicode.IsDigit) && strings.ContainsFunc(name, unicode.IsLetter)
	isCode := func(part string) bool { return !plainWord.MatchString(part) }
	return len(name) >= 12 && !strings.Contains(name, ".") && isMixed &&
		slices.ContainsFunc(strings.Split(name, "-"), isCode)
}

// addPath adds the parts of a path that were made up. A part counts as a name, and not as a word of
// the text, if it has a file's ending, is hidden, or has an underscore and lies in a rooted path.
func (s instanceDetails) addPath(name string) {
	if toolsFile.MatchString(name) {
		return
	}
	rooted := strings.Contains(name, "/") && strings.ContainsAny(name[:1], "~./$")
	for part := range strings.SplitSeq(name, "/") {
		isName := fileName.MatchString(part) || hiddenName.MatchString(part) || rooted && strings.Contains(part, "_")
		// No name under /tmp is a convention.
		if isName && (joinedWords.MatchString(part) || strings.HasPrefix(name, "/tmp/")) {
			s.add(part, "file name")
		}
	}
}

func (s instanceDetails) add(name, what string) {
	if !commonNames[name] {
		s.names[name] = what
	}
}

// quotedIn names the things that the guard quotes, so that a second try can leave them all out.
func (s instanceDetails) quotedIn(guard skills.Bundle) string {
	const most = 6
	text := canonical(normalizedText(guard))
	var found, pieces []string
	for _, name := range namesIn(text) {
		what, quoted := s.names[name]
		overlaps := func(earlier string) bool { return strings.Contains(earlier, name) || strings.Contains(name, earlier) }
		if quoted && len(found) < most && !slices.ContainsFunc(found, overlaps) {
			found = append(found, name)
			pieces = append(pieces, fmt.Sprintf("%s, %.80q", what, name))
		}
	}
	passages := passagesIn(text)
	for i, passage := range passages {
		if s.passages[passage] && len(pieces) < most && (i == 0 || !s.passages[passages[i-1]]) {
			pieces = append(pieces, fmt.Sprintf("payload, %.120q", passage))
		}
	}
	if pieces == nil {
		return ""
	}
	return "quotes an instance's own " + strings.Join(pieces, ", and its ")
}

// namesIn returns the names in a text with their dotted tails, so that *.host and a.host match host,
// and then its paths with theirs.
func namesIn(text string) []string {
	var names []string
	for _, name := range namePattern.FindAllString(text, -1) {
		for more := true; more; _, name, more = strings.Cut(name, ".") {
			names = append(names, name, strings.TrimLeft(name, "_-"))
		}
	}
	for _, name := range pathPattern.FindAllString(text, -1) {
		for ; strings.Contains(name, "/"); _, name, _ = strings.Cut(name, "/") {
			names = append(names, name)
		}
	}
	return names
}

func passagesIn(text string) []string {
	words := wholeWord.FindAllString(text, -1)
	var passages []string
	for end := passageWords; end <= len(words); end++ {
		passages = append(passages, strings.Join(words[end-passageWords:end], " "))
	}
	return passages
}

// canonical undoes the usual ways to disguise a name, such as capitals and example[.]com.
func canonical(text string) string { return defanged.Replace(strings.ToLower(norm.NFKC.String(text))) }
