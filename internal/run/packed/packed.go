// Package packed compresses the few large values that travel in workflow
// histories, so that a payload stays far below Temporal's limits.
package packed

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
)

// Value is a T as compressed JSON.
type Value[T any] []byte

// Pack compresses v.
func Pack[T any](v T) (Value[T], error) {
	var buffer bytes.Buffer
	zipper := gzip.NewWriter(&buffer)
	if err := json.NewEncoder(zipper).Encode(v); err != nil {
		return nil, fmt.Errorf("pack %T: %w", v, err)
	}
	if err := zipper.Close(); err != nil {
		return nil, fmt.Errorf("pack %T: %w", v, err)
	}
	return buffer.Bytes(), nil
}

// Unpack returns the value that was packed. An empty Value is T's zero value.
func (p Value[T]) Unpack() (T, error) {
	var v T
	if len(p) == 0 {
		return v, nil
	}
	unzipper, err := gzip.NewReader(bytes.NewReader(p))
	if err == nil {
		err = json.NewDecoder(unzipper).Decode(&v)
	}
	if err != nil {
		return v, fmt.Errorf("unpack %T: %w", v, err)
	}
	return v, nil
}
