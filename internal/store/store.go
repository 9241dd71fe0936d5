// Package store keeps guards, records and verdicts under slash-separated keys, in
// a folder or in S3. The first write of a key wins, so paid work is kept once.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"guardsmith/internal/fault"
)

// ErrNotFound is in the chain of the error for a key that holds nothing.
var ErrNotFound = errors.New("not in the store")

// Store maps keys to bytes. It is safe for any number of goroutines, processes
// and machines at once, and a reader never sees part of a write.
//
// A key must pass CheckKey, and must not also be the folder of another key. An
// outage is a fault.Passing; what only an operator can mend is a fault.Blocked.
type Store interface {
	// Get returns a key's bytes, or ErrNotFound.
	Get(ctx context.Context, key string) ([]byte, error)
	// Has reports whether a key holds anything.
	Has(ctx context.Context, key string) (bool, error)
	// Create writes a key unless it exists. At most one caller is told that it
	// created the key, and perhaps none if the winner's answer was lost.
	Create(ctx context.Context, key string, data []byte) (created bool, err error)
	// Put writes a key, replacing what it held.
	Put(ctx context.Context, key string, data []byte) error
	// List returns the whole keys that start with prefix, sorted, at any depth.
	List(ctx context.Context, prefix string) ([]string, error)
	// Delete removes a key. A missing key is no error.
	Delete(ctx context.Context, key string) error
}

// Open returns the store at a location: a folder, which is made if need be, or
// s3://bucket/prefix with the optional parameters endpoint, region and
// instance_role. A bucket must exist, and is tried before Open returns.
func Open(ctx context.Context, location string) (Store, error) {
	switch {
	case location == "":
		return nil, fault.Inputf("no store is named").WithFix("Set store to a folder or an s3:// URL")
	case strings.Contains(location, "://"):
		return openS3(ctx, location)
	default:
		return openFolder(location)
	}
}

const (
	maxKeyBytes     = 768
	maxSegmentBytes = 255
)

// CheckKey refuses a key that could leave the store's root, or that a folder and
// S3 would not hold alike. Names that start with a dot belong to the store itself
// and to the file system.
func CheckKey(key string) error {
	valid := len(key) <= maxKeyBytes && utf8.ValidString(key) &&
		!strings.ContainsFunc(key, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
	for segment := range strings.SplitSeq(key, "/") {
		valid = valid && segment != "" && segment[0] != '.' && len(segment) <= maxSegmentBytes
	}
	if !valid {
		return fault.Inputf("%.100q cannot name anything in the store", key).
			WithFix("Use a name of at most %d bytes that does not start with a dot and has no backslash "+
				"or control character", maxSegmentBytes)
	}
	return nil
}

// checkPrefix accepts whatever the start of a valid key can be.
func checkPrefix(prefix string) error {
	if prefix == "" {
		return nil
	}
	return CheckKey(strings.TrimSuffix(prefix, "/"))
}

func notFound(key string) error { return fmt.Errorf("%s: %w", key, ErrNotFound) }
