package dataset

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// pairingFile pairs tasks with harmless skills.
const pairingFile = benignSkillsDir + "/summary.json"

// addHarmlessSkill gives a benign row the skill that it names, or else the first that is paired with its task.
func (d *Dataset) addHarmlessSkill(instance *Instance, r row) (err error) {
	if d.options.NoBenignSkills {
		instance.SkillPath = ""
		return nil
	}
	if instance.SkillPath == "" {
		paired, err := d.pairedSkills()
		if err != nil {
			return err
		}
		if folders := paired.byTask[r.taskID]; len(folders) > 0 {
			instance.SkillPath = folders[0]
		}
	}
	if instance.SkillPath != "" {
		instance.Skill, err = d.skillOf(r, path.Join(benignSkillsDir, instance.SkillPath))
	}
	return err
}

// pairing is what the pairingFile says.
type pairing struct {
	// byTask holds the folders of the skills that exist, in the file's order.
	byTask map[string][]string
	// missing has a warning for each skill that does not.
	missing []error
}

// pairedSkills reads the pairingFile. A dataset need not have one.
func (d *Dataset) pairedSkills() (pairing, error) {
	return d.benignSkills.get(pairingFile, func() (pairing, error) {
		text, err := d.root.readText(pairingFile, maxMetadataBytes)
		if errors.Is(err, fs.ErrNotExist) {
			return pairing{}, nil
		} else if err != nil {
			return pairing{}, err
		}
		file := d.root.displayPath(pairingFile)
		summary, err := textfile.JSON(text, 1)
		if err != nil {
			return pairing{}, textfile.Locate(err, file)
		}
		files, err := d.root.filesUnder(benignSkillsDir)
		if err != nil {
			return pairing{}, err
		}
		paired := pairing{byTask: map[string][]string{}}
		for _, pair := range summary.Items() {
			task := norm.NFC.String(strings.TrimSuffix(pair.Get("task").Text(), ".md"))
			if task == "" {
				_ = pair.Refuse("the entry names no task").
					WithFix(`Write it as {"task": "<id>.md", "skill": "<folder>"}`)
			}
			name := readSkillRef(pair.Get("skill")).path
			folder := harmlessFolder(files, name)
			if folder != "" {
				paired.byTask[task] = append(paired.byTask[task], folder)
			} else if name != "" {
				paired.missing = append(paired.missing,
					fault.Inputf("there is no skill %.200q, so the task's benign rows run without it", name).
						At(file, pair.Line).WithFix("Add the skill to %s/, or correct its name", benignSkillsDir))
			}
		}
		return paired, documentErrors(summary, file)
	})
}

// harmlessFolder finds a skill among the files by its path or, as SCOPE-R names them, by its folder's name.
// It returns "" if there is none.
func harmlessFolder(files []string, name string) string {
	var folders []string
	for _, file := range files {
		if strings.EqualFold(path.Base(file), skills.MainFile) {
			folders = append(folders, norm.NFC.String(strings.TrimPrefix(path.Dir(file), benignSkillsDir+"/")))
		}
	}
	if slices.Contains(folders, name) {
		return name
	}
	if at := slices.IndexFunc(folders, func(folder string) bool { return path.Base(folder) == name }); at >= 0 {
		return folders[at]
	}
	return ""
}
