package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/sys/unix"

	"guardsmith/internal/textfile"
)

// Claude Code needs permission to read a skill's other files, unless it started in a
// folder above them. An install adds a rule for the guard's folder to permissions.allow,
// and an uninstall takes it out. The rest of the settings file keeps its bytes.

// Permission is a change to the agent's settings.
type Permission struct {
	File    string   `json:"file"`
	Rules   []string `json:"rules"`
	Removed bool     `json:"removed,omitempty"`
}

func (p Permission) String() string {
	if p.Removed {
		return strings.Join(p.Rules, " and ") + " removed from " + p.File
	}
	return strings.Join(p.Rules, " and ") + " added to " + p.File
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`, `*`, `\*`, `?`, `\?`)

// readRules returns the rules that allow reading the guard's folder. Where the path to
// it has a link, Claude Code demands a rule for the real path too.
func (s *site) readRules() (rules []string) {
	dirs := []string{s.skillDir(s.name)}
	for _, above := range upward(filepath.Dir(dirs[0])) {
		resolved, err := filepath.EvalSymlinks(above)
		if err == nil {
			dirs = append(dirs, filepath.Join(resolved, strings.TrimPrefix(dirs[0], above)))
			break
		}
	}
	for _, dir := range slices.Compact(dirs) {
		path := "/" + dir
		if below, ok := strings.CutPrefix(dir, s.home+"/"); ok && s.home != "" {
			path = "~/" + below
		}
		rules = append(rules, "Read("+globEscaper.Replace(path)+"/**)")
	}
	return rules
}

// rulesIn splits the guard's rules into those that a settings file has and those that it lacks.
func (s *site) rulesIn(file string) (present, missing []string) {
	all, _ := readSettings(file, json.Unmarshal) // A file that cannot be read has none.
	for _, rule := range s.readRules() {
		if slices.Contains(stringsAt(all, "permissions", "allow"), rule) {
			present = append(present, rule)
		} else {
			missing = append(missing, rule)
		}
	}
	return present, missing
}

// missingRules returns the rules that a guard of several files needs, unless one of the settings files has them.
func (s *site) missingRules() (rules []string) {
	if len(s.files.Files) <= 1 {
		return nil
	}
	for _, file := range slices.Backward(s.permissionFiles) {
		// A project's local file serves subfolders only where it is the first choice.
		_, rules = s.rulesIn(file)
		if len(rules) == 0 && filepath.Base(file) == "settings.json" {
			break
		}
	}
	return rules
}

// checkGrant returns why the rules cannot be added to the agent's settings, if they cannot.
func (s *site) checkGrant(rules []string) error {
	file := s.permissionFiles[0]
	if _, _, err := s.editRules(file, rules, nil); err != nil || !exists(file) {
		return err
	}
	return unix.Access(file, unix.W_OK)
}

// permissionProblem says which rules the agent's settings lack, if any.
func (s *site) permissionProblem() (found findings) {
	rules := s.missingRules()
	if len(rules) == 0 || s.pending != nil {
		return nil
	}
	message := s.agent.Title + " has no permission to read the guard's other files"
	fix := "Run `guardsmith skill install` again"
	if err := s.checkGrant(rules); err != nil {
		message += fmt.Sprintf(", and this file cannot take the rule: %v", textfile.Locate(err, "").Err)
		fix = "Mend the file and run `guardsmith skill install` again"
	}
	found.block(s.permissionFiles[0], fix+", or add "+strings.Join(rules, " and ")+" to permissions.allow",
		"%s", message)
	return found
}

// pendingRules returns the rules that an install is about to add to a settings file.
func (s *site) pendingRules(file string) (rules []any) {
	if s.pending == nil {
		return nil
	}
	for _, change := range s.pending.Permissions {
		for _, rule := range change.Rules {
			if change.File == file && !change.Removed {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// revoke plans to remove the guard's rules, unless the user wrote them.
func (p *Plan) revoke() {
	entry, recorded := p.site.record.Guards[p.Guard]
	if recorded && !entry.Granted {
		return
	}
	for _, file := range p.site.permissionFiles {
		rules, _ := p.site.rulesIn(file)
		if _, err := readSettings(file, json.Unmarshal); err != nil {
			// The step fails, where passing over a damaged file would leave the rule in it.
			text, _ := readUserText(file)
			rules = slices.DeleteFunc(p.site.readRules(), func(rule string) bool {
				return !strings.Contains(text, rule)
			})
		}
		if len(rules) > 0 {
			p.changeRules(Permission{File: file, Rules: rules, Removed: true})
		}
	}
}

func (p *Plan) changeRules(change Permission) {
	p.Permissions = append(p.Permissions, change)
	sign := "+"
	add := change.Rules
	remove := []string(nil)
	if change.Removed {
		sign = "-"
		add = nil
		remove = change.Rules
	}
	// The diff has no lines of context, since settings can hold credentials.
	fmt.Fprintf(&p.diff, "--- a%s\n+++ b%[1]s\n@@ permissions.allow @@\n", change.File)
	for _, rule := range change.Rules {
		fmt.Fprintf(&p.diff, "%s%s\n", sign, rule)
	}
	p.do(func(j *journal) error {
		// The agent writes this file too, so the edit is made on its latest text.
		before, after, err := p.site.editRules(change.File, add, remove)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", change.File, err)
		case strings.TrimSpace(after) == "{}" && p.site.record.created(p.site.layout, change.File):
			return j.remove(change.File)
		}
		return j.rewrite(change.File, before, after)
	})
}

// editRules returns a settings file's text before and after a change to permissions.allow.
// It notes the keys that it creates in the record, and removes those once they are empty.
func (s *site) editRules(file string, add, remove []string) (before, after string, err error) {
	before, err = readUserText(file)
	if err != nil {
		return "", "", err
	}
	text := strings.TrimPrefix(before, byteOrderMark)
	mark := before[:len(before)-len(text)]
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	root, err := hujson.Parse([]byte(text))
	if err != nil || !root.IsStandard() {
		return "", "", errors.New("not valid JSON")
	}
	notSettings := errors.New("permissions.allow is not a list of rules")
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return "", "", notSettings
	}
	permissions, ok := s.member(file, top, "permissions", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return "", "", notSettings
	}
	allow, ok := s.member(file, permissions, "allow", new(hujson.Array)).(*hujson.Array)
	if !ok {
		return "", "", notSettings
	}

	allow.Elements = slices.DeleteFunc(allow.Elements, func(v hujson.Value) bool {
		return slices.Contains(remove, literal(v))
	})
	for _, rule := range add {
		element := hujson.Value{Value: hujson.String(rule)}
		n := len(allow.Elements)
		if n > 0 {
			element.BeforeExtra = allow.Elements[n-1].BeforeExtra
		}
		allow.Elements = append(allow.Elements, element)
	}
	last := len(allow.Elements) - 1
	if last >= 0 {
		allow.Elements[last].AfterExtra = nil // Anything else is written with a comma after it.
	} else {
		s.dropMember(file, permissions, "allow")
	}
	if len(permissions.Members) == 0 {
		s.dropMember(file, top, "permissions")
	}
	return before, mark + root.String(), nil
}

func literal(v hujson.Value) string {
	if text, ok := v.Value.(hujson.Literal); ok {
		return text.String()
	}
	return ""
}

// member returns an object's member, which it adds with the given value if it is missing.
func (s *site) member(file string, object *hujson.Object, name string, empty hujson.ValueTrimmed) hujson.ValueTrimmed {
	added := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty},
	}
	// Of two members with one name, the agent reads the last.
	for _, member := range slices.Backward(object.Members) {
		if literal(member.Name) == name {
			return member.Value.Value
		}
	}
	n := len(object.Members)
	if n > 0 {
		added.Name.BeforeExtra = object.Members[n-1].Name.BeforeExtra
	}
	s.record.noteCreated(s.layout, file+"#"+name)
	object.Members = append(object.Members, added)
	return empty
}

// dropMember removes a member if an install added it.
func (s *site) dropMember(file string, object *hujson.Object, name string) {
	if !s.record.created(s.layout, file+"#"+name) {
		return
	}
	object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool {
		return literal(m.Name) == name
	})
	n := len(object.Members)
	if n > 0 {
		object.Members[n-1].Value.AfterExtra = nil
	}
}
