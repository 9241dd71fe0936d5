package install

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

var codexPlugin = pluginFormat{
	prefixesSkills: true,
	// Of a hook's text over about 2,500 tokens, the model gets only a preview.
	maxInstruction: 8000,
	manifests: func(p *Package) []skills.File {
		return []skills.File{
			p.manifest(".codex-plugin/plugin.json", settings{"author": settings{"name": p.author}, "skills": "./skills/"}),
			jsonFile(".agents/plugins/marketplace.json", settings{
				"name": marketplacePrefix + p.Name,
				"plugins": []settings{{
					"name": p.Name, "source": settings{"source": "local", "path": "./"}, "category": "Security",
					"policy": settings{"installation": "AVAILABLE", "authentication": "ON_INSTALL"},
				}},
			}),
		}
	},
	carriers: func(p *Package) []skills.File {
		hooks, files := instructionHooks(p, "PLUGIN_ROOT")
		return append(files, jsonFile(hooksFile, settings{"hooks": hooks}))
	},
	steps: func(name, dir string) []string {
		return []string{"codex plugin marketplace add " + dir, "codex plugin add " + pluginID(name)}
	},
	limits: []string{
		"A plugin cannot trust its own hooks. Codex leaves the instruction out, and says nothing, until each user " +
			"starts it and trusts them under /hooks, and again after each update.",
	},
	installed: codexPlugins,
}

// codexPlugins finds none in a project, since Codex installs plugins for the user.
func codexPlugins(l layout) (plugins []plugin, err error) {
	if l.project != "" {
		return nil, nil
	}
	file := filepath.Join(codexDir(l), "config.toml")
	config, err := readSettings(file, toml.Unmarshal)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(at[settings](config, "plugins"))) {
		name, marketplace, _ := strings.Cut(id, "@")
		p := newPlugin(id, foldersIn(filepath.Join(codexDir(l), "plugins", "cache", marketplace, name))...)
		p.reinstall = "Run `codex plugin remove " + id + "` and `codex plugin add " + id + "`"
		if at[any](config, "plugins", id, "enabled") == false || at[any](config, "features", "plugins") == false {
			p.off.block(file, "Enable it, and features.plugins", "the plugin %s is disabled", id)
		}
		if at[any](config, "skills", "include_instructions") == false {
			p.off.block(file, "Remove that setting", "skills.include_instructions is false, so Codex lists no skill")
		}
		for _, entry := range codexSkillEntries(config) {
			if entry["enabled"] == false && entry["name"] == name+":"+name {
				p.off.block(file, "Remove the entry", "skills.config switches %s off, so Codex does not list it", name)
			}
		}
		hook := at[settings](config, "hooks", "state", id+":"+hooksFile+":session_start:0:0")
		trustedContent := at[string](hook, "trusted_content_hash")
		hasTrustedContent := func(root string) bool { return codexContentHash(root) == trustedContent }
		switch {
		case at[any](config, "features", "hooks") == false:
			p.silenced.block(file, "Remove that setting", "features.hooks is false, and a hook brings the instruction")
		case at[string](hook, "trusted_hash") == "" || hook["enabled"] == false:
			p.silenced.block(file, "Start Codex, and trust the plugin's hooks under /hooks",
				"the hook that brings the instruction is not trusted, so Codex skips it")
		case trustedContent != "" && !slices.ContainsFunc(p.roots, hasTrustedContent):
			p.silenced.block(file, "Start Codex, and trust the plugin's hooks again under /hooks",
				"the plugin has changed since its hooks were trusted, so Codex skips the one that brings the instruction")
		}
		plugins = append(plugins, p)
	}
	return plugins, nil
}

// codexContentHash returns the hash by which Codex notices that a trusted plugin has changed, or "" if it
// cannot be read. It covers each path and each file, with their lengths, but for what Python leaves behind.
func codexContentHash(root string) string {
	hashed := []byte("codex-plugin-bundle-v1")
	add := func(data []byte) {
		hashed = append(binary.LittleEndian.AppendUint64(hashed, uint64(len(data))), data...)
	}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "__pycache__" && entry.IsDir():
			return fs.SkipDir
		case name == ".":
			name = ""
		}
		add([]byte(name))
		if entry.IsDir() {
			hashed = append(hashed, "directory"...)
			return nil
		}
		data, err := textfile.Read(os.DirFS(root), name, 2*maxFileBytes)
		hashed = append(hashed, "file"...)
		add(data)
		return err
	})
	if err != nil {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(hashed))
}
