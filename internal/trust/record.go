package trust

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"guardsmith/internal/fault"
)

// Record is what the user has granted in one folder. It is kept in their own data folder, out of a download's reach.
type Record struct {
	Folder string  `json:"folder"`
	Grants []Grant `json:"grants"`
	// File is empty for a user who has no data folder.
	File string `json:"-"`
}

// recordsDir returns "" unless the environment gives an absolute path, as any other lies in the working folder.
func recordsDir(getenv func(string) string) string {
	for _, data := range []string{getenv("XDG_DATA_HOME"), filepath.Join(getenv("HOME"), ".local", "share")} {
		if filepath.IsAbs(data) {
			return filepath.Join(data, "guardsmith", "trust")
		}
	}
	return ""
}

// Open reads a folder's record. With an error it still returns an empty one, which can be revoked.
func Open(folder string, getenv func(string) string) (Record, error) {
	record := Record{Folder: realPath(folder)}
	dir := recordsDir(getenv)
	if dir == "" {
		return record, nil
	}
	record.File = filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(record.Folder))))
	grants, err := readGrants(record.File)
	// A service's account may have a HOME that it cannot enter.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return record, fault.Inputf("the record of your grants cannot be read: %w", err).At(record.File, 0).
			WithFix("delete it, and run `guardsmith trust` again")
	}
	record.Grants = grants
	return record, nil
}

func readGrants(file string) ([]Grant, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, err
	}
	return record.Grants, nil
}

// allRecorded returns the grants of every folder. A record that cannot be read grants nothing.
func allRecorded(getenv func(string) string) []Grant {
	dir := recordsDir(getenv)
	entries, _ := os.ReadDir(dir)
	var all []Grant
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			grants, _ := readGrants(filepath.Join(dir, entry.Name()))
			all = append(all, grants...)
		}
	}
	return all
}

// Add records grants beside the earlier ones, which a folder's other configs and unfinished runs may need.
func (r *Record) Add(grants []Grant) error {
	if r.File == "" {
		return fault.Inputf("there is nowhere to record a grant").
			WithFix("set HOME or XDG_DATA_HOME to an absolute path")
	}
	r.Grants = distinct(append(r.Grants, grants...))
	if err := r.save(); err != nil {
		return fault.Inputf("the grants cannot be recorded: %w", err).
			WithFix("set XDG_DATA_HOME to a folder that you can write")
	}
	return nil
}

func (r Record) save() error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(r.File), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(r.File, append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(r.File)))
}

// Revoke deletes the record.
func (r Record) Revoke() error {
	if err := os.Remove(r.File); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
