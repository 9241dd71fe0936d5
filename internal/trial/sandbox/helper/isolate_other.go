//go:build unix && !linux

package helper

import "errors"

// Only Linux has namespaces. Elsewhere a helper serves kind none alone.

const receiveFlags = 0

func prepareProcess()        {}
func markDescendants(uint32) {}
func killMarked(uint32)      {}

func raiseOOMScore() (restore func()) { return func() {} }

func (*server) isolate(Frame) error { return errors.ErrUnsupported }
