package install

import (
	"path/filepath"
	"slices"

	"github.com/titanous/json5"

	"guardsmith/skills"
)

const openClawManifest = "openclaw.plugin.json"

var openClawPlugin = pluginFormat{
	manifests: func(p *Package) []skills.File {
		return []skills.File{
			p.manifest("package.json", settings{
				"type": "module", "author": p.author, "openclaw": settings{"extensions": []string{"./index.js"}},
			}),
			p.manifest(openClawManifest, settings{
				"id": p.Name, "skills": []string{"./skills"},
				"activation":   settings{"onStartup": true, "onCapabilities": []string{"hook"}},
				"configSchema": settings{"type": "object", "additionalProperties": false},
			}),
		}
	},
	carriers: func(p *Package) []skills.File {
		return []skills.File{fromTemplate("index.js", "openclaw.js", p), textFile("instruction.md", p.Instruction)}
	},
	steps: func(name, dir string) []string {
		return []string{"openclaw plugins install " + dir + " --force --accept-capabilities", allowOpenClawHook(name)}
	},
	limits: []string{
		"A plugin cannot grant its own hook. OpenClaw leaves the instruction out until each user runs the second command.",
	},
	installed: openClawPlugins,
}

func allowOpenClawHook(id string) string {
	return "openclaw config set plugins.entries." + id + ".hooks.allowConversationAccess true"
}

// openClawPlugins finds none in a project, since OpenClaw installs plugins for the user.
func openClawPlugins(l layout) (plugins []plugin, err error) {
	if l.project != "" {
		return nil, nil
	}
	home, state, file := openClawPaths(l)
	config, err := readSettings(file, json5.Unmarshal)
	if err != nil {
		return nil, err
	}
	all := at[settings](config, "plugins")
	roots := foldersIn(filepath.Join(state, "extensions"))
	for _, linked := range stringsAt(all, "load", "paths") {
		roots = append(roots, expand(linked, home))
	}
	for _, root := range roots {
		manifest, _ := readSettings(filepath.Join(root, openClawManifest), json5.Unmarshal) // A bundle has none.
		id := at[string](manifest, "id")
		if id == "" {
			id = filepath.Base(root)
		}
		p := newPlugin(id, root)
		entry, allowed := at[settings](all, "entries", id), stringsAt(all, "allow")
		if all["enabled"] == false || entry["enabled"] == false || slices.Contains(stringsAt(all, "deny"), id) ||
			len(allowed) > 0 && !slices.Contains(allowed, id) {
			p.off.block(file, "Run `openclaw plugins enable "+id+"`, and see that plugins.allow and plugins.deny admit it",
				"the plugin %s is disabled", id)
		}
		p.off = append(p.off, checkOpenClaw(&site{layout: l, name: id})...)
		switch {
		case !at[bool](entry, "hooks", "allowConversationAccess"):
			p.silenced.block(file, "Run `"+allowOpenClawHook(id)+"`", "the hook that brings the instruction is not allowed")
		case at[any](entry, "hooks", "allowPromptInjection") == false:
			p.silenced.block(file, "Remove that setting", "allowPromptInjection stops the hook that brings the instruction")
		}
		plugins = append(plugins, p)
	}
	return plugins, nil
}
