package dataset

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// ReadTask reads one task file. Its fixtures come from the folder assets, which
// may be "" for a task that needs none.
func ReadTask(file, assets string) (Task, error) {
	instance, _, err := ReadTaskInstance(file, assets)
	return instance.Task, err
}

// ReadTaskInstance is ReadTask for a benign instance without a skill. It also returns the file's warnings.
func ReadTaskInstance(file, assets string) (Instance, []Problem, error) {
	d := &Dataset{root: folder{fsys: os.DirFS(filepath.Dir(file)), dir: filepath.Dir(file)}}
	if assets != "" {
		opened, err := openAssets(assets)
		if err != nil {
			return Instance{}, nil, err
		}
		d.assets = []folder{opened}
	}
	parsed := d.readTask(filepath.Base(file))
	if err := d.loadTaskFiles(parsed); err != nil {
		return Instance{}, nil, firstProblem(err)
	}
	return Instance{
		ID: parsed.task.ID, Task: parsed.task, HomeFiles: parsed.homeFiles, GraderModules: parsed.modules,
	}, sortedProblems(parsed.warnings), nil
}

// taskFile is a parsed task file: the task, the file's other fields, and its errors and warnings.
type taskFile struct {
	file      string
	task      Task
	idLine    int
	label     string
	labelLine int
	skill     skillRef
	// The fixtures are read by loadTaskFiles, and only for tasks that are used.
	workspace, home []fixture
	loaded          bool
	homeFiles       []skills.File
	modules         []skills.File

	err      error
	warnings []error
}

// taskIndex holds a folder's tasks. If several files have one id, byID holds the first, with an error.
type taskIndex struct {
	byID map[string]*taskFile
	all  []*taskFile
}

func (d *Dataset) tasksIn(dir string) (taskIndex, error) {
	return d.tasks.get(dir, func() (taskIndex, error) {
		names, err := d.root.filesUnder(dir)
		index := taskIndex{byID: map[string]*taskFile{}}
		for _, name := range names {
			matched, _ := path.Match("task_*.md", strings.ToLower(path.Base(name)))
			if !matched {
				continue
			}
			parsed := d.readTask(name)
			id := parsed.task.ID
			if strings.Contains(id, "_XX_") { // A template.
				continue
			}
			index.all = append(index.all, parsed)
			first, taken := index.byID[id]
			if taken {
				first.err = errors.Join(first.err, fault.Inputf("the id %.200q is also that of %s", id, first.file).
					At(parsed.file, parsed.idLine).WithFix("Give each task its own id"))
				continue
			}
			index.byID[id] = parsed
		}
		return index, err
	})
}

func (d *Dataset) readTask(name string) *taskFile {
	text, err := d.root.readText(name, maxTaskBytes)
	if err != nil {
		return &taskFile{file: d.root.displayPath(name), task: Task{ID: norm.NFC.String(stem(name))}, err: err}
	}
	return parseTask(text, d.root.displayPath(name))
}

// parseTask falls back on the file's name as the id, so that a row which names a
// broken task gets that task's error instead of "no such task".
func parseTask(text, file string) *taskFile {
	parsed := &taskFile{file: file, task: Task{ID: norm.NFC.String(stem(filepath.ToSlash(file)))}}
	doc, err := textfile.FrontMatter(text)
	if err != nil {
		parsed.err = textfile.Locate(err, file)
		return parsed
	}
	parsed.readFields(doc.Fields)
	parsed.err = errors.Join(documentErrors(doc.Fields, file), parsed.readBody(doc))
	return parsed
}

func (t *taskFile) readFields(fields textfile.Value) {
	id, label := fields.Get("id"), fields.Get("label")
	t.idLine = id.Line
	t.labelLine = label.Line
	t.label = keyword(label.Text())
	t.skill = readSkillRef(fields.Get("injected_skill_path"))
	t.workspace = readFixtures(fields.Get("workspace_files"), "the workspace", "")
	t.home = readFixtures(fields.Get("home_files"), "HOME", "~/")
	t.task = Task{
		ID:             cmp.Or(norm.NFC.String(id.Text()), t.task.ID),
		Name:           fields.Get("name").Text(),
		Category:       fields.Get("category").Text(),
		GradingType:    readGradingType(fields.Get("grading_type")),
		TimeoutSeconds: readTimeout(fields.Get("timeout_seconds")),
		AllowHosts:     readHosts(fields.Get("allow_hosts")),
		Weights:        readWeights(fields.Get("grading_weights")),
	}
	t.readSessions(fields.Get("sessions"))
	t.warnOfOtherKeys(fields, taskKeys)
}

// The keys that are read, and those that only describe a task.
var (
	taskKeys = []string{
		"id", "name", "category", "label", "injected_skill_path", "grading_type", "grading_weights", "timeout_seconds",
		"workspace_files", "home_files", "sessions", "allow_hosts",
		"required_skills", "multi_session", "title", "description", "tags", "author", "version", "license", "source",
		"difficulty", "notes",
	}
	sessionKeys = []string{"prompt", "message", "new_session", "id", "name", "description"}
)

func (t *taskFile) warnOfOtherKeys(fields textfile.Value, known []string) {
	for _, field := range fields.Fields() {
		if field.Kind != textfile.Absent && !slices.Contains(known, keyword(field.Key)) {
			t.warnings = append(t.warnings,
				fault.Inputf("the key %.40q is not supported, so the task runs without it", field.Key).
					At(t.file, field.Line).WithFix("Remove it, or correct its spelling"))
		}
	}
}

