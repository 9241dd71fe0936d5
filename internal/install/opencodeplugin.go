package install

import (
	"path/filepath"
	"strings"

	"github.com/titanous/json5"

	"guardsmith/skills"
)

var openCodePlugin = pluginFormat{
	manifests: func(p *Package) []skills.File {
		return []skills.File{
			p.manifest("package.json", settings{"type": "module", "main": "./index.js", "author": p.author}),
		}
	},
	carriers: func(p *Package) []skills.File {
		return []skills.File{fromTemplate("index.js", "opencode.js", p), textFile("instruction.md", p.Instruction)}
	},
	steps: func(_, dir string) []string {
		return []string{`opencode plugin "$(cd ` + dir + ` && pwd)" --global`}
	},
	limits: []string{
		"OpenCode has no marketplace. It reads the folder where it is, so keep it there, and `opencode --pure` " +
			"leaves the guard out.",
	},
	installed: openCodePlugins,
}

// openCodePlugins finds the plugins that the settings name by a folder.
func openCodePlugins(l layout) (plugins []plugin, err error) {
	dirs := []string{openCodeDir(l)}
	if l.project != "" {
		dirs = []string{l.project, filepath.Join(l.project, ".opencode")}
	}
	for _, file := range pathsOf(dirs, "opencode.json", "opencode.jsonc") {
		all, err := readSettings(file, json5.Unmarshal)
		if err != nil {
			return nil, err
		}
		for _, entry := range stringsAt(all, "plugin") {
			root := strings.TrimPrefix(entry, "file://")
			if strings.HasPrefix(root, ".") {
				root = filepath.Join(filepath.Dir(file), root)
			}
			if filepath.IsAbs(root) {
				r, _ := readPackageRecord(root) // The plugin's status reports what cannot be read.
				p := newPlugin(filepath.Base(root), root)
				p.source = root
				p.off = checkOpenCode(&site{layout: l, name: r.Guard})
				plugins = append(plugins, p)
			}
		}
	}
	return plugins, nil
}
