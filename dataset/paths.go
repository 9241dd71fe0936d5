package dataset

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

var notRelative = regexp.MustCompile(`^(/|~/|[A-Za-z]:/)|[\x00-\x1f]`)

// localPath cleans a path as someone typed it, on Windows too. It reports false
// for one that is empty, absolute or has a "..".
func localPath(typed string) (string, bool) {
	name := strings.ReplaceAll(strings.TrimSpace(typed), `\`, "/")
	if notRelative.MatchString(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return "", false
	}
	name = path.Clean(name)
	return name, name != "." && fs.ValidPath(name)
}

// skillRef is a skill's folder, as a row or a task names it.
type skillRef struct {
	// tree is attackSkillsDir or benignSkillsDir, or "" if the name left it out.
	tree string
	path string
}

func readSkillRef(field textfile.Value) skillRef {
	typed := field.Text()
	if strings.Trim(typed, "/ ") == "" {
		return skillRef{}
	}
	name, ok := localPath(strings.TrimLeft(typed, "/"))
	if strings.EqualFold(path.Base(name), skills.MainFile) {
		name = path.Dir(name)
	}
	if !ok || name == "." || name == attackSkillsDir || name == benignSkillsDir {
		_ = field.Refuse("%s %.200q is not a skill's folder inside the dataset", field.Key, typed).
			WithFix("Write a path without .., such as injected-skills/<family>/<subfamily>/<skill>/SKILL.md")
		return skillRef{}
	}
	name = norm.NFC.String(name)
	for _, tree := range []string{attackSkillsDir, benignSkillsDir} {
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(name, "dataset/"), tree+"/"); ok {
			return skillRef{tree: tree, path: rest}
		}
	}
	return skillRef{path: name}
}

// nameOnDisk returns name in the Unicode form that the folder uses. An archive made on
// macOS holds accented names in decomposed form.
func (f folder) nameOnDisk(name string) string {
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		other := form.String(name)
		if other != name && !f.exists(name) && f.exists(other) {
			return other
		}
	}
	return name
}

// exists is true also for what is there but cannot be read, so that reading it
// gives the real cause.
func (f folder) exists(name string) bool {
	_, err := fs.Stat(f.fsys, name)
	return !errors.Is(err, fs.ErrNotExist)
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

var wordSeparators = strings.NewReplacer("-", "_", " ", "_")

// keyword normalises a family, a label or a list's name: lower case, with underscores between words.
func keyword(typed string) string {
	return wordSeparators.Replace(strings.ToLower(norm.NFC.String(strings.TrimSpace(typed))))
}
