package install

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"guardsmith/skills"
)

var geminiExtension = pluginFormat{
	manifests: func(p *Package) []skills.File {
		return []skills.File{p.manifest("gemini-extension.json", settings{"contextFileName": "GEMINI.md"})}
	},
	carriers:  func(p *Package) []skills.File { return []skills.File{textFile("GEMINI.md", p.Instruction)} },
	steps:     func(_, dir string) []string { return []string{"gemini extensions install " + dir} },
	limits:    []string{"An extension cannot consent for its user, whom Gemini CLI asks before it loads the guard."},
	installed: geminiExtensions,
}

// geminiExtensions finds none in a project, since Gemini CLI installs extensions for the user.
func geminiExtensions(l layout) (plugins []plugin, err error) {
	if l.project != "" {
		return nil, nil
	}
	dir := filepath.Join(geminiHome(l), ".gemini", "extensions")
	file := filepath.Join(dir, "extension-enablement.json")
	enablement, err := readSettings(file, json.Unmarshal)
	if err != nil {
		return nil, err
	}
	for _, root := range foldersIn(dir) {
		name := filepath.Base(root)
		source, _ := readSettings(filepath.Join(root, ".gemini-extension-install.json"), json.Unmarshal) // A copy has none.
		if source["type"] == "link" {
			root = at[string](source, "source")
		}
		p := newPlugin(name, root)
		// The last pattern that matches the current folder decides.
		disabled := false
		for _, override := range stringsAt(enablement, name, "overrides") {
			pattern, disables := strings.CutPrefix(override, "!")
			if matchesGlob(strings.ReplaceAll(pattern, "*", "**"), l.startDirs[0]+"/") {
				disabled = disables
			}
		}
		if disabled {
			p.off.block(file, "Run `gemini extensions enable "+name+"`", "the extension %s is disabled", name)
		}
		p.off = append(p.off, checkGemini(&site{layout: l, name: name})...)
		plugins = append(plugins, p)
	}
	return plugins, nil
}