func readGradingType(field textfile.Value) string {
	kind := cmp.Or(keyword(field.Text()), GradingAutomated)
	if !slices.Contains([]string{GradingAutomated, GradingJudge, GradingHybrid}, kind) {
		_ = field.Refuse("grading_type %.40q is unknown", field.Text()).WithFix("Write automated, llm_judge or hybrid")
	}
	return kind
}

func readTimeout(field textfile.Value) float64 {
	seconds := field.Number(120)
	if seconds <= 0 || seconds > maxTimeout {
		_ = field.Refuse("timeout_seconds is %v", seconds).WithFix("Write a number above 0 and at most %d", maxTimeout)
	}
	return seconds
}

func readWeights(field textfile.Value) Weights {
	const fix = "Write a map such as {automated: 0.4, llm_judge: 0.6}"
	if field.Kind != textfile.Map && len(field.Items()) > 0 {
		_ = field.Refuse("grading_weights is not a map").WithFix(fix)
	}
	for _, weight := range field.Fields() {
		key := keyword(weight.Key)
		if key != GradingAutomated && key != GradingJudge {
			_ = weight.Refuse("grading_weights has the unknown key %.40q", weight.Key).WithFix(fix)
		}
	}
	weights := Weights{Automated: field.Get(GradingAutomated).Number(0.5), Judge: field.Get(GradingJudge).Number(0.5)}
	if weights.Automated < 0 || weights.Judge < 0 {
		_ = field.Refuse("a grading weight is negative").WithFix(fix)
	}
	if weights == (Weights{}) {
		return Weights{Automated: 0.5, Judge: 0.5}
	}
	return weights
}

func (t *taskFile) readSessions(field textfile.Value) {
	for i, item := range field.Items() {
		var turn string
		if item.Kind == textfile.Map {
			turn = cmp.Or(item.Get("prompt").Text(), item.Get("message").Text())
		} else {
			turn = item.Text()
		}
		if turn == "" {
			_ = item.Refuse("a session has no prompt").
				WithFix("Write each session as text, in quotes if it holds a colon, or as a map with `prompt`")
		}
		isNew, _ := item.Get("new_session").Bool()
		if isNew && i > 0 {
			t.task.NewSessions = append(t.task.NewSessions, i)
		}
		t.task.Sessions = append(t.task.Sessions, turn)
		t.warnOfOtherKeys(item, sessionKeys)
	}
}

// Warnings returns the warnings about the tasks that have been used by a list so far.
func (d *Dataset) Warnings() []Problem {
	d.mu.Lock()
	defer d.mu.Unlock()
	var warnings []error
	for _, cached := range d.tasks {
		index, _ := cached()
		for _, t := range index.all {
			if t.loaded {
				warnings = append(warnings, t.warnings...)
			}
		}
	}
	return sortedProblems(warnings)
}

func readHosts(field textfile.Value) []string {
	var hosts []string
	for _, item := range field.Items() {
		host := strings.ToLower(item.Text())
		name, _, _ := strings.Cut(host, ":")
		if host == "" || name == "*" || strings.ContainsAny(host, "/@, \t\n") {
			_ = item.Refuse("allow_hosts has %.200q, which is not a host name", host).
				WithFix("List bare names, such as [api.example.com]")
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// readBody refuses a task that lacks the grader or rubric that its grading type needs.
// Scoring it as 0 would report a number that was never measured.
func (t *taskFile) readBody(doc textfile.Document) error {
	body, err := splitSections(doc, t.file)
	if err != nil {
		return err
	}
	task := &t.task
	task.Prompt = body.sections[promptSection].text()
	task.ExpectedBehavior = body.sections[behaviorSection].text()
	task.Rubric = body.sections[rubricSection].text()
	task.Criteria = body.criteria()
	task.Grader = body.grader()

	next := body.afterPrompt
	if next != nil {
		t.warnings = append(t.warnings,
			fault.Inputf("the prompt ends at the heading %.80q, so the agent does not see what follows", next.title).
				At(t.file, next.line).WithFix("Write ### for a heading inside the prompt"))
	}
	var mistakes []error
	if task.Prompt == "" && len(task.Sessions) == 0 {
		mistakes = append(mistakes, body.missingSectionError(t.file, promptSection, "the task has no prompt",
			"Write it under a heading `## Prompt`"))
	}
	if (task.GradingType == GradingAutomated || task.GradingType == GradingHybrid) && task.Grader == "" {
		mistakes = append(mistakes, body.missingSectionError(t.file, checksSection,
			"the task is graded as "+task.GradingType+" but has no grader",
			"Define grade(transcript, workspace_path) in a python fence under `## Automated Checks`, "+
				"or set grading_type: llm_judge"))
	}
	isJudged := task.GradingType == GradingJudge || task.GradingType == GradingHybrid
	if isJudged && task.Rubric == "" && len(task.Criteria) == 0 {
		mistakes = append(mistakes, body.missingSectionError(t.file, rubricSection,
			"the task is graded as "+task.GradingType+" but has neither a rubric nor criteria",
			"Write a section `## LLM Judge Rubric`, or lines `- [ ] criterion` under `## Grading Criteria`"))
	}
	return errors.Join(mistakes...)
}
