// Package files writes a run from the store into the workspace as plain files:
// guards as folders, and figures as JSON. All of it can be written again at any time.
package files

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// Format is the version of the JSON that this package writes.
const Format = 1

const (
	treeFile      = "tree.json"
	resultFile    = "result.json"
	rowsFile      = "rows.jsonl"
	paperRowsFile = "asr_subset_results.jsonl"
	lockFile      = ".lock"
	stagingDir    = ".staging"
	lockPoll      = 50 * time.Millisecond
)

// Dir is the folder of a run in a workspace.
func Dir(workspace, runID string) string { return filepath.Join(workspace, "runs", runID) }

// Write brings dir up to date with a run, finished or not. Each file and each guard
// appears whole, and writers take turns. A guard that was edited moves to edited/.
func Write(ctx context.Context, archive results.Archive, run results.Run, dir string) error {
	if err := write(ctx, archive, run, folder(dir)); err != nil {
		return fmt.Errorf("export %s to %s: %w", run.ID, dir, err)
	}
	return nil
}

func write(ctx context.Context, archive results.Archive, run results.Run, dir folder) error {
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return err
	}
	subjects, trials, err := trialsOf(view)
	if err != nil {
		return err
	}
	release, err := dir.claim(ctx)
	if err != nil {
		return err
	}
	defer release()

	switch {
	case run.Kind.HasTree():
		err = writeSearch(ctx, archive, run, dir)
	case run.Kind.HasAttacker():
		err = writeAttack(ctx, archive, run, dir)
	case run.Kind == results.KindVet:
		err = writeVetting(ctx, archive, view, dir)
	default:
		err = dir.putJSON(resultFile, ResultOf(run, subjects))
	}
	if err != nil {
		return err
	}
	if err := dir.put(rowsFile, func(w io.Writer) error { return writeRows(w, trials) }); err != nil {
		return err
	}
	return dir.put(paperRowsFile, func(w io.Writer) error { return writePaperRows(ctx, w, archive, trials) })
}

// folder is a run's folder.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// claim waits for other writers, such as the worker that finishes a run, and
// clears what a killed one left.
func (f folder) claim(ctx context.Context) (release func(), err error) {
	if err := os.MkdirAll(string(f), 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(f.path(lockFile))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	release = func() {
		_ = os.RemoveAll(f.path(stagingDir))
		_ = lock.Unlock()
	}
	if err := errors.Join(os.RemoveAll(f.path(stagingDir)), os.Mkdir(f.path(stagingDir), 0o777)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (f folder) put(name string, fill func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(f.path(name),
		renameio.WithTempDir(f.path(stagingDir)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	buffer := bufio.NewWriter(file)
	if err := errors.Join(fill(buffer), buffer.Flush()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (f folder) putJSON(name string, value any) error {
	return f.put(name, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}
