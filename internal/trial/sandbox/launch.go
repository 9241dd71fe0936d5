package sandbox

import (
	"os"
	"runtime"
	"syscall"

	"guardsmith/internal/trial/sandbox/helper"
)

// launchHelper runs this binary again as a helper, and returns the socket to it.
// The helper has none of the worker's environment and none of its streams.
func launchHelper(attributes *syscall.SysProcAttr) (*os.Process, *os.File, error) {
	// This name holds even after an upgrade has replaced the file.
	binary := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		var err error
		binary, err = os.Executable()
		if err != nil {
			return nil, nil, err
		}
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	// Its own session keeps the terminal, and a Ctrl-C meant for the worker, away.
	attributes.Setsid = true
	process, err := os.StartProcess(binary, []string{"init"}, &os.ProcAttr{
		Dir:   "/",
		Env:   helper.Environment(helper.Inherited),
		Files: []*os.File{null, null, null, theirs},
		Sys:   attributes,
	})
	if err != nil {
		ours.Close()
		return nil, nil, err
	}
	return process, ours, nil
}
