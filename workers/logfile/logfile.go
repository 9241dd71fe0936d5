// Package logfile writes a log that is rotated, and that several processes can share.
package logfile

import (
	"errors"
	"io"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	maxMegabytes = 20
	olderFiles   = 3
)

// New returns a writer that appends to path. When the file reaches 20 MB it is
// renamed with the time, and only the three latest such files are kept.
func New(path string) io.Writer {
	return file{&lumberjack.Logger{Filename: path, MaxSize: maxMegabytes, MaxBackups: olderFiles}}
}

type file struct{ *lumberjack.Logger }

// Write closes the file each time, so that the next write sees what other
// processes have added or rotated.
func (f file) Write(line []byte) (int, error) {
	n, err := f.Logger.Write(line)
	return n, errors.Join(err, f.Close())
}
