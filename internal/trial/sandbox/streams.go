package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// maxPipeBytes is the most that an unprivileged process can make a pipe hold.
const maxPipeBytes = 1 << 20

// streams joins a command's three standard streams to its reader and writers.
type streams struct {
	// inside holds the command's ends, until the helper has its own copies.
	inside  []*os.File
	stdin   *os.File
	source  io.Reader
	outputs []*output

	// room is how much more the command may write. Past it, overflow is closed.
	room         atomic.Int64
	overflow     chan struct{}
	overflowOnce sync.Once
}

type output struct {
	pipe   *os.File
	writer io.Writer
	err    error
	// flushed is closed when nothing more will go to the writer.
	flushed chan struct{}
}

func openStreams(cmd Command, limit int64) (*streams, error) {
	s := &streams{source: cmd.Stdin, overflow: make(chan struct{})}
	s.room.Store(limit)
	writers := []io.Writer{cmd.Stdout, cmd.Stderr}
	if sameWriter(cmd.Stdout, cmd.Stderr) {
		writers = writers[:1]
	}
	var opened []*os.File
	for range 1 + len(writers) {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(opened)
			return nil, err
		}
		// The box's user may not be the worker's, and must be able to open
		// /dev/stdout. Some systems have no such mode, and no need of it.
		_ = r.Chmod(0o666)
		opened = append(opened, r, w)
	}
	s.inside, s.stdin = []*os.File{opened[0]}, opened[1]
	for i, writer := range writers {
		if writer == nil {
			writer = io.Discard
		}
		s.outputs = append(s.outputs, &output{pipe: opened[2+2*i], writer: writer, flushed: make(chan struct{})})
		s.inside = append(s.inside, opened[3+2*i])
	}
	return s, nil
}

func sameWriter(a, b io.Writer) (same bool) {
	// Comparing writers of a type that cannot be compared panics.
	defer func() { _ = recover() }()
	return a == b
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (s *streams) insideFDs() []int {
	return []int{int(s.inside[0].Fd()), int(s.inside[1].Fd()), int(s.inside[len(s.inside)-1].Fd())}
}

func (s *streams) begin() {
	closeAll(s.inside)
	if s.source == nil {
		s.stdin.Close()
	} else {
		go func() {
			_, _ = io.Copy(s.stdin, s.source) // A command need not read all its input.
			s.stdin.Close()
		}()
	}
	for _, out := range s.outputs {
		go s.copy(out)
	}
}

// finish passes on what an exited command wrote. Its background children may
// hold the pipes open, so their end cannot be waited for.
func (s *streams) finish() error {
	s.stdin.Close()
	var err error
	for _, out := range s.outputs {
		_ = out.pipe.SetReadDeadline(time.Now()) // It fails on a pipe that has ended.
		<-out.flushed
		err = cmp.Or(err, out.err)
	}
	return err
}

func (s *streams) overflowed() bool { return s.room.Load() < 0 }

func (s *streams) copy(out *output) {
	defer out.pipe.Close()
	buffer := make([]byte, 16<<10)
	var err error
	for err == nil {
		var n int
		n, err = out.pipe.Read(buffer)
		s.deliver(out, buffer[:n])
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		close(out.flushed)
		return
	}
	_ = out.pipe.SetReadDeadline(time.Time{})
	for left := maxPipeBytes; left > 0; {
		n := readReady(out.pipe, buffer)
		if n == 0 {
			break
		}
		s.deliver(out, buffer[:n])
		left -= n
	}
	close(out.flushed)
	// A server left in the background should not die of its next log line.
	_, _ = io.CopyN(io.Discard, out.pipe, s.room.Load())
}

func (s *streams) deliver(out *output, data []byte) {
	room := s.room.Add(-int64(len(data)))
	if room < 0 {
		data = data[:max(0, int64(len(data))+room)]
		s.overflowOnce.Do(func() { close(s.overflow) })
	}
	if len(data) > 0 && out.err == nil {
		_, out.err = out.writer.Write(data)
	}
}

// readReady reads what a pipe holds now, without waiting for more.
func readReady(pipe *os.File, buffer []byte) (n int) {
	raw, err := pipe.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return max(n, 0)
}
