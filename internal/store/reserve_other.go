//go:build !linux

package store

import (
	"errors"
	"os"
)

// allocate is not needed here, since paid trials run only on Linux.
func allocate(*os.File, int64) error { return errors.ErrUnsupported }
