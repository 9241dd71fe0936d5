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

const claimPrefix = "guardsmith-box-"

// claim is a box's folder, locked for as long as its worker lives. The kernel
// drops the lock however the worker ends, so an unlocked one is a leftover.
type claim struct {
	dir  string
	lock *os.File
}

func newClaim(parent string) (claim, error) {
	// Another worker's sweep can take a folder in the moment before it is locked.
	for range 10 {
		dir, err := os.MkdirTemp(parent, claimPrefix)
		if err != nil {
			return claim{}, err
		}
		if c, ok := tryClaim(dir); ok {
			return c, nil
		}
		os.Remove(dir)
	}
	return claim{}, fmt.Errorf("cannot lock a folder in %s", parent)
}

func tryClaim(dir string) (claim, bool) {
	lock, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return claim{}, false
	}
	info, err := lock.Stat()
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() ||
		syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil || !exists(dir) {
		lock.Close()
		return claim{}, false
	}
	return claim{dir, lock}, true
}

func (c claim) remove() error { return errors.Join(helper.RemoveTree(c.dir), c.lock.Close()) }

// abandonedClaims takes over this user's claims whose workers have died.
func abandonedClaims(parent string) []claim {
	var claims []claim
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), claimPrefix) {
			if c, ok := tryClaim(filepath.Join(parent, entry.Name())); ok {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

func sweepScratch(parent string) {
	for _, c := range abandonedClaims(parent) {
		_ = c.remove() // The next sweep tries again.
	}
}
