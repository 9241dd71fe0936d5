//go:build !linux

package storetest

import "testing"

// Disk is a small file system that a test can really fill.
type Disk struct{ Dir string }

// NewDisk skips the test.
func NewDisk(t testing.TB, _ int) Disk {
	t.Skip("needs Linux's tmpfs")
	return Disk{}
}

// Fill is never reached.
func (Disk) Fill() {}

// Free is never reached.
func (Disk) Free() {}
