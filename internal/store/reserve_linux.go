package store

import (
	"os"

	"golang.org/x/sys/unix"
)

func allocate(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }
