package transfer

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/store"
)

// staged is a store in one temporary file, where an archive waits until all of it has been
// checked. It has one writer, and readers only after that.
type staged struct {
	file   *os.File
	size   int64
	places map[string]place
}

type place struct{ offset, size int64 }

// newStaged makes a file without a name, which no kill can leave behind.
func newStaged(dir string) (*staged, error) {
	file, err := os.CreateTemp(dir, ".import-")
	if err != nil {
		return nil, stagingFault(err)
	}
	return &staged{file: file, places: map[string]place{}}, os.Remove(file.Name())
}

func stagingFault(err error) error {
	return fault.Inputf("cannot unpack the archive: %w", err).WithFix("make room in the workspace, or name another")
}

func (s *staged) holds(key string) bool {
	_, held := s.places[key]
	return held
}

func (s *staged) Has(_ context.Context, key string) (bool, error) { return s.holds(key), nil }

func (s *staged) Get(_ context.Context, key string) ([]byte, error) {
	if !s.holds(key) {
		return nil, fmt.Errorf("%s: %w", key, store.ErrNotFound)
	}
	data := make([]byte, s.places[key].size)
	_, err := s.file.ReadAt(data, s.places[key].offset)
	return data, err
}

func (s *staged) Put(_ context.Context, key string, data []byte) error {
	if _, err := s.file.Write(data); err != nil {
		return stagingFault(err)
	}
	s.places[key] = place{offset: s.size, size: int64(len(data))}
	s.size += int64(len(data))
	return nil
}

func (s *staged) Create(ctx context.Context, key string, data []byte) (bool, error) {
	if s.holds(key) {
		return false, nil
	}
	return true, s.Put(ctx, key, data)
}

func (s *staged) List(_ context.Context, prefix string) ([]string, error) {
	keys := slices.Sorted(maps.Keys(s.places))
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}

func (s *staged) Delete(_ context.Context, key string) error {
	delete(s.places, key)
	return nil
}
