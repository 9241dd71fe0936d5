package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"guardsmith/internal/fault"
)

const (
	// blobPrefix holds the values whose key is the hash of their bytes.
	blobPrefix = "blobs/"
	// firstFormat is the lowest format that a stored object has.
	firstFormat = 1
)

// ErrDamaged is in the chain of the error for a key whose bytes are not what was written.
var ErrDamaged = errors.New("damaged")

// IsLost reports whether a read failed because the object is missing or damaged.
func IsLost(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) }

// PutBlob stores v as JSON under the hash of that JSON, and returns the hash. It
// replaces a stored copy that is damaged.
func PutBlob(ctx context.Context, s Store, v any) (string, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return "", fmt.Errorf("encode a blob: %w", err)
	}
	hash := hashOf(data)
	key := blobPrefix + hash
	if created, err := s.Create(ctx, key, data); err != nil {
		return "", err
	} else if created {
		return hash, nil
	}
	stored, err := s.Get(ctx, key)
	if err == nil && !bytes.Equal(stored, data) {
		err = s.Put(ctx, key, data)
	}
	if err != nil {
		return "", err
	}
	return hash, nil
}

// GetBlob returns the value that PutBlob stored, once its bytes match the hash.
func GetBlob[T any](ctx context.Context, s Store, hash string) (T, error) {
	var zero T
	key := blobPrefix + hash
	data, err := s.Get(ctx, key)
	if err != nil {
		return zero, err
	}
	if hashOf(data) != hash {
		return zero, Damaged(key, "its bytes do not match its hash")
	}
	return Decode[T](key, data)
}

// BlobKey is where PutBlob stores the value with a hash.
func BlobKey(hash string) string { return blobPrefix + hash }

// CreateJSON stores v unless the key exists, and returns what the key then holds.
// Callers that race must all go on with that winner.
func CreateJSON[T any](ctx context.Context, s Store, key string, v T) (winner T, created bool, err error) {
	data, err := json.Marshal(v)
	if err != nil {
		return winner, false, fmt.Errorf("encode %s: %w", key, err)
	}
	created, err = s.Create(ctx, key, data)
	if err != nil {
		return winner, false, err
	}
	if created {
		// Decoded, so that the winner goes on with exactly what later readers get.
		winner, err = Decode[T](key, data)
	} else {
		winner, err = GetJSON[T](ctx, s, key)
	}
	return winner, created, err
}

// GetJSON decodes what a key holds, or returns ErrNotFound.
func GetJSON[T any](ctx context.Context, s Store, key string) (T, error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		var zero T
		return zero, err
	}
	return Decode[T](key, data)
}

// PutJSON stores v, replacing what the key held.
func PutJSON(ctx context.Context, s Store, key string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encode %s: %w", key, err)
	}
	return s.Put(ctx, key, data)
}

// Decode reads the bytes of a key, and tells damage from the format of a later release.
func Decode[T any](key string, data []byte) (T, error) {
	var v, zero T
	err := json.Unmarshal(data, &v)
	switch {
	case err == nil:
		return v, nil
	case isLaterFormat(data):
		return zero, fault.New(fault.Blocked, "%s in the store is from a later release: %s", key, err.Error()).
			WithFix("Upgrade Guardsmith")
	default:
		return zero, Damaged(key, err.Error())
	}
}

// isLaterFormat tells an object that this release cannot decode from one that is damaged.
func isLaterFormat(data []byte) bool {
	var object struct{ Format int }
	return json.Unmarshal(data, &object) == nil && object.Format > firstFormat
}

// Damaged returns the error for a key that does not hold what was written to it.
func Damaged(key, cause string) error {
	return fault.New(fault.Blocked, "%s in the store is %w: %s", key, ErrDamaged, cause).
		WithFix("Restore it from a backup, or run `guardsmith store check --repair`")
}
