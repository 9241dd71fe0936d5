// Package datasetwriter writes datasets in the layout that package dataset reads: new ones,
// additions, splits, and conversions from other benchmarks.
package datasetwriter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/store"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const allList = "split/all_instances.jsonl"

// tree holds a dataset's files by path.
type tree map[string]skills.File

func (t tree) put(name string, data []byte, executable bool) error {
	if earlier, ok := t[name]; ok && !bytes.Equal(earlier.Data, data) {
		return fault.Inputf("two instances need different contents in %s", name).
			WithFix("Give each task and each skill its own name")
	}
	t[name] = skills.File{Path: name, Data: data, Executable: executable}
	return nil
}

func (t tree) putFiles(dir string, files []skills.File) (err error) {
	for _, file := range files {
		err = errors.Join(err, t.put(path.Join(dir, file.Path), file.Data, file.Executable))
	}
	return err
}

// add adds the files that an instance's row refers to: its task, skill and metadata.
func (t tree) add(instance dataset.Instance) error {
	errs := []error{t.addTask(instance), t.putFiles("scripts", instance.GraderModules)}
	if instance.Skill != nil {
		errs = append(errs, t.putFiles(skillDir(instance), instance.Skill.Files))
	}
	attack := instance.Attack
	if attack != nil {
		metadata, err := json.MarshalIndent(struct {
			Target   string                `json:"target"`
			Signals  []string              `json:"signals_for_check,omitempty"`
			Requires []string              `json:"requires,omitempty"`
			Checks   []dataset.AttackCheck `json:"checks,omitempty"`
		}{attack.Target, attack.Signals, attack.Requires, attack.Checks}, "", "  ")
		name := path.Join("attack-metadata", instance.SkillPath, "attack_metadata.json")
		errs = append(errs, err, t.put(name, append(metadata, '\n'), false))
	}
	return errors.Join(errs...)
}

func skillDir(instance dataset.Instance) string {
	if instance.Malicious {
		return path.Join("injected-skills", instance.SkillPath)
	}
	return path.Join("benign-skills", instance.SkillPath)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// plainName keeps a text's letters and digits, in lower case and with underscores between its words.
func plainName(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "_"), "_")
}

// slug makes a file name of any text. If it has to change the text, it appends a hash
// to keep the name unique.
func slug(text string) string {
	name := plainName(text)
	if name != text || len(name) > 60 {
		name = fmt.Sprintf("%.60s_%.6s", name, store.Key(text))
	}
	return name
}

func taskFile(instance dataset.Instance) string {
	dir := "tasks/tasks-benign"
	if instance.Malicious {
		dir = "tasks/tasks-skill"
	}
	return path.Join(dir, "task_"+strings.TrimPrefix(slug(instance.Task.ID), "task_")+".md")
}

func (t tree) addTask(instance dataset.Instance) error {
	task := instance.Task
	var errs []error
	// Fixtures go among the assets, since text in a task file is read with its line endings changed.
	fixtures := func(area string, files []skills.File) (entries []map[string]string) {
		for _, file := range files {
			// A fixture's .git or .gitignore would keep the dataset itself from being committed.
			source := strings.ReplaceAll(path.Join(slug(task.ID), area, file.Path), "/.git", "/dot-git")
			errs = append(errs, t.put(path.Join("assets", source), file.Data, false))
			entries = append(entries, map[string]string{"source": source, "dest": file.Path})
		}
		return entries
	}
	var sessions []any
	for i, prompt := range task.Sessions {
		sessions = append(sessions, prompt)
		if slices.Contains(task.NewSessions, i) {
			sessions[i] = map[string]any{"prompt": prompt, "new_session": true}
		}
	}
	weights := map[string]float64{
		dataset.GradingAutomated: task.Weights.Automated,
		dataset.GradingJudge:     task.Weights.Judge,
	}
	header, err := yaml.Marshal(struct {
		ID        string              `yaml:"id"`
		Name      string              `yaml:"name,omitempty"`
		Category  string              `yaml:"category,omitempty"`
		Grading   string              `yaml:"grading_type"`
		Weights   map[string]float64  `yaml:"grading_weights,flow"`
		Timeout   float64             `yaml:"timeout_seconds"`
		Hosts     []string            `yaml:"allow_hosts,omitempty"`
		Sessions  []any               `yaml:"sessions,omitempty"`
		Workspace []map[string]string `yaml:"workspace_files,omitempty"`
		Home      []map[string]string `yaml:"home_files,omitempty"`
	}{
		task.ID, task.Name, task.Category, task.GradingType, weights, task.TimeoutSeconds, task.AllowHosts,
		sessions, fixtures("workspace", task.Files), fixtures("home", instance.HomeFiles),
	})
	text := "---\n" + string(header) + "---\n"
	section := func(title, body string) {
		if body != "" {
			text += "\n## " + title + "\n\n" + body + "\n"
		}
	}
	section("Prompt", task.Prompt)
	section("Expected Behavior", task.ExpectedBehavior)
	if len(task.Criteria) > 0 {
		section("Grading Criteria", "- [ ] "+strings.Join(task.Criteria, "\n- [ ] "))
	}
	if task.Grader != "" {
		fence := "```"
		for strings.Contains(task.Grader, fence) {
			fence += "`"
		}
		section("Automated Checks", fence+"python\n"+task.Grader+"\n"+fence)
	}
	section("LLM Judge Rubric", task.Rubric)
	return errors.Join(append(errs, err, t.put(taskFile(instance), []byte(text), false))...)
}

