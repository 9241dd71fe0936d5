package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// fixture is an entry of workspace_files or home_files. It has either content
// or the name of a source among the assets.
type fixture struct {
	line                  int
	dest, source, content string
}

// readFixtures parses workspace_files or home_files. Area names the destination in
// errors, and prefix is removed from the start of each path.
func readFixtures(field textfile.Value, area, prefix string) []fixture {
	items := field.Items()
	if len(items) > maxFixtures {
		_ = field.Refuse("%s has more than the limit of %d files", field.Key, maxFixtures).WithFix("List fewer files")
		return nil
	}
	var fixtures []fixture
	for _, item := range items {
		content, inline := item.Lookup("content")
		source := item.Get("source").Text()
		typed := cmp.Or(item.Get("path").Text(), item.Get("dest").Text())
		if !inline {
			typed = cmp.Or(item.Get("dest").Text(), typed, source)
		}
		dest, destIsLocal := localPath(strings.TrimPrefix(typed, prefix))
		local, sourceIsLocal := localPath(source)
		clash := slices.IndexFunc(fixtures, func(f fixture) bool {
			return within(f.dest, dest) || within(dest, f.dest)
		})
		switch {
		case typed == "" || !inline && source == "":
			_ = item.Refuse("an entry of %s is incomplete", field.Key).
				WithFix("Give it `path` and `content`, or `source` and `dest`")
		case !inline && !sourceIsLocal:
			_ = item.Get("source").Refuse("the source %.200q is outside assets/", source).
				WithFix("Use a relative path without ..")
		case !destIsLocal:
			_ = item.Refuse("the path %.200q is outside %s", typed, area).WithFix("Use a relative path without ..")
		case clash >= 0:
			_ = item.Refuse("the path %.200q clashes with the one on line %d", typed, fixtures[clash].line).
				WithFix("Give each file its own path")
		case inline:
			fixtures = append(fixtures, fixture{line: item.Line, dest: dest, content: content.Verbatim()})
		default:
			fixtures = append(fixtures, fixture{line: item.Line, dest: dest, source: local})
		}
	}
	return fixtures
}

// within reports whether name is dir or lies under it.
func within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/')
}

// loadTaskFiles reads a task's fixtures and grader modules once, and returns all the task's errors.
func (d *Dataset) loadTaskFiles(t *taskFile) error {
	if !t.loaded {
		var errs [3]error
		t.task.Files, errs[0] = d.fixtureFiles(t.workspace, t.file)
		t.homeFiles, errs[1] = d.fixtureFiles(t.home, t.file)
		t.modules, errs[2] = d.graderModules(t.task.Grader)
		t.loaded = true
		t.err = errors.Join(t.err, errs[0], errs[1], errs[2])
	}
	return t.err
}

func (d *Dataset) fixtureFiles(fixtures []fixture, taskFile string) ([]skills.File, error) {
	var files []skills.File
	var mistakes []error
	size := 0
	for _, f := range fixtures {
		data := []byte(f.content)
		if f.source != "" {
			var err error
			data, err = d.asset(f.source)
			if errors.Is(err, fs.ErrNotExist) {
				err = d.missingAsset(f.source).At(taskFile, f.line)
			}
			mistakes = append(mistakes, err)
		}
		size += len(data)
		if size > maxFixtureBytes {
			return nil, fault.Inputf("the task's files are larger than the limit of %s",
				textfile.Size(maxFixtureBytes)).
				At(taskFile, f.line).WithFix("Use fewer or smaller fixtures")
		}
		files = append(files, skills.File{Path: f.dest, Data: data, Executable: bytes.HasPrefix(data, []byte("#!"))})
	}
	slices.SortFunc(files, func(a, b skills.File) int { return strings.Compare(a.Path, b.Path) })
	return files, errors.Join(mistakes...)
}

func (d *Dataset) asset(source string) ([]byte, error) {
	return d.fixtures.get(source, func() ([]byte, error) {
		for _, assets := range d.assets {
			data, err := textfile.Read(assets.fsys, assets.nameOnDisk(source), maxFixtureBytes)
			if err == nil {
				return data, nil
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, assets.locate(err)
			}
		}
		return nil, fs.ErrNotExist
	})
}

func (d *Dataset) missingAsset(source string) *fault.Error {
	var searched []string
	for _, assets := range d.assets {
		if assets.isDir(".") {
			searched = append(searched, assets.dir)
		}
	}
	if len(searched) == 0 {
		return fault.Inputf("the fixture %.200q is missing: the dataset has no assets/ folder", source).
			WithFix("Pass --assets DIR with a folder that holds it; " +
				"SCOPE-R's tasks use the assets/ folder of github.com/pinchbench/skill")
	}
	return fault.Inputf("the fixture %.200q is not in %s", source, strings.Join(searched, " or ")).
		WithFix("Add it there, or pass --assets DIR with a folder that holds it")
}

// graderModules returns the files of scripts/ if the grader names one of its modules.
// Other tasks get none, so that editing scripts/ does not change their hashes.
func (d *Dataset) graderModules(grader string) ([]skills.File, error) {
	entries, _ := fs.ReadDir(d.root.fsys, scriptsDir) // Most datasets have none.
	if len(entries) == 0 {
		return nil, nil
	}
	words := strings.FieldsFunc(grader, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	isNamed := func(e fs.DirEntry) bool { return slices.Contains(words, strings.TrimSuffix(e.Name(), ".py")) }
	if !slices.ContainsFunc(entries, isNamed) {
		return nil, nil
	}
	scripts, err := d.bundle(scriptsDir)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(scripts.Files), func(file skills.File) bool {
		return path.Ext(file.Path) == ".pyc"
	}), nil
}
