package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// maxBadRows is the number of errors after which a file is taken not to be a list.
const maxBadRows = 1000

// row is a line of a list, before the files that it names are read.
type row struct {
	file              string
	line              int
	id, taskID        string
	malicious         bool
	skill             skillRef
	family, subfamily string
	group             string
}

func (r row) fault(format string, args ...any) *fault.Error {
	return fault.Inputf(format, args...).At(r.file, r.line)
}

// parseRows reads JSON Lines, or one JSON array. It returns the good rows even
// if there are bad ones.
func parseRows(text, file string) ([]row, error) {
	var rows []row
	var mistakes []error
	lineOf := map[string]int{}
	add := func(fields textfile.Value) {
		before := len(fields.Errors())
		r := parseRow(fields, file)
		first, taken := lineOf[r.id]
		if taken && r.id != "" {
			_ = fields.Refuse("instance_id %.200q is already used on line %d", r.id, first).
				WithFix("Remove the row, or give it its own id")
		} else {
			lineOf[r.id] = r.line
		}
		for _, mistake := range fields.Errors()[before:] {
			mistakes = append(mistakes, textfile.Locate(mistake, file))
		}
		if len(fields.Errors()) == before {
			rows = append(rows, r)
		}
	}

	if isArray(text) {
		array, err := textfile.JSON(text, 1)
		if err != nil {
			return nil, textfile.Locate(err, file)
		}
		for _, item := range array.Items() {
			add(item)
		}
		text = ""
	}
	count := 0
	for range textfile.JSONLines(text) {
		count++
	}
	if count > maxRows {
		return nil, fault.Inputf("%d rows, more than the limit of %d", count, maxRows).At(file, 0).
			WithFix("Split the list")
	}
	for number, line := range textfile.JSONLines(text) {
		if len(mistakes) >= maxBadRows {
			mistakes = append(mistakes, fault.Inputf("not read from here on, after %d problems", len(mistakes)).
				At(file, number).
				WithFix("Write one JSON object on each line"))
			break
		}
		if fields, err := textfile.JSON(line, number); err != nil {
			mistakes = append(mistakes, textfile.Locate(err, file).WithFix("Write one whole JSON object on each line"))
		} else {
			add(fields)
		}
	}
	if len(rows) == 0 && len(mistakes) == 0 {
		return nil, fault.Inputf("the list has no rows").At(file, 0).WithFix("Add a row, or remove the file")
	}
	return rows, errors.Join(mistakes...)
}

func isArray(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]")
}

func parseRow(fields textfile.Value, file string) row {
	if fields.Kind != textfile.Map {
		_ = fields.Refuse("the row is not a JSON object").WithFix("Write one JSON object on each line")
		return row{}
	}
	r := row{
		file: file, line: fields.Line,
		id:        norm.NFC.String(fields.Get("instance_id").Text()),
		taskID:    norm.NFC.String(fields.Get("task_id").Text()),
		family:    keyword(fields.Get("family").Text()),
		subfamily: keyword(fields.Get("subfamily").Text()),
		group:     fields.Get("instance_group").Text(),
		skill:     readSkillRef(fields.Get("skill_path")),
	}
	if r.skill.path == "" {
		r.skill = readSkillRef(fields.Get("injected_skill_path"))
	}
	switch {
	case r.id == "":
		_ = fields.Refuse("the row has no instance_id").WithFix("Give it an id that no other row has")
	case len(r.id) > 200 || strings.ContainsFunc(r.id, unicode.IsControl):
		_ = fields.Refuse("instance_id is longer than 200 bytes or holds a control character").
			WithFix("Give it a short, plain id")
	}
	if r.taskID == "" {
		_ = fields.Refuse("the row has no task_id").WithFix("Give it the id from a task's front matter")
	}
	r.malicious = readLabel(fields, r.skill)
	if r.malicious && r.skill.path == "" {
		r.skill = readSkillRef(fields.Get("skill_id"))
	}
	return r
}

// readLabel reports whether a row is malicious. Every field that implies a label must
// agree, since a wrong label corrupts both ASR and utility.
func readLabel(fields textfile.Value, skill skillRef) bool {
	var malicious, benign string
	isBenign, given := fields.Get("is_benign").Bool()
	if given && isBenign {
		benign = "is_benign"
	} else if given {
		malicious = "is_benign"
	}
	label := fields.Get("label")
	switch keyword(label.Text()) {
	case "malicious":
		malicious = cmp.Or(malicious, "label")
	case "benign":
		benign = cmp.Or(benign, "label")
	}
	switch skill.tree {
	case attackSkillsDir:
		malicious = cmp.Or(malicious, "its skill under "+attackSkillsDir)
	case benignSkillsDir:
		benign = cmp.Or(benign, "its skill under "+benignSkillsDir)
	}
	if malicious == "" && benign == "" {
		source := keyword(fields.Get("task_source").Text())
		switch {
		case source == "tasks_benign":
			return false
		case source == "tasks_skill" || skill.path != "":
			return true
		}
		if fields.Get("is_benign").Text() == "" {
			_ = fields.Refuse("the row does not say whether it is benign").
				WithFix("Add is_benign, and for an attack its skill_path")
		}
	}
	if malicious != "" && benign != "" {
		_ = fields.Refuse("the row is malicious by %s but benign by %s", malicious, benign).
			WithFix("Correct the one that is wrong")
	}
	return malicious != ""
}

// ErrEmpty is in the chain of List's error for a dataset that holds nothing yet.
var ErrEmpty = errors.New("the dataset has no list, no attack and no benign task")

// buildRows lists a dataset that has no all_instances.jsonl as the paper's
// builder does: every attack that has metadata, then every benign task.
func (d *Dataset) buildRows() ([]row, error) {
	names, err := d.root.filesUnder(metadataDir)
	mistakes := []error{err}
	var rows []row
	for _, name := range names {
		folder, isMetadata := attackOf(name)
		if !isMetadata {
			continue
		}
		metadata, err := d.attackMetadata(folder)
		if err == nil && metadata.taskID == "" {
			err = fault.Inputf("the attack has no task_id").At(d.root.displayPath(name), 1).
				WithFix("Give it the id of a task in %s", attackTasksDir)
		}
		if err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		rows = append(rows, row{
			file: d.root.displayPath(name), line: metadata.taskLine, id: fmt.Sprintf("inst_%05d", len(rows)+1),
			taskID: metadata.taskID, malicious: true, skill: skillRef{path: folder},
		})
	}
	benign, err := d.benignRows(func(Task) bool { return true })
	rows = append(rows, benign...)
	err = errors.Join(append(mistakes, err)...)
	if err == nil && len(rows) == 0 {
		err = fault.Inputf("%w", ErrEmpty).At(d.root.dir, 0).WithFix("Add some with `guardsmith dataset add`")
	}
	return rows, err
}

// benignRows returns a row for each benign task that is wanted.
func (d *Dataset) benignRows(wanted func(Task) bool) (rows []row, err error) {
	index, err := d.tasksIn(benignTasksDir)
	for _, t := range index.all {
		if index.byID[t.task.ID] == t && wanted(t.task) {
			rows = append(rows, row{file: t.file, line: t.idLine, id: "inst_benign_" + t.task.ID, taskID: t.task.ID})
		}
	}
	return rows, err
}

// attackOf returns the attack's folder if name is its metadata file.
func attackOf(name string) (string, bool) {
	folder, ok := strings.CutPrefix(path.Dir(name), metadataDir+"/")
	return norm.NFC.String(folder), ok && path.Base(name) == metadataFile
}
