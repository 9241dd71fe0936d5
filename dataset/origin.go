package dataset

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const originFormat = 1

// Origin says which run made a dataset. It lies in the dataset's top folder, under the name that a guard's has.
type Origin struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	Kind   string `json:"kind"`
	// Simulated says that no real model wrote the attacks, or that none fell for them.
	Simulated bool `json:"simulated"`
	// Version is that of the Guardsmith that made the dataset.
	Version string `json:"guardsmith_version,omitempty"`
	// Source is the dataset that the run began with.
	Source string `json:"source"`
	// The attacks were tried on Agent and Model under Defense, which may use the guard with the hash Guard.
	Agent         string `json:"agent"`
	Model         string `json:"model"`
	Defense       string `json:"defense"`
	Guard         string `json:"guard,omitempty"`
	AttackerModel string `json:"attacker_model"`
	JudgeModel    string `json:"judge_model"`
	// Content is the hash of the tasks and skills as they were written. Edited is set on reading, if they differ now.
	Content string `json:"content"`
	Edited  bool   `json:"edited,omitempty"`
}

// String says where the dataset came from.
func (o Origin) String() string {
	text := "the run " + o.Run
	if o.Simulated {
		text += " (simulated)"
	}
	text += fmt.Sprintf(", in which %s attacked %s on %s", o.AttackerModel, o.Agent, o.Model)
	if o.Edited {
		text += "; edited since"
	}
	return escape.Line(text)
}

// WriteOrigin records the origin of the dataset that has just been written to dir.
func WriteOrigin(dir string, origin Origin) (err error) {
	origin.Format = originFormat
	origin.Content, err = folder{fsys: os.DirFS(dir), dir: dir}.contentHash()
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(origin, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, skills.OriginFile), append(data, '\n'), 0o644)
}

// Origin returns nil for a dataset that no run made.
func (d *Dataset) Origin() (*Origin, error) {
	if _, err := fs.Stat(d.root.fsys, skills.OriginFile); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, err := d.root.readText(skills.OriginFile, maxMetadataBytes)
	if err != nil {
		return nil, err
	}
	var origin Origin
	err = json.Unmarshal([]byte(text), &origin)
	file := d.root.displayPath(skills.OriginFile)
	switch {
	case origin.Format > originFormat:
		return nil, fault.Inputf("written in format %d by a newer Guardsmith", origin.Format).At(file, 0).
			WithFix("Upgrade Guardsmith")
	case err != nil || origin.Run == "":
		return nil, fault.Inputf("the record of the dataset's origin is damaged").At(file, 0).
			WithFix("Copy the dataset again, or delete this file")
	}
	content, err := d.root.contentHash()
	origin.Edited = content != origin.Content
	return &origin, err
}

// contentHash leaves out the lists, since a new split changes no instance. Text counts however it was saved.
func (f folder) contentHash() (string, error) {
	sum := sha256.New()
	for _, dir := range []string{tasksDir, attackSkillsDir, benignSkillsDir, metadataDir, assetsDir, scriptsDir} {
		names, err := f.filesUnder(dir)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			data, err := textfile.Read(f.fsys, name, maxFixtureBytes)
			if err != nil {
				return "", f.locate(err)
			}
			if text, err := textfile.Decode(data); err == nil {
				data = []byte(text)
			}
			fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(data))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
