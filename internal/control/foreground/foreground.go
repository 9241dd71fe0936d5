// Package foreground records which runs a command of this machine is running in the foreground.
//
// Such a run belongs to that command alone. When the command ends, even by a kill, `serve` must not go on
// paying for the run.
package foreground

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A run's file is locked for as long as a command attends it, and holds handedOver once it may
// go on without one. A run with no file has not been handed over either.
const handedOver = "handed over\n"

// Runs is a folder with a file for each run.
type Runs struct{ Dir string }

// State says whose a run is.
type State int

// The states of a run.
const (
	// Attended means that a command is running it now.
	Attended State = iota
	// Abandoned means that its command ended without pausing it.
	Abandoned
	// HandedOver means that its command has ended, and that it now does only what a user asks for.
	HandedOver
)

// Attendance is one command's hold on a run.
type Attendance struct{ lock *flock.Flock }

// Attend holds a run until Leave is called or the process ends. Several commands may attend one run.
func (r Runs) Attend(id string) (*Attendance, error) {
	lock, err := r.lockOf(id)
	if err != nil {
		return nil, err
	}
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	if err := os.Truncate(lock.Path(), 0); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Attendance{lock}, nil
}

// Leave ends the hold. atRest means that the run spends nothing more unless a user asks it to.
func (a *Attendance) Leave(atRest bool) error {
	var err error
	if atRest {
		err = os.WriteFile(a.lock.Path(), []byte(handedOver), 0o600)
	}
	return errors.Join(err, a.lock.Close())
}

// HandOver lets a run go on without a command, unless one attends it. If the run was
// abandoned, it first calls prepare, and no command can begin to attend it meanwhile.
// It returns the state in which it found the run.
func (r Runs) HandOver(id string, prepare func() error) (State, error) {
	lock, err := r.lockOf(id)
	if err != nil {
		return Attended, err
	}
	defer lock.Close()
	free, err := lock.TryLock()
	if err != nil || !free {
		return Attended, err
	}
	mark, err := os.ReadFile(lock.Path())
	if string(mark) == handedOver {
		return HandedOver, nil
	}
	if err == nil {
		err = prepare()
	}
	if err == nil {
		err = os.WriteFile(lock.Path(), []byte(handedOver), 0o600)
	}
	return Abandoned, err
}

func (r Runs) lockOf(id string) (*flock.Flock, error) {
	// The id may come from Temporal, which takes any, and whose database can come with a download.
	if !filepath.IsLocal(id) || filepath.Base(id) != id {
		return nil, fmt.Errorf("%.100q is not the id of a run", id)
	}
	return flock.New(filepath.Join(r.Dir, id)), os.MkdirAll(r.Dir, 0o700)
}
