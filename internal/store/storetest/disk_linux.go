package storetest

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/testkit/testenv"
)

// Disk is a small file system that a test can really fill.
type Disk struct {
	Dir string
	t   testing.TB
}

// NewDisk mounts a tmpfs of so many megabytes for the length of a test.
func NewDisk(t testing.TB, megabytes int) Disk {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm", megabytes)); err != nil {
		testenv.Missing(t, "needs to mount a tmpfs, as root can: %v", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return Disk{dir, t}
}

func (d Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill takes all the free space.
func (d Disk) Fill() {
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	assert.ErrorIs(d.t, err, syscall.ENOSPC)
	file.Close()
}

// Free gives back what Fill took.
func (d Disk) Free() { assert.NoError(d.t, os.Remove(d.filler())) }