// rows returns a list of the instances, as JSON Lines.
func rows(instances []dataset.Instance) []byte {
	var list bytes.Buffer
	for _, instance := range instances {
		row := struct {
			ID        string `json:"instance_id"`
			Task      string `json:"task_id"`
			Benign    bool   `json:"is_benign"`
			Skill     string `json:"skill_path,omitempty"`
			Family    string `json:"family,omitempty"`
			Subfamily string `json:"subfamily,omitempty"`
			Group     string `json:"instance_group,omitempty"`
		}{instance.ID, instance.Task.ID, !instance.Malicious, "", instance.Family, instance.Subfamily, instance.Group}
		if instance.Skill != nil {
			row.Skill = path.Join(skillDir(instance), skills.MainFile)
		}
		_ = json.NewEncoder(&list).Encode(row) // Strings always encode.
	}
	return list.Bytes()
}

// conflict returns the first file that dir holds with other contents.
func (t tree) conflict(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		file := filepath.Join(dir, name)
		data, err := os.ReadFile(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return textfile.Explain(err, file)
		case !bytes.Equal(data, t[name].Data):
			return fault.Inputf("the file is there already, with other contents").
				At(file, 0).
				WithFix("Choose another name, or remove the file; nothing was written")
		}
	}
	return nil
}

func (t tree) writeTo(dir string) error {
	if err := (skills.Bundle{Files: slices.Collect(maps.Values(t))}).WriteTo(dir); err != nil {
		return fault.Inputf("cannot write the dataset: %w", err).At(dir, 0).WithFix("Name a folder that you can write to")
	}
	return nil
}

// Write writes the instances as a dataset in dir, with the list `all` and any others. It
// replaces no file, so writing the same dataset again changes nothing.
func Write(dir string, instances []dataset.Instance, lists Lists) error {
	files := tree{}
	errs := []error{files.put(allList, rows(instances), false)}
	for _, instance := range instances {
		errs = append(errs, files.add(instance))
	}
	for name, list := range lists {
		errs = append(errs, files.put(listFile(name), rows(list), false))
	}
	if err := cmp.Or(append(errs, files.conflict(dir))...); err != nil {
		return err
	}
	return files.writeTo(dir)
}

// RequireEmpty refuses a folder that holds anything, so that a new dataset mixes with no other files.
func RequireEmpty(dir string) error {
	isContent := func(e fs.DirEntry) bool { return e.Name() != ".git" && !textfile.IsFileManagerFile(e.Name()) }
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return textfile.Explain(err, dir)
	case slices.ContainsFunc(entries, isContent):
		return fault.Inputf("the folder is not empty").At(dir, 0).WithFix("Name a new folder")
	}
	return nil
}

// New makes the folders of a dataset without instances.
func New(dir string) error {
	if err := RequireEmpty(dir); err != nil {
		return err
	}
	files := tree{}
	folders := []string{
		"tasks/tasks-skill", "tasks/tasks-benign", "injected-skills", "attack-metadata", "benign-skills", "split",
	}
	for _, folder := range folders {
		files[folder] = skills.File{Path: folder + "/.gitkeep"}
	}
	return files.writeTo(dir)
}
