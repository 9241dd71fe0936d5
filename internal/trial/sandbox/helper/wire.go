//go:build unix

package helper

import (
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
)

const (
	headerSize = 9
	// MaxFrame bounds a frame, and so one file given to a box.
	MaxFrame = 1 << 30
	maxFDs   = 200
)

var errMalformed = errors.New("malformed frame")

// Frame is one message between a worker and a helper.
type Frame struct {
	Op   Op
	ID   uint32
	Args []string
	// FDs are open descriptors. Sender and receiver each close their own.
	FDs []int
}

// CloseFDs closes the frame's descriptors.
func (f Frame) CloseFDs() {
	for _, fd := range f.FDs {
		syscall.Close(fd)
	}
}

// Number reads a numeric argument. Anything else is 0.
func Number(arg string) int {
	n, _ := strconv.Atoi(arg)
	return n
}

// Conn carries frames over a Unix stream socket. Many may send, and one receive.
type Conn struct {
	socket  *os.File
	raw     syscall.RawConn
	sending sync.Mutex
}

// NewConn wraps a socket, which may be blocking or not.
func NewConn(socket *os.File) (*Conn, error) {
	raw, err := socket.SyscallConn()
	return &Conn{socket: socket, raw: raw}, err
}

// Close closes the connection.
func (c *Conn) Close() error { return c.socket.Close() }

// Send writes frames in one go. Only the first may carry descriptors.
func (c *Conn) Send(frames ...Frame) error {
	var data []byte
	for _, frame := range frames {
		data = frame.appendTo(data)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	fds := frames[0].FDs
	if len(fds) > 0 {
		var n int
		var sendErr error
		err := c.raw.Write(func(fd uintptr) bool {
			for sendErr = syscall.EINTR; errors.Is(sendErr, syscall.EINTR); {
				n, sendErr = syscall.SendmsgN(int(fd), data, syscall.UnixRights(fds...), nil, 0)
			}
			return !errors.Is(sendErr, syscall.EAGAIN)
		})
		if err = errors.Join(err, sendErr); err != nil || n == len(data) {
			return err
		}
		data = data[n:]
	}
	_, err := c.socket.Write(data)
	return err
}

func (f Frame) appendTo(data []byte) []byte {
	size := 0
	for _, arg := range f.Args {
		size += 4 + len(arg)
	}
	data = appendUint32(appendUint32(append(data, byte(f.Op)), f.ID), uint32(size))
	for _, arg := range f.Args {
		data = append(appendUint32(data, uint32(len(arg))), arg...)
	}
	return data
}

// Receive reads the next frame.
func (c *Conn) Receive() (Frame, error) {
	var header [headerSize]byte
	fds, err := c.receiveHeader(header[:])
	frame := Frame{Op: Op(header[0]), ID: readUint32(header[1:]), FDs: fds}
	if err == nil {
		frame.Args, err = c.receiveArgs(readUint32(header[5:]))
	}
	if err != nil {
		frame.CloseFDs()
		return Frame{}, err
	}
	return frame, nil
}

func (c *Conn) receiveHeader(header []byte) (fds []int, err error) {
	var control [64 + 4*maxFDs]byte
	var n, controlSize int
	var receiveErr error
	err = c.raw.Read(func(fd uintptr) bool {
		for receiveErr = syscall.EINTR; errors.Is(receiveErr, syscall.EINTR); {
			n, controlSize, _, _, receiveErr = syscall.Recvmsg(int(fd), header, control[:], receiveFlags)
		}
		return !errors.Is(receiveErr, syscall.EAGAIN)
	})
	if err = errors.Join(err, receiveErr); err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if err == nil && len(messages) > 0 {
		fds, err = syscall.ParseUnixRights(&messages[0])
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
	}
	if err == nil {
		_, err = io.ReadFull(c.socket, header[n:])
	}
	return fds, err
}

func (c *Conn) receiveArgs(size uint32) ([]string, error) {
	if size > MaxFrame {
		return nil, errMalformed
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.socket, body); err != nil {
		return nil, err
	}
	var args []string
	for len(body) > 0 {
		if len(body) < 4 || int(readUint32(body)) > len(body)-4 {
			return nil, errMalformed
		}
		end := 4 + int(readUint32(body))
		args = append(args, string(body[4:end]))
		body = body[end:]
	}
	return args, nil
}

func appendUint32(data []byte, n uint32) []byte {
	return append(data, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

func readUint32(data []byte) uint32 {
	return uint32(data[0]) | uint32(data[1])<<8 | uint32(data[2])<<16 | uint32(data[3])<<24
}
