//go:build unix && !linux

package helper

import (
	"errors"
	"os"
)

// Only Linux has namespaces. Elsewhere a helper serves kind none alone.

const receiveFlags = 0

func prepareProcess()        {}
func markDescendants(uint32) {}
func killMarked(uint32)      {}

func raiseOOMScore() (restore func()) { return func() {} }

func watch(uint32, []string) (Frame, error) { return Frame{}, errors.ErrUnsupported }

func changeTime(info os.FileInfo) int64 { return info.ModTime().UnixNano() }

func (*server) isolate(Frame) error { return errors.ErrUnsupported }
