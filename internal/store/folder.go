package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"guardsmith/internal/fault"
)

const (
	// stagingDir holds writes in progress. No key can name it.
	stagingDir = ".staging"
	// abandonedAfter is the age at which a staged file's writer must be dead.
	abandonedAfter = 24 * time.Hour
	lockFile       = ".lock"
)

// folder keeps each key as the file of that path. That is also the layout in S3,
// so a plain copy moves a store from one to the other.
type folder struct {
	dir string
	// link is (*os.Root).Link, which some file systems lack.
	link func(root *os.Root, from, to string) error
}

func openFolder(dir string) (Store, error) {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(absolute, 0o777)
	}
	if err != nil {
		return nil, fault.Inputf("cannot make the store's folder: %w", err).
			WithFix("Set store or --workspace to a folder that you can write to")
	}
	f := &folder{dir: absolute, link: (*os.Root).Link}
	f.removeAbandoned()
	return f, nil
}

// removeAbandoned removes the staged files of killed writers. It may fail: a store that is only read
// need not be writable.
func (f *folder) removeAbandoned() {
	staging := filepath.Join(f.dir, stagingDir)
	entries, _ := os.ReadDir(staging)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(staging, entry.Name()))
		}
	}
}

func (f *folder) Get(ctx context.Context, key string) (data []byte, err error) {
	err = f.onKey(ctx, key, func(root *os.Root) error {
		data, err = root.ReadFile(key)
		if isAbsent(err) {
			return notFound(key)
		}
		return err
	})
	return data, err
}

func (f *folder) Has(ctx context.Context, key string) (found bool, err error) {
	err = f.onKey(ctx, key, func(root *os.Root) error {
		found, err = isFile(root, key)
		return err
	})
	return found, err
}

func (f *folder) Create(ctx context.Context, key string, data []byte) (created bool, err error) {
	err = f.onKey(ctx, key, func(root *os.Root) error {
		if found, err := isFile(root, key); found || err != nil {
			return err
		}
		return write(root, key, data, func(staged string) error {
			created, err = f.placeIfAbsent(root, staged, key)
			return err
		})
	})
	return created && err == nil, err
}

func (f *folder) Put(ctx context.Context, key string, data []byte) error {
	return f.onKey(ctx, key, func(root *os.Root) error {
		return write(root, key, data, func(staged string) error { return root.Rename(staged, key) })
	})
}

func (f *folder) Delete(ctx context.Context, key string) error {
	return f.onKey(ctx, key, func(root *os.Root) error {
		found, err := isFile(root, key)
		if !found {
			return err
		}
		if err := root.Remove(key); !isAbsent(err) {
			return err
		}
		return nil
	})
}

func (f *folder) List(ctx context.Context, prefix string) ([]string, error) {
	if err := checkPrefix(prefix); err != nil {
		return nil, err
	}
	var keys []string
	err := f.inRoot(ctx, func(root *os.Root) (err error) {
		dir, start := path.Split(prefix)
		keys, err = keysUnder(ctx, root, dir, start)
		return err
	})
	slices.Sort(keys)
	return keys, err
}

// keysUnder lists the entries of dir ("" or ending in a slash) whose names begin
// with start, and everything below them.
func keysUnder(ctx context.Context, root *os.Root, dir, start string) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Reading through root would stat every entry, so it only checks that the path stays inside.
	var entries []fs.DirEntry
	_, err := root.Stat(path.Clean(dir))
	if err == nil {
		entries, err = os.ReadDir(filepath.Join(root.Name(), dir))
	}
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	var keys []string
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case name[0] == '.' || !strings.HasPrefix(name, start):
		case entry.IsDir():
			below, err := keysUnder(ctx, root, dir+name+"/", "")
			if err != nil {
				return nil, err
			}
			keys = append(keys, below...)
		case entry.Type().IsRegular():
			keys = append(keys, dir+name)
		}
	}
	return keys, nil
}

// placeIfAbsent gives a staged file its key's name, unless that name is taken.
func (f *folder) placeIfAbsent(root *os.Root, staged, key string) (bool, error) {
	err := f.link(root, staged, key)
	if errors.Is(err, fs.ErrExist) {
		info, statErr := root.Lstat(key)
		switch {
		case isAbsent(statErr):
			// The key was deleted in between, as a claim is when its work ends.
			return f.placeIfAbsent(root, staged, key)
		case statErr != nil || info.Mode().IsRegular():
			return false, statErr
		}
	}
	if !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EPERM) {
		return err == nil, err
	}
	// Without hard links, as on exFAT and some shared mounts, a lock picks the winner.
	lock := flock.New(filepath.Join(f.dir, lockFile), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return false, err
	}
	defer lock.Close()
	found, err := isFile(root, key)
	if found || err != nil {
		return false, err
	}
	return true, root.Rename(staged, key)
}

// write makes data durable under a staged name before place makes it visible.
func write(root *os.Root, key string, data []byte, place func(staged string) error) error {
	for _, dir := range []string{stagingDir, path.Dir(key)} {
		if err := root.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	staged := path.Join(stagingDir, rand.Text())
	file, err := root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(staged) }()
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := place(staged); err != nil {
		return err
	}
	return syncDir(root, path.Dir(key))
}

func syncDir(root *os.Root, name string) error {
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = dir.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil // Some network file systems cannot sync a folder.
	}
	return err
}

func isFile(root *os.Root, key string) (bool, error) {
	info, err := root.Stat(key)
	if isAbsent(err) {
		return false, nil
	}
	return err == nil && info.Mode().IsRegular(), err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
}

func (f *folder) onKey(ctx context.Context, key string, do func(*os.Root) error) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	return f.inRoot(ctx, do)
}

// inRoot opens the folder anew each time, so that a folder which is gone reads as
// an outage and not as an empty store whose trials must all be paid for again.
func (f *folder) inRoot(ctx context.Context, do func(*os.Root) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err == nil {
		defer root.Close()
		err = do(root)
	}
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		return err
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return fault.New(fault.Blocked, "store %s: %w", f.dir, err).WithFix("Let this user read and write that folder")
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		// Passing, so that a finished trial is held and written once there is room.
		return fault.New(fault.Passing, "store %s: %w", f.dir, err).WithFix("Free some space on that disk")
	default:
		return fault.New(fault.Passing, "store %s: %w", f.dir, err)
	}
}
