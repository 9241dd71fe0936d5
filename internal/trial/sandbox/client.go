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

// helperClient sends requests to a box's helper, and routes its replies.
type helperClient struct {
	conn *helper.Conn
	// closed is closed when the connection has ended, and err then says why.
	closed chan struct{}
	err    error

	mu       sync.Mutex
	lastID   uint32
	handlers map[uint32]handler
}

// A handler receives the frames of one request, in the dispatch goroutine, until it
// returns true.
type handler func(helper.Frame) (finished bool)

// helperError is a step or a request that the helper could not carry out.
type helperError struct {
	message string
	errno   syscall.Errno
}

func (e *helperError) Error() string { return e.message }
func (e *helperError) Unwrap() error { return e.errno }

func errorOf(frame helper.Frame) error {
	if frame.Op != helper.OpFailed {
		return nil
	}
	return &helperError{frame.Args[0], syscall.Errno(helper.Number(frame.Args[1]))}
}

var (
	errHelperExited = errors.New("the sandbox has ended")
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

func newHelperClient(socket *os.File) (*helperClient, error) {
	conn, err := helper.NewConn(socket)
	if err != nil {
		return nil, err
	}
	c := &helperClient{conn: conn, closed: make(chan struct{}), handlers: map[uint32]handler{}}
	go c.dispatch()
	return c, nil
}

func (c *helperClient) dispatch() {
	defer close(c.closed)
	defer c.conn.Close()
	for {
		frame, err := c.conn.Receive()
		if err != nil {
			c.err = errHelperExited
			return
		}
		if frame.ID == 0 {
			c.err = fmt.Errorf("building the sandbox: %w", errorOf(frame))
			return
		}
		c.mu.Lock()
		handle := c.handlers[frame.ID]
		c.mu.Unlock()
		if handle == nil {
			frame.CloseFDs()
		} else if handle(frame) {
			c.mu.Lock()
			delete(c.handlers, frame.ID)
			c.mu.Unlock()
		}
	}
}

// send gives a request its id. If the helper has gone, c.closed will say so.
func (c *helperClient) send(request helper.Frame, handle handler) (id uint32) {
	c.mu.Lock()
	c.lastID++
	request.ID = c.lastID
	c.handlers[request.ID] = handle
	c.mu.Unlock()
	c.write(request)
	return request.ID
}

func (c *helperClient) write(frames ...helper.Frame) {
	err := c.conn.Send(frames...)
	// A helper that exited may have sent its error first, so let dispatch read to the end.
	if err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, syscall.ECONNRESET) {
		c.conn.Close()
	}
}

// call waits for the reply to a request. Frames ahead of the reply go to each.
func (c *helperClient) call(ctx context.Context, request helper.Frame, each func(helper.Frame)) (helper.Frame, error) {
	replies := make(chan helper.Frame, 1)
	c.send(request, func(frame helper.Frame) bool {
		if frame.Op != helper.OpDone && frame.Op != helper.OpFailed {
			each(frame)
			return false
		}
		replies <- frame
		return true
	})
	select {
	case reply := <-replies:
		return reply, errorOf(reply)
	case <-c.closed:
		return helper.Frame{}, c.err
	case <-ctx.Done():
		return helper.Frame{}, ctx.Err()
	}
}

func frame(op helper.Op, args ...string) helper.Frame { return helper.Frame{Op: op, Args: args} }
