package store

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/puzpuzpuz/xsync/v4"
)

const (
	// reserveFile holds disk space for the spool. No key can name it.
	reserveFile = ".reserve"
	// reserveBytes is the size of the reserve, or on a small disk a twentieth of its size.
	reserveBytes = 64 << 20
)

// Spool is a folder on a worker's own disk, where paid work waits while the store is
// down or full. Put does not fail: if that disk is full too, it uses the space that
// Reserve set aside, and after that it holds the data in memory.
type Spool struct {
	Store
	dir    string
	memory *xsync.Map[string, []byte]
}

// OpenSpool returns the spool in a folder, which is made if need be.
func OpenSpool(dir string) (*Spool, error) {
	s, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	return &Spool{Store: s, dir: dir, memory: xsync.NewMap[string, []byte]()}, nil
}

// Reserve sets disk space aside, if the disk has room and allows it.
func (s *Spool) Reserve() {
	if CheckRoom(s.Store) != nil {
		return
	}
	reservePath := filepath.Join(s.dir, reserveFile)
	file, err := os.OpenFile(reservePath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		size, _ := diskSpace(s.dir)
		_ = allocate(file, min(reserveBytes, size/20)) // Memory is the fallback.
		file.Close()
	}
}

// Release gives back the space that Reserve set aside.
func (s *Spool) Release() { _ = os.Remove(filepath.Join(s.dir, reserveFile)) }

// InMemory counts the keys that will be lost when the process ends.
func (s *Spool) InMemory() int { return s.memory.Size() }

// Put implements Store.
func (s *Spool) Put(ctx context.Context, key string, data []byte) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	err := s.Store.Put(ctx, key, data)
	if err != nil {
		s.Release()
		err = s.Store.Put(ctx, key, data)
	}
	if err != nil {
		s.memory.Store(key, data)
	} else {
		s.memory.Delete(key)
	}
	return nil
}

// Get implements Store.
func (s *Spool) Get(ctx context.Context, key string) ([]byte, error) {
	data, held := s.memory.Load(key)
	if held {
		return data, nil
	}
	return s.Store.Get(ctx, key)
}

// Has implements Store.
func (s *Spool) Has(ctx context.Context, key string) (bool, error) {
	_, held := s.memory.Load(key)
	if held {
		return true, nil
	}
	return s.Store.Has(ctx, key)
}

// List implements Store.
func (s *Spool) List(ctx context.Context, prefix string) ([]string, error) {
	keys, err := s.Store.List(ctx, prefix)
	for key := range s.memory.All() {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// Delete implements Store.
func (s *Spool) Delete(ctx context.Context, key string) error {
	s.memory.Delete(key)
	return s.Store.Delete(ctx, key)
}
