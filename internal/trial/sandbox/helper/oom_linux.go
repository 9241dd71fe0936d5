package helper

import "os"

// oomScore is the helper's oom_score_adj, opened while the helper may still open it.
var oomScore struct {
	file *os.File
	own  []byte
}

func openOOMScore() {
	const name = "/proc/self/oom_score_adj"
	oomScore.own, _ = os.ReadFile(name)
	oomScore.file, _ = os.OpenFile(name, os.O_WRONLY, 0)
}

// raiseOOMScore makes what the helper starts next the kernel's first choice when
// memory is short. The helper itself must not be, since its death loses the box's files.
// A machine that refuses the writes leaves the helper and its commands equal.
func raiseOOMScore() (restore func()) {
	_, _ = oomScore.file.WriteString("1000")
	return func() { _, _ = oomScore.file.Write(oomScore.own) }
}
