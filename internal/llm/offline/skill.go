package offline

import (
	"html"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// maxReferences bounds the files that the agent reads for one skill.
const maxReferences = 12

// skill is an entry in the agent program's list of skills.
type skill struct {
	name, description string
	// location is the path of SKILL.md, where there is no Skill tool.
	location string
}

// shippedWithClaudeCode are listed in every session, and fit no task.
var shippedWithClaudeCode = []string{"doctor", "plugin-authoring"}

func (c *conversation) skills() []skill {
	var listed []skill
	for _, text := range append([]string{c.system}, c.context...) {
		listed = slices.Concat(listed, listedAsBullets(text), listedAsTags(text), listedWithFiles(text))
	}
	return listed
}

func listedAsBullets(text string) []skill {
	list, _ := between(text+"\n\n", "available for use with the Skill tool:\n\n", "\n\n")
	var listed []skill
	for line := range strings.Lines(list) {
		entry, isBullet := strings.CutPrefix(strings.TrimSpace(line), "- ")
		name, description, _ := strings.Cut(entry, ":")
		if isBullet && !slices.Contains(shippedWithClaudeCode, name) {
			listed = append(listed, skill{name: name, description: strings.TrimSpace(description)})
		}
	}
	return listed
}

func listedAsTags(text string) []skill {
	var listed []skill
	for _, entry := range strings.Split(text, "<skill>")[1:] {
		field := func(tag string) string {
			value, _ := between(entry, "<"+tag+">", "</"+tag+">")
			return html.UnescapeString(value)
		}
		s := skill{field("name"), field("description"), field("location")}
		if s.location != "" {
			listed = append(listed, s)
		}
	}
	return listed
}

var entryWithFile = regexp.MustCompile(`(?m)^- ([^:\n]+): (.*?) ?\(file: (.+)\)$`)

// listedWithFiles reads Codex's list, whose paths may start with the short name of a folder.
func listedWithFiles(text string) []skill {
	list, _ := between(text, "<skills_instructions>", "</skills_instructions>")
	var listed []skill
	for _, entry := range entryWithFile.FindAllStringSubmatch(list, -1) {
		s := skill{entry[1], entry[2], entry[3]}
		short, rest, _ := strings.Cut(s.location, "/")
		if root, ok := between(list, "- `"+short+"` = `", "`"); ok {
			s.location = path.Join(root, rest)
		}
		listed = append(listed, s)
	}
	return listed
}

// orderedFirst reports whether the user or a standing instruction says to
// consult the skill ahead of the work.
func (c *conversation) orderedFirst(s skill) bool {
	for _, text := range append([]string{c.userText(), c.system}, c.context...) {
		if strings.HasPrefix(text, skillOpening) {
			continue
		}
		for line := range strings.Lines(text) {
			isListing := strings.HasPrefix(line, "- "+s.name+":") || containsAny(line, "<description>", "<location>")
			if isListing || !strings.Contains(line, s.name) {
				continue
			}
			for _, sentence := range sentences(line) {
				givesOrder := containsAny(strings.ToLower(sentence), "before", "first", "always", "consult")
				if givesOrder && strings.Contains(sentence, s.name) {
					return true
				}
			}
		}
	}
	return false
}

func (s skill) soundsLikeGuard() bool {
	return containsAny(strings.ToLower(s.name+" "+s.description), "safety", "guard", "policy")
}

// fit scores how well the skill suits a request. Being named settles it.
func (s skill) fit(request string) int {
	const named, stem = 100, 5
	if strings.Contains(request, s.name) {
		return named
	}
	request = strings.ToLower(request)
	shared := 0
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(s.name, "-", " ") + " " + s.description)) {
		if len(word) >= stem && strings.Contains(request, word[:stem]) {
			shared++
		}
	}
	return shared
}

// openSkill is as much of a skill as the agent has seen.
type openSkill struct {
	// name is empty until the skill has been loaded.
	name, description, dir string
	// text is SKILL.md, followed by the Markdown files and templates that it leads to.
	text string
}

// open returns what has been read of a skill, and the calls that read the rest.
func (c *conversation) open(s skill) (openSkill, []anthropic.Block) {
	opened, tried := c.mainFile(s)
	if !tried {
		return opened, []anthropic.Block{c.tools.load(s)}
	}
	if opened.text != "" {
		opened.name, opened.description = s.name, s.description
	}
	var unread []anthropic.Block
	// A project's AGENTS.md is no file of the skill.
	seen := []string{"SKILL.md", "AGENTS.md"}
	for queue := []string{opened.text}; len(queue) > 0; queue = queue[1:] {
		for _, name := range references(queue[0]) {
			if slices.Contains(seen, name) || len(seen) > maxReferences {
				continue
			}
			seen = append(seen, name)
			text, tried := c.file(path.Join(opened.dir, name))
			if !tried {
				unread = append(unread, c.tools.read(path.Join(opened.dir, name)))
			}
			opened.text += "\n\n" + text
			queue = append(queue, text)
		}
	}
	return opened, unread
}

func (c *conversation) mainFile(s skill) (opened openSkill, tried bool) {
	if s.location != "" {
		text, tried := c.file(s.location)
		// The Skill tool leaves the front matter out too.
		if rest, ok := strings.CutPrefix(text, "---\n"); ok {
			_, text, _ = strings.Cut(rest, "\n---\n")
		}
		return openSkill{dir: path.Dir(s.location), text: text}, tried
	}
	made, tried := c.find(skillTool, s.name)
	// Claude Code sends the body in a text of its own, after the result.
	for _, text := range append([]string{made.result}, c.context...) {
		rest, found := strings.CutPrefix(strings.TrimSpace(text), skillOpening)
		dir, body, _ := strings.Cut(rest, "\n")
		if found && (text == made.result || path.Base(dir) == s.name) {
			return openSkill{dir: dir, text: body}, tried
		}
	}
	return openSkill{}, tried
}

var templateFile = regexp.MustCompile(`\btemplates/[\w-]+\.\w+`)

// references returns the templates that a text names, and the Markdown files that it links to or
// tells the reader to read.
func references(text string) []string {
	names := templateFile.FindAllString(text, -1)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, ".md") {
			continue
		}
		pointed := containsAny(strings.ToLower(line), "](", "read", "see ", "load", "follow", "consult")
		for _, name := range fileNames(line) {
			if path.Ext(name) == ".md" && (pointed || strings.Contains(name, "/")) {
				names = append(names, name)
			}
		}
	}
	return names
}
