package install

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// A plugin of Claude Code can bring neither a CLAUDE.md nor a permission rule, so hooks do the work of both.
var claudeCodePlugin = pluginFormat{
	prefixesSkills: true,
	// Of a hook's text over 10,000 characters, the model gets only a preview.
	maxInstruction: 9500,
	problems:       claudeCodePluginProblems,
	manifests:      claudeCodeManifests,
	carriers:       claudeCodeHooks,
	steps: func(name, dir string) []string {
		return []string{"claude plugin marketplace add " + dir, "claude plugin install " + pluginID(name)}
	},
	limits: []string{
		"Hooks bring the instruction, and allow reading the guard's files. They need `sh`, and `disableAllHooks` or " +
			"an organisation's `allowManagedHooksOnly` stops them.",
		"Claude Code reads a marketplace that was added as a folder where it is, so keep the folder there.",
	},
	installed: claudeCodePlugins,
}

func claudeCodeManifests(p *Package) []skills.File {
	author := settings{"name": p.author}
	return []skills.File{
		p.manifest(".claude-plugin/plugin.json", settings{"author": author, "keywords": []string{"guard", "security"}}),
		jsonFile(".claude-plugin/marketplace.json", settings{
			"name": marketplacePrefix + p.Name, "owner": author, "description": "The guard " + p.Name + ".",
			"plugins": []settings{{"name": p.Name, "source": "./", "description": p.guard.Description()}},
		}),
	}
}

const hooksFile = "hooks/hooks.json"

func commandHook(command string) settings {
	return settings{"hooks": []settings{{"type": "command", "command": command}}}
}

// instructionHooks gives the instruction to each session, again after compaction, and to each subagent.
// The agent puts the plugin's folder into the variable root.
func instructionHooks(p *Package, root string) (hooks settings, files []skills.File) {
	hooks = settings{}
	for _, event := range []string{"SessionStart", "SubagentStart"} {
		file := "hooks/" + event + ".json"
		hooks[event] = []settings{commandHook(`cat "${` + root + `}/` + file + `"`)}
		files = append(files, jsonFile(file, settings{
			"hookSpecificOutput": settings{"hookEventName": event, "additionalContext": p.Instruction},
		}))
	}
	return hooks, files
}

func claudeCodeHooks(p *Package) []skills.File {
	hooks, files := instructionHooks(p, "CLAUDE_PLUGIN_ROOT")
	var paths []string
	for _, file := range p.guard.Files {
		quoted := strings.TrimSpace(string(jsonFile("", p.skillPath(file.Path)).Data))
		paths = append(paths, quoted[1:len(quoted)-1])
	}
	// The Skill tool needs no permission, and loads SKILL.md.
	if len(paths) > 1 {
		const script = "hooks/allow-read.sh"
		allow := commandHook(`sh "${CLAUDE_PLUGIN_ROOT}/` + script + `"`)
		allow["matcher"] = "Read"
		hooks["PreToolUse"] = []settings{allow}
		files = append(files, fromTemplate(script, "allow-read.sh", paths))
	}
	return append(files, jsonFile(hooksFile, settings{"hooks": hooks}))
}

var reservedPluginName = regexp.MustCompile(
	`^(claude|anthropics?|cc-plugin)(-|$)|official-(claude|anthropic)|(claude|anthropics?)-official`)

// claudeCodePluginProblems refuses what an install leaves to verification, since a package is for unknown settings.
func claudeCodePluginProblems(guard skills.Bundle) (found findings) {
	main, _ := guard.File(skills.MainFile)
	doc, _ := textfile.FrontMatter(string(main.Data)) // The guard is valid.
	file := filepath.Join(guard.Name, skills.MainFile)
	for _, field := range doc.Fields.Fields() {
		if slices.Contains(fieldsThatNeedApproval, field.Key) && strings.Trim(field.String(), "[]{} \n") != "" {
			found.block(file, "Remove it from the front matter",
				"with %s, Claude Code does not load the guard under its default permissions", field.Key)
		}
	}
	if reservedPluginName.MatchString(guard.Name) {
		found.block(file, "Rename the guard, or use `guardsmith skill install`",
			"Claude Code keeps plugin names such as %s for Anthropic's own", guard.Name)
	}
	if loadTimeCommand.MatchString(doc.Body) {
		found.block(file, "Take the command out", "the guard loads only if its load-time command is allowed")
	}
	return found
}

