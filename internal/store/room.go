package store

import (
	"golang.org/x/sys/unix"

	"guardsmith/internal/fault"
)

// leastRoom is the free space below which no paid work starts. It holds the records of
// the trials in progress, and Temporal's database. On a small disk it is a tenth of the size.
const leastRoom = 512 << 20

// CheckRoom returns a passing fault if s is a folder whose disk is nearly full. Work
// that is paid for then might not be stored.
func CheckRoom(s Store) error {
	if c, ok := s.(*cached); ok {
		s = c.Store
	}
	f, ok := s.(*folder)
	if !ok {
		return nil
	}
	size, free := diskSpace(f.dir)
	needed := min(leastRoom, size/10)
	if free < needed {
		return fault.New(fault.Passing, "the disk of %s is nearly full, so no new work starts", f.dir).
			WithFix("Free some space on that disk, to leave at least %d MB", needed>>20+1)
	}
	return nil
}

// diskSpace returns the size of a folder's disk and its free bytes, or zeros if they are not known.
func diskSpace(dir string) (size, free int64) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0, 0
	}
	block := uint64(disk.Bsize)
	size = int64(disk.Blocks * block)
	free = int64(disk.Bavail * block)
	if disk.Files > 0 {
		// A disk without inodes is as full as one without bytes. Each object takes one.
		const objectBytes = 256 << 10
		free = min(free, int64(min(disk.Ffree, 1<<40))*objectBytes)
	}
	return size, free
}
