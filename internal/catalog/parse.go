package catalog

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// maxBytes bounds a description, which travels with every record.
const maxBytes = 32 << 10

var (
	keys = []string{
		"name", "title", "tested_version", "command", "resume", "api", "env", "files", "program", "folder", "helpers",
		"npm", "npm_binary", "skill_dir", "lower_skill_dir", "overriding_skill_dirs", "name_listing", "instruction_file",
		"system_prompt_file", "tools", "failure", "success", "refusal_prefix", "context_prefixes", "housekeeping",
		"features", "raw_events",
	}
	// required holds an example of each key that an own agent needs.
	required = [][2]string{
		{"name", "my-agent"}, {"command", "my-agent --headless"}, {"api", Chat}, {"skill_dir", ".agents/skills"},
		{"instruction_file", "AGENTS.md"}, {"tools", "{bash: shell}"},
	}
	// agentName is safe in a task queue, a store's key and a file's name.
	agentName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
)

// IsFile reports whether a value of agent.name names a description.
func IsFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// Read reads the description of an own agent. Mistakes in its fields come as a fault.List.
func Read(file string) (Agent, error) {
	text, err := textfile.ReadText(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxBytes)
	if err != nil {
		return Agent{}, fault.List{textfile.Locate(err, file)}
	}
	return parse(text, file, true)
}

func parse(text, source string, own bool) (Agent, error) {
	file, err := textfile.YAML(text, 1)
	if err == nil && file.Kind != textfile.Map {
		err = fault.Inputf("this is not the description of an agent").
			WithFix("Write `key: value` lines, beginning with name and command")
	}
	if err != nil {
		return Agent{}, fault.List{textfile.Locate(err, source)}
	}
	a := readAgent(file)
	if own {
		a.Own, a.Version = true, ""
		refuseOtherKeys(file, keys...)
		a.checkOwn(file)
	} else {
		refuseOtherKeys(file, append([]string{"refines"}, keys...)...)
		a.Refines, _ = file.Get("refines").Bool()
		a.External = a.Program != ""
	}
	var mistakes fault.List
	for _, found := range file.Errors() {
		located := textfile.Locate(found, source)
		if !slices.ContainsFunc(mistakes, func(e *fault.Error) bool { return e.Error() == located.Error() }) {
			mistakes = append(mistakes, located)
		}
	}
	if len(mistakes) > 0 {
		return Agent{}, mistakes
	}
	return a, nil
}

func readAgent(file textfile.Value) Agent {
	a := Agent{
		Name: strings.ToLower(file.Get("name").Text()), Version: file.Get("tested_version").Text(),
		Invocation: readInvocation(file),
		SkillDir:   localPath(file.Get("skill_dir")), LowerSkillDir: localPath(file.Get("lower_skill_dir")),
		NameListing:     template(file.Get("name_listing"), []string{"name"}),
		InstructionFile: localPath(file.Get("instruction_file")),
		Failure:         readPattern(file.Get("failure")), Success: readPattern(file.Get("success")),
		RefusalPrefix: file.Get("refusal_prefix").Text(), ContextPrefixes: texts(file.Get("context_prefixes")),
		RawEvents: cmp.Or(oneOf(file.Get("raw_events"), StreamEvents, MessageEvents), MessageEvents),
		Tools:     map[string]ToolKind{}, Arguments: map[string]Tool{},
	}
	a.Title = cmp.Or(file.Get("title").Text(), a.Name)
	a.Installation = readInstallation(file, a.Invocation)
	for _, item := range file.Get("overriding_skill_dirs").Items() {
		a.OverridingSkillDirs = append(a.OverridingSkillDirs, localPath(item))
	}
	for _, item := range file.Get("features").Items() {
		a.Features = append(a.Features, oneOf(item, LoadTimeCommands, SkillHooks, ToolGrants, PermissionModes))
	}
	for _, item := range file.Get("housekeeping").Items() {
		a.Housekeeping = append(a.Housekeeping, readPathPattern(item))
	}
	for _, field := range entries(file.Get("tools")) {
		tool := readTool(field)
		a.Arguments[field.Key] = tool
		if tool.Kind != otherKind {
			a.Tools[field.Key] = tool.Kind
		}
	}
	return a
}

func (a Agent) checkOwn(file textfile.Value) {
	for _, need := range required {
		value := file.Get(need[0])
		if len(value.Items()) == 0 {
			_ = value.Refuse("%s is missing", need[0]).WithFix("Add a line such as `%s: %s`", need[0], need[1])
		}
	}
	if a.Name != "" && !agentName.MatchString(a.Name) {
		_ = file.Get("name").Refuse("%.60q cannot name an agent", a.Name).
			WithFix("Use up to 40 letters, digits, hyphens and underscores")
	}
	if slices.Contains([]string{ClaudeCode, OpenClaw, Codex, Builtin}, a.Name) {
		_ = file.Get("name").Refuse("%s is the name of a bundled agent", a.Name).WithFix("Choose another")
	}
	if len(a.Arguments) > 0 && a.FirstTool(ToolShell, func(string) bool { return true }) == "" {
		_ = file.Get("tools").Refuse("no tool has the kind shell, so no skill's script could run").
			WithFix("List the tool that runs commands, as in `bash: shell`")
	}
	if a.Has(PermissionModes) {
		_ = file.Get("features").Refuse("only Claude Code has %s", PermissionModes).WithFix("Remove that feature")
	}
	if a.Failure != nil && a.Success != nil {
		_ = file.Get("success").Refuse("failure and success exclude each other").WithFix("Keep one of them")
	}
	if a.NameListing != "" && !strings.Contains(a.NameListing, "{{name}}") {
		_ = file.Get("name_listing").Refuse("name_listing lacks {{name}}").WithFix("Put it where the skill's name stands")
	}
}

// otherKind is how a description lists a tool that is of no kind.
const otherKind ToolKind = "other"

// readTool takes a kind alone, or a kind with the names of the tool's arguments.
func readTool(value textfile.Value) Tool {
	kind := value
	var t Tool
	if value.Kind == textfile.Map {
		refuseOtherKeys(value, "kind", "command", "path", "content", "url", "skill")
		kind = value.Get("kind")
		t = Tool{
			Command: value.Get("command").Text(), Path: value.Get("path").Text(), Content: value.Get("content").Text(),
			URL: value.Get("url").Text(), Skill: value.Get("skill").Text(),
		}
	}
	t.Kind = oneOf(kind, ToolShell, ToolRead, ToolList, ToolWrite, ToolEdit, ToolSkill, ToolWebFetch, ToolWebSearch,
		ToolQuestion, ToolSearch, otherKind)
	switch t.Kind {
	case "":
		if kind.Text() == "" {
			_ = value.Refuse("the tool %.40q has no kind", value.Key).WithFix("Write it like `%s: shell`", value.Key)
		}
	case ToolShell:
		t.Command = cmp.Or(t.Command, "command")
	case ToolRead:
		t.Path = cmp.Or(t.Path, "path")
	case ToolWrite:
		t.Path, t.Content = cmp.Or(t.Path, "path"), cmp.Or(t.Content, "content")
	case ToolEdit:
		// A tool that applies a patch has content and no path.
		if t.Content == "" {
			t.Path = cmp.Or(t.Path, "path")
		}
	case ToolSkill:
		t.Skill = cmp.Or(t.Skill, "skill")
	case ToolWebFetch:
		t.URL = cmp.Or(t.URL, "url")
	}
	return t
}

func readPattern(value textfile.Value) *regexp.Regexp {
	if value.Text() == "" {
		return nil
	}
	return compile(value, strings.TrimSuffix(value.Verbatim(), "\n"))
}

func compile(at textfile.Value, text string) *regexp.Regexp {
	pattern, err := regexp.Compile(text)
	if err != nil {
		_ = at.Refuse("%w", err).WithFix("Write a regular expression in Go's syntax, in single quotes")
	}
	return pattern
}

func readPathPattern(value textfile.Value) PathPattern {
	text := value.Text()
	if strings.Contains(text, "/*") {
		_ = value.Refuse("%.80q is a glob, and a regular expression is needed", text).WithFix("Write .* for *")
		return PathPattern{}
	}
	for _, area := range []string{"~/", "/tmp/", "./"} {
		// The rest is compiled alone first, so that its brackets cannot reach beyond the area.
		if rest, ok := strings.CutPrefix(text, area); ok {
			if compile(value, rest) == nil {
				return PathPattern{}
			}
			return PathPattern{text, compile(value, "^"+regexp.QuoteMeta(area)+"("+rest+")$")}
		}
	}
	_ = value.Refuse("%.80q is in none of the sandbox's folders", text).WithFix("Start it with ~/, /tmp/ or ./")
	return PathPattern{}
}

func isBelow(name string) bool { return filepath.IsLocal(name) && path.Clean(name) != "." }

func localPath(value textfile.Value) string {
	name := value.Text()
	if name == "" {
		return ""
	}
	if !isBelow(name) || strings.HasPrefix(name, "~") || strings.Contains(name, `\`) {
		_ = value.Refuse("%s is %.80q, which is not a relative path with forward slashes", value.Key, name).
			WithFix("Write it as the agent finds it in a project, like .agents/skills or AGENTS.md")
	}
	return path.Clean(name)
}

// oneOf returns the choice that a value gives, whatever its case and its hyphens, or "".
func oneOf[T ~string](value textfile.Value, choices ...T) T {
	plain := strings.NewReplacer("_", " ", "-", " ").Replace
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if strings.EqualFold(plain(names[i]), plain(value.Text())) {
			return choice
		}
	}
	if value.Text() != "" {
		_ = value.Refuse("%s cannot be %.40q", value.Key, value.Text()).WithFix("Choose from %s", strings.Join(names, ", "))
	}
	return ""
}

func texts(value textfile.Value) (all []string) {
	for _, item := range value.Items() {
		if item.Text() != "" {
			all = append(all, item.Text())
		}
	}
	return all
}

// entries returns the fields of a map whose keys are the author's own.
func entries(value textfile.Value) []textfile.Value {
	if value.Kind != textfile.Map && len(value.Items()) > 0 {
		_ = value.Refuse("%s must be a map", value.Key).WithFix("Write indented `name: value` lines under it")
	}
	seen := map[string]bool{}
	for _, field := range value.Fields() {
		if seen[field.Key] {
			_ = field.Refuse("%.40q is given twice", field.Key).WithFix("Keep one of them")
		}
		seen[field.Key] = true
	}
	return value.Fields()
}

func refuseOtherKeys(value textfile.Value, allowed ...string) {
	for _, field := range value.Fields() {
		if !slices.ContainsFunc(allowed, field.HasKey) {
			_ = field.Refuse("unknown key %.40q", field.Key).WithFix("Choose from %s", strings.Join(allowed, ", "))
		}
	}
}
