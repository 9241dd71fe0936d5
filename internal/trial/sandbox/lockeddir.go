package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"guardsmith/internal/trial/sandbox/helper"
)

const boxDirPrefix = "guardsmith-box-"

// lockedDir is a box's folder, locked for as long as its worker lives. The kernel
// drops the lock however the worker ends, so an unlocked one is a leftover.
type lockedDir struct {
	dir  string
	lock *os.File
}

func newLockedDir(parent string) (lockedDir, error) {
	// Another worker can take a new folder for abandoned in the moment before it is locked.
	for range 10 {
		dir, err := os.MkdirTemp(parent, boxDirPrefix)
		if err != nil {
			return lockedDir{}, err
		}
		if c, ok := tryLockDir(dir); ok {
			return c, nil
		}
		os.Remove(dir)
	}
	return lockedDir{}, fmt.Errorf("cannot lock a folder in %s", parent)
}

func tryLockDir(dir string) (lockedDir, bool) {
	lock, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return lockedDir{}, false
	}
	info, err := lock.Stat()
	isOurs := err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
	locked := isOurs && syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
	if !locked || !exists(dir) {
		lock.Close()
		return lockedDir{}, false
	}
	return lockedDir{dir, lock}, true
}

func (c lockedDir) remove() error { return errors.Join(helper.RemoveTree(c.dir), c.lock.Close()) }

// abandonedDirs locks and returns this user's box folders whose workers have died.
func abandonedDirs(parent string) []lockedDir {
	var dirs []lockedDir
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), boxDirPrefix) {
			if c, ok := tryLockDir(filepath.Join(parent, entry.Name())); ok {
				dirs = append(dirs, c)
			}
		}
	}
	return dirs
}

func removeAbandoned(parent string) {
	for _, c := range abandonedDirs(parent) {
		_ = c.remove() // The next worker to start tries again.
	}
}
