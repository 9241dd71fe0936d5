//go:build unix

// Package helper is the first process of a box: the worker's own binary, run
// again, which takes over in this package's init and serves the worker's requests.
//
// This package must not import strings, bytes, reflect, fmt or golang.org/x/sys.
// Go initialises packages in the order of their import paths, each as soon as its
// imports are done. Nearly every library depends on "unicode", which sorts after
// everything imported here. So the helper starts before the Temporal server's
// packages, whose initialisation would cost several times as much as a box.
package helper

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

// Variable makes the binary a helper. It holds Inherited, or the path of a Unix
// socket on which the worker listens.
const Variable = "GUARDSMITH_SANDBOX_HELPER"

// Inherited says that the connection to the worker is descriptor 3.
const Inherited = "inherited"

// Environment is the whole environment that a helper needs.
func Environment(connection string) []string {
	return []string{Variable + "=" + connection, "GOMAXPROCS=1"}
}

func init() {
	connection := os.Getenv(Variable)
	if connection == "" {
		return
	}
	// Capabilities belong to a thread, so one thread builds the box and forks.
	runtime.LockOSThread()
	if err := serve(connection); err != nil {
		os.Stderr.WriteString("sandbox helper: " + err.Error() + "\n")
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// server is the state of a helper.
type server struct {
	conn     *Conn
	children *children
	// cloned holds the host trees that wait for the new root.
	cloned []clonedMount
	// scratch is a folder to remove on exit.
	scratch string
	// sinks holds what OpSink made, by address family.
	sinks map[string]sink
}

type clonedMount struct {
	fd     int
	target string
}

// serve handles requests until the worker closes the connection or dies. When
// process 1 then exits, the kernel kills the rest of the box.
func serve(connection string) error {
	socket, err := connect(connection)
	if err != nil {
		return err
	}
	conn, err := NewConn(socket)
	if err != nil {
		return err
	}
	syscall.Umask(0o022)
	prepareProcess()
	s := &server{conn: conn, children: newChildren(conn), sinks: map[string]sink{}}
	defer s.cleanUp()
	for {
		request, err := conn.Receive()
		if err != nil {
			return nil
		}
		reply, err := s.handle(request)
		request.CloseFDs()
		if err != nil {
			errno, _ := errors.AsType[syscall.Errno](err)
			reply = Frame{Op: OpFailed, Args: []string{err.Error(), strconv.Itoa(int(errno))}}
		}
		if request.ID == 0 && err == nil {
			continue
		}
		reply.ID = request.ID
		sendErr := conn.Send(reply)
		reply.CloseFDs()
		// A box with a failed step must never run anything.
		if request.ID == 0 || sendErr != nil {
			return nil
		}
	}
}

func (s *server) handle(request Frame) (Frame, error) {
	done, args := Frame{Op: OpDone}, request.Args
	var err error
	switch request.Op {
	case OpMkdir:
		err = os.MkdirAll(args[0], 0o755)
	case OpWrite:
		err = writeFile(args[0], os.FileMode(Number(args[1])), args[2])
	case OpSymlink:
		err = os.Symlink(args[0], args[1])
	case OpRequire:
		err = wrap("read", args[0], syscall.Access(args[0], accessRead))
	case OpScratch:
		s.scratch = args[0]
	case OpOpen:
		done.FDs, err = openFolders(args)
	case OpListen:
		done.FDs, err = listen(Number(args[0]))
	case OpStart:
		err = s.children.start(request)
	case OpCancel:
		s.children.cancel(uint32(Number(args[0])))
	case OpKill:
		s.children.killAll()
	case OpCollect:
		err = collect(s.conn, request)
	case OpReadFile:
		done.Args, err = readRegular(args[0], args[1], Number(args[2]))
	case OpWriteFile:
		err = writeRegular(args[0], args[1], args[2])
	case OpTakeSink:
		done = s.takeSink(args[0])
	case OpWatch:
		done, err = watch(uint32(Number(args[0])), args[1:])
	default:
		err = s.isolate(request)
	}
	return done, err
}

func (s *server) cleanUp() {
	if s.scratch != "" {
		s.children.killAll()
		_ = RemoveTree(s.scratch) // The next worker to start removes what is left.
	}
}

func connect(connection string) (*os.File, error) {
	if connection == Inherited {
		syscall.CloseOnExec(3)
		return os.NewFile(3, "worker"), nil
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, wrap("socket", connection, err)
	}
	syscall.CloseOnExec(fd)
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: connection}); err != nil {
		return nil, wrap("connect", connection, err)
	}
	return os.NewFile(uintptr(fd), "worker"), nil
}

// listen opens a socket on the box's loopback. It stays in the box's network
// when it is handed to the worker.
func listen(port int) ([]int, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, wrap("socket", "loopback", err)
	}
	if err = syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err == nil {
		err = syscall.Listen(fd, 128)
	}
	if err != nil {
		syscall.Close(fd)
		return nil, wrap("listen on", "loopback", err)
	}
	return []int{fd}, nil
}

// sink is what an OpSink step made, kept until the worker asks for it.
type sink struct {
	fds []int
	err error
}

// takeSink hands over the sockets, if there are any, and says why they do not get all traffic.
func (s *server) takeSink(family string) Frame {
	made := s.sinks[family]
	delete(s.sinks, family)
	reply := Frame{Op: OpDone, FDs: made.fds}
	if made.err != nil {
		reply.Args = []string{made.err.Error()}
	}
	return reply
}

// wrap names what failed, and keeps a nil error nil.
func wrap(action, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: action, Path: path, Err: err}
}
