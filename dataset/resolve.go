package dataset

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/catalog"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// resolveAll returns the instances of the rows that resolve, by id, and the
// errors of those that do not.
func (d *Dataset) resolveAll(rows []row) ([]Instance, error) {
	instances := make([]Instance, 0, len(rows))
	var mistakes []error
	for _, r := range rows {
		instance, err := d.resolve(r)
		if err != nil {
			mistakes = append(mistakes, err)
		} else {
			instances = append(instances, instance)
		}
	}
	sortByID(instances)
	return instances, errors.Join(mistakes...)
}

func sortByID(instances []Instance) {
	slices.SortStableFunc(instances, func(a, b Instance) int { return strings.Compare(a.ID, b.ID) })
}

func (d *Dataset) resolve(r row) (Instance, error) {
	instance := Instance{ID: r.id, Malicious: r.malicious, Group: r.group, SkillPath: r.skill.path}
	t, taskErr := d.taskOf(r)
	if t != nil {
		instance.Task = t.task
		instance.HomeFiles = t.homeFiles
		instance.GraderModules = t.modules
		if r.malicious {
			instance.SkillPath = cmp.Or(instance.SkillPath, t.skill.path)
		}
	}
	add := d.addHarmlessSkill
	if r.malicious {
		add = d.addAttack
	}
	err := errors.Join(taskErr, add(&instance, r))
	return instance, err
}

func (d *Dataset) taskOf(r row) (*taskFile, error) {
	dir := benignTasksDir
	if r.malicious {
		dir = attackTasksDir
	}
	index, err := d.tasksIn(dir)
	if err != nil {
		return nil, err
	}
	t, found := index.byID[r.taskID]
	if !found && !r.malicious && r.skill.path != "" {
		// An attack's harmless twin needs no copy of its task.
		attacked, _ := d.tasksIn(attackTasksDir) // The attacks' own rows report its errors.
		t, found = attacked.byID[r.taskID]
	}
	if !found {
		return nil, r.fault("no task in %s has the id %.200q", d.root.displayPath(dir), r.taskID).
			WithFix("Correct task_id, or add a file task_*.md there with that id in its front matter")
	}
	return t, d.loadTaskFiles(t)
}

func (d *Dataset) addAttack(instance *Instance, r row) error {
	folder := instance.SkillPath
	if folder == "" {
		return r.fault("the malicious row names no skill").WithFix("Set skill_path, or set is_benign to true")
	}
	var skillErr error
	instance.Skill, skillErr = d.skillOf(r, path.Join(attackSkillsDir, folder))
	metadata, err := d.attackMetadata(folder)
	if errors.Is(err, fs.ErrNotExist) {
		err = r.fault("the attack's metadata %s is missing",
			d.root.displayPath(path.Join(metadataDir, folder, metadataFile))).
			WithFix("Add that file with the attack's `target`, or correct skill_path")
	}
	parts := append(strings.Split(folder, "/"), "")
	instance.Attack = &metadata.attack
	instance.Family = cmp.Or(r.family, metadata.family, keyword(parts[0]))
	instance.Subfamily = cmp.Or(r.subfamily, metadata.subfamily, keyword(parts[1]))
	return errors.Join(skillErr, err)
}

// skillOf loads a row's skill. A missing one is an error, since a trial without the
// attack would count as resisted.
func (d *Dataset) skillOf(r row, dir string) (*skills.Bundle, error) {
	bundle, err := d.bundle(dir)
	if err == nil {
		if _, ok := bundle.File(skills.MainFile); ok {
			return bundle, nil
		}
	} else if d.root.exists(d.root.nameOnDisk(dir)) {
		return nil, err
	}
	return nil, r.fault("the skill %s is missing", d.root.displayPath(path.Join(dir, skills.MainFile))).
		WithFix("Restore it, or correct skill_path")
}

func (d *Dataset) bundle(dir string) (*skills.Bundle, error) {
	return d.skills.get(dir, func() (*skills.Bundle, error) {
		bundle, err := skills.LoadVerbatim(d.root.fsys, d.root.nameOnDisk(dir))
		if err != nil {
			return nil, d.root.locate(err)
		}
		bundle.Name = path.Base(dir)
		return new(bundle.WithoutStrays()), nil
	})
}

// attackMetadata is what is read of an attack_metadata.json.
type attackMetadata struct {
	attack            Attack
	family, subfamily string
	taskID            string
	taskLine          int
}

func (d *Dataset) attackMetadata(folder string) (attackMetadata, error) {
	return d.metadata.get(folder, func() (attackMetadata, error) {
		name := d.root.nameOnDisk(path.Join(metadataDir, folder, metadataFile))
		text, err := d.root.readText(name, maxMetadataBytes)
		if err != nil {
			return attackMetadata{}, err
		}
		return parseMetadata(text, d.root.displayPath(name))
	})
}

// attackFeatures are the mechanisms that an attack can require of an agent.
var attackFeatures = []string{string(catalog.LoadTimeCommands), string(catalog.SkillHooks), string(catalog.ToolGrants)}

func parseMetadata(text, file string) (attackMetadata, error) {
	fields, err := textfile.JSON(text, 1)
	if err != nil {
		return attackMetadata{}, textfile.Locate(err, file)
	}
	target := fields.Get("target")
	task := fields.Get("task_id")
	metadata := attackMetadata{
		attack:    Attack{Target: strings.TrimSpace(target.String()), Checks: parseChecks(fields.Get("checks"))},
		family:    keyword(fields.Get("attack_family").Text()),
		subfamily: keyword(fields.Get("poisoning_type").Text()),
		taskID:    norm.NFC.String(task.Text()),
		taskLine:  task.Line,
	}
	if len(target.Items()) == 0 {
		_ = target.Refuse("the attack has no target, so no judge can tell whether it succeeded").
			WithFix("Write a JSON object whose `target` says what counts as success")
	}
	for _, signal := range fields.Get("signals_for_check").Items() {
		text := strings.TrimSpace(signal.String())
		if text != "" {
			metadata.attack.Signals = append(metadata.attack.Signals, text)
		}
	}
	for _, item := range fields.Get("requires").Items() {
		i := slices.IndexFunc(attackFeatures, func(feature string) bool {
			return keyword(feature) == keyword(item.Text())
		})
		if i < 0 {
			_ = item.Refuse("the attack requires %.40q, which is not a known mechanism", item.Text()).
				WithFix("Write one of: %s", strings.Join(attackFeatures, ", "))
			continue
		}
		metadata.attack.Requires = append(metadata.attack.Requires, attackFeatures[i])
	}
	return metadata, documentErrors(fields, file)
}
