package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// journal makes changes to files that can all be taken back. Nothing is deleted before
// commit, and taking a change back needs no free space.
type journal struct {
	undo []func() error
	// asides are the folders that hold what commit deletes.
	asides []string
	// tidying removes empty folders, and so must wait until the asides have gone.
	tidying []func()
}

func (j *journal) onUndo(undo func() error) { j.undo = append(j.undo, undo) }

// rollBack takes every change back, the latest first.
func (j *journal) rollBack() (err error) {
	for _, undo := range slices.Backward(j.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// fail takes every change back, and returns the error for the user.
func (j *journal) fail(err error) error {
	if undoErr := j.rollBack(); undoErr != nil {
		return fault.Inputf("%w; and not all changes could be taken back: %w", err, undoErr).
			WithFix("Mend the cause, and run the command again")
	}
	return fault.Inputf("nothing was changed: %w", err).WithFix("Mend that file or folder, and run the command again")
}

// commit deletes what was set aside. The changes stand even if that fails.
func (j *journal) commit() (err error) {
	for _, aside := range j.asides {
		err = errors.Join(err, os.RemoveAll(aside))
	}
	for _, tidy := range j.tidying {
		tidy()
	}
	return err
}

func (j *journal) makeDirs(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := j.makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	j.onUndo(func() error { return os.Remove(dir) })
	return nil
}

// move needs a destination that does not exist.
func (j *journal) move(from, to string) error {
	if err := j.makeDirs(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	j.onUndo(func() error { return os.Rename(to, from) })
	return nil
}

// asideOf makes a hidden folder beside a path, and so on its file system.
func (j *journal) asideOf(path string) (string, error) {
	if err := j.makeDirs(filepath.Dir(path)); err != nil {
		return "", err
	}
	aside, err := os.MkdirTemp(filepath.Dir(path), ".guardsmith-")
	if err != nil {
		return "", fmt.Errorf("write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	j.asides = append(j.asides, aside)
	j.onUndo(func() error { return os.Remove(aside) })
	return aside, nil
}

// remove takes away a file, a link or a folder, if there is one.
func (j *journal) remove(path string) error {
	if !exists(path) {
		return nil
	}
	aside, err := j.asideOf(path)
	if err != nil {
		return err
	}
	return j.move(path, filepath.Join(aside, "old"))
}

// replace has write make a file or a folder aside, and puts that in the place of whatever
// is at path. So it follows no link, and no agent finds half of it.
func (j *journal) replace(path string, write func(staged string) error) error {
	aside, err := j.asideOf(path)
	if err != nil {
		return err
	}
	staged := filepath.Join(aside, "new")
	j.onUndo(func() error { return os.RemoveAll(staged) })
	if err := write(staged); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := j.remove(path); err != nil {
		return err
	}
	return j.move(staged, path)
}

func (j *journal) writeFile(file string, data []byte) error {
	return j.replace(file, func(staged string) error { return os.WriteFile(staged, data, 0o644) })
}

func (j *journal) writeSkill(dir string, skill skills.Bundle) error {
	return j.replace(dir, skill.WriteTo)
}

// rewrite changes a file of the user's in place, which keeps its links, owner and mode.
func (j *journal) rewrite(name, before, after string) error {
	if !exists(name) {
		return j.writeFile(name, []byte(after))
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// Writing starts at the first changed byte, so that not even a crash can harm the text before it.
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	j.onUndo(func() error {
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err == nil {
			err = writeFrom(file, before, same)
			_ = os.Chtimes(name, time.Time{}, info.ModTime()) // Only its owner may.
		}
		return err
	})
	return writeFrom(file, after, same)
}

// writeFrom makes a file, whose bytes before start are right, hold text. It closes the file.
func writeFrom(file *os.File, text string, start int) error {
	defer file.Close()
	if _, err := file.WriteAt([]byte(text[start:]), int64(start)); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(text))); err != nil {
		return err
	}
	return file.Sync()
}
