package storetest

import "syscall"

// diesWithParent keeps a test that times out from leaving its server behind.
func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
