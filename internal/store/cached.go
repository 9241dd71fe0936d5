package store

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Cached keeps a copy in dir of each blob read from s. A copy is checked against
// its hash at every read, so dir may be shared, damaged or deleted at any time.
// Every other key, and every question of existence, goes to s.
func Cached(s Store, dir string) Store { return &cached{Store: s, dir: dir} }

type cached struct {
	Store
	dir string
}

func (c *cached) Get(ctx context.Context, key string) ([]byte, error) {
	hash, ok := blobHash(key)
	if !ok {
		return c.Store.Get(ctx, key)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	copyPath := filepath.Join(c.dir, hash)
	if data, err := os.ReadFile(copyPath); err == nil && hashOf(data) == hash {
		return data, nil
	}
	data, err := c.Store.Get(ctx, key)
	if err == nil && hashOf(data) == hash && os.MkdirAll(c.dir, 0o777) == nil {
		// A failed or torn write only costs another fetch.
		_ = os.WriteFile(copyPath, data, 0o666)
	}
	return data, err
}

func (c *cached) Delete(ctx context.Context, key string) error {
	if hash, ok := blobHash(key); ok {
		_ = os.Remove(filepath.Join(c.dir, hash))
	}
	return c.Store.Delete(ctx, key)
}

func blobHash(key string) (string, bool) {
	hash, ok := strings.CutPrefix(key, blobPrefix)
	return hash, ok && len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == ""
}