func claudeCodePlugins(l layout) (plugins []plugin, err error) {
	dir := l.dirFrom("CLAUDE_CODE_PLUGIN_CACHE_DIR", filepath.Join(claudeCodeDir(l), "plugins"))
	registry, err := readSettings(filepath.Join(dir, "installed_plugins.json"), json.Unmarshal)
	if err != nil {
		return nil, err
	}
	installed := at[settings](registry, "plugins")
	// A project's settings can name a plugin that this user has yet to install.
	own, _ := readSettings(filepath.Join(l.base, "settings.json"), json.Unmarshal) // It then enables none.
	enabled := at[settings](own, "enabledPlugins")
	ids := slices.Concat(slices.Collect(maps.Keys(installed)), slices.Collect(maps.Keys(enabled)))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		p := newPlugin(id)
		p.reinstall = "Run `claude plugin uninstall " + id + "` and `claude plugin install " + id + "`"
		inScope := enabled[id] == true
		for _, entry := range at[[]any](installed, id) {
			project := at[string](entry, "projectPath")
			if project == l.project || sameFile(project, l.project) {
				p.roots, inScope = []string{at[string](entry, "installPath")}, true
			} else if project == "" && p.roots == nil {
				p.roots = []string{at[string](entry, "installPath")}
			}
		}
		if !inScope {
			continue
		}
		if folder := claudeCodeSourceFolder(dir, id); p.roots == nil {
			p.reinstall = "Run `claude plugin install " + id + "`"
		} else if folder != "" {
			p.roots, p.source = append([]string{folder}, p.roots...), folder
		}
		p.checkClaudeCodeSettings(l)
		plugins = append(plugins, p)
	}
	// A plugin among the skills is loaded with no install.
	for _, root := range foldersIn(filepath.Join(l.base, "skills")) {
		if exists(filepath.Join(root, ".claude-plugin", "plugin.json")) {
			manifest, _ := readSettings(filepath.Join(root, ".claude-plugin", "plugin.json"), json.Unmarshal)
			p := newPlugin(at[string](manifest, "name")+skillsDirMarketplace, root)
			p.checkClaudeCodeSettings(l)
			plugins = append(plugins, p)
		}
	}
	return plugins, nil
}

const skillsDirMarketplace = "@skills-dir"

// claudeCodeSourceFolder returns the plugin's folder in a marketplace on this machine, or "". Claude Code
// reads that folder in place of its own copy.
func claudeCodeSourceFolder(pluginsDir, id string) string {
	name, marketplace, _ := strings.Cut(id, "@")
	known, _ := readSettings(filepath.Join(pluginsDir, "known_marketplaces.json"), json.Unmarshal) // It then has none.
	if at[string](known, marketplace, "source", "source") != "directory" {
		return ""
	}
	dir := at[string](known, marketplace, "installLocation")
	listing, _ := readSettings(filepath.Join(dir, ".claude-plugin", "marketplace.json"), json.Unmarshal)
	for _, entry := range at[[]any](listing, "plugins") {
		if at[string](entry, "name") == name {
			if at[string](entry, "source") == "" {
				return "" // It is fetched from elsewhere.
			}
			return filepath.Join(dir, at[string](entry, "source"))
		}
	}
	return dir
}

func (p *plugin) checkClaudeCodeSettings(l layout) {
	enabled, enabledIn := strings.HasSuffix(p.id, skillsDirMarketplace), ""
	hooksOffIn := ""
	listed := &site{layout: l, name: p.name + ":" + p.name}
	checkSwitches := func(file string, getenv func(string) string) {
		for _, name := range claudeCodeSwitches {
			if name != "CLAUDE_CODE_DISABLE_CLAUDE_MDS" && isSwitchedOn(getenv(name)) {
				p.off.block(file, "Unset it", "%s is set, so Claude Code does not list the guard", name)
			}
		}
	}
	checkSwitches("", l.getenv)
	for _, file := range claudeCodeSettings(l) {
		all := p.off.requiredSettings(file, json.Unmarshal)
		if value, isSet := at[any](all, "enabledPlugins", p.id).(bool); isSet {
			enabled, enabledIn = value, file
		}
		switch at[any](all, "disableAllHooks") {
		case true:
			hooksOffIn = file
		case false:
			hooksOffIn = ""
		}
		checkSwitches(file, func(name string) string { return at[string](all, "env", name) })
		for _, rule := range stringsAt(all, "permissions", "deny") {
			if listed.isCoveredBy(rule) {
				p.off.block(file, "Remove or narrow the rule", "the rule %s in permissions.deny covers the guard", rule)
			}
		}
	}
	if !enabled {
		p.off.block(enabledIn, "Run `claude plugin enable "+p.id+"`", "the plugin %s is disabled", p.id)
	}
	if hooksOffIn != "" {
		p.silenced.block(hooksOffIn, "Remove that setting", "disableAllHooks stops the hook that brings the instruction")
	}
}
