package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"guardsmith/internal/trial/sandbox/helper"
)

// link is the worker's end of the connection to a helper.
type link struct {
	conn *helper.Conn
	// broken is closed when the helper has gone, and err then says why.
	broken chan struct{}
	err    error

	mu       sync.Mutex
	lastID   uint32
	handlers map[uint32]handler
}

// A handler takes the frames under one id, in the link's own goroutine, until it
// returns true.
type handler func(helper.Frame) (finished bool)

// helperError is a step or a request that the helper could not carry out.
type helperError struct {
	message string
	errno   syscall.Errno
}

func (e *helperError) Error() string { return e.message }
func (e *helperError) Unwrap() error { return e.errno }

func failureOf(frame helper.Frame) error {
	if frame.Op != helper.OpFailed {
		return nil
	}
	return &helperError{frame.Args[0], syscall.Errno(helper.Number(frame.Args[1]))}
}

var (
	errHelperGone = errors.New("the sandbox has ended")
	// The kernel drops the descriptors that a receiver has no room for.
	errTooManyFiles = fmt.Errorf("taking a descriptor from the sandbox: %w", syscall.EMFILE)
)

// socketPair returns the worker's end, which does not block, and the helper's.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	if err := syscall.SetNonblock(fds[0], true); err != nil {
		helper.Frame{FDs: fds[:]}.CloseFDs()
		return nil, nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fds[0]), "helper"), os.NewFile(uintptr(fds[1]), "worker"), nil
}

func newLink(socket *os.File) (*link, error) {
	conn, err := helper.NewConn(socket)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, broken: make(chan struct{}), handlers: map[uint32]handler{}}
	go l.dispatch()
	return l, nil
}

func (l *link) dispatch() {
	defer close(l.broken)
	defer l.conn.Close()
	for {
		frame, err := l.conn.Receive()
		if err != nil {
			l.err = errHelperGone
			return
		}
		if frame.ID == 0 {
			l.err = fmt.Errorf("building the sandbox: %w", failureOf(frame))
			return
		}
		l.mu.Lock()
		handle := l.handlers[frame.ID]
		l.mu.Unlock()
		if handle == nil {
			frame.CloseFDs()
		} else if handle(frame) {
			l.mu.Lock()
			delete(l.handlers, frame.ID)
			l.mu.Unlock()
		}
	}
}

// send gives a request its id. If the helper has gone, l.broken will say so.
func (l *link) send(request helper.Frame, handle handler) (id uint32) {
	l.mu.Lock()
	l.lastID++
	request.ID = l.lastID
	l.handlers[request.ID] = handle
	l.mu.Unlock()
	l.write(request)
	return request.ID
}

func (l *link) write(frames ...helper.Frame) {
	err := l.conn.Send(frames...)
	// A helper that hung up may have said why, which dispatch is yet to read.
	if err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, syscall.ECONNRESET) {
		l.conn.Close()
	}
}

// call waits for the reply to a request. Frames ahead of the reply go to each.
func (l *link) call(ctx context.Context, request helper.Frame, each func(helper.Frame)) (helper.Frame, error) {
	replies := make(chan helper.Frame, 1)
	l.send(request, func(frame helper.Frame) bool {
		if frame.Op != helper.OpDone && frame.Op != helper.OpFailed {
			each(frame)
			return false
		}
		replies <- frame
		return true
	})
	select {
	case reply := <-replies:
		return reply, failureOf(reply)
	case <-l.broken:
		return helper.Frame{}, l.err
	case <-ctx.Done():
		return helper.Frame{}, ctx.Err()
	}
}

func frame(op helper.Op, args ...string) helper.Frame { return helper.Frame{Op: op, Args: args} }
