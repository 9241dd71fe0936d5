package helper

import (
	"errors"
	"os"
	"path"
	"syscall"
	"unsafe"
)

// These system calls have one number on every architecture.
const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysCloseRange   = 436
	sysMountSetattr = 442
)

const (
	receiveFlags = syscall.MSG_CMSG_CLOEXEC

	atCWD          = ^uintptr(99)
	atEmptyPath    = 0x1000
	atRecursive    = 0x8000
	openTreeClone  = 0x1
	moveMountByFD  = 0x4
	mountReadOnly  = 0x1
	mountNoSetuid  = 0x2
	mountNoDevices = 0x4

	// staging is any host folder. The new root covers it, in the box's view only.
	staging = "/tmp"
)

func (s *server) isolate(step Frame) error {
	args := step.Args
	switch step.Op {
	case OpCloneMount:
		return s.cloneMount(args[0], args[1], args[2] != "")
	case OpSetUser:
		return setUser(Number(args[0]))
	case OpNewRoot:
		return s.newRoot(args[0], args[1])
	case OpBind:
		return wrap("mount", args[1], syscall.Mount(args[0], args[1], "", syscall.MS_BIND|syscall.MS_REC, ""))
	case OpReadOnly:
		return wrap("make read-only", args[0], setMountAttributes(atCWD, args[0], 0, mountReadOnly))
	case OpSink:
		fds, err := openSink(Number(args[0]), args[1], args[2])
		s.sinks[args[0]] = sink{fds, err}
		return nil
	case OpConfine:
		return s.confine(args[0], Number(args[1]))
	default:
		return errMalformed
	}
}

// cloneMount takes a read-only copy of a host mount tree, while the helper may
// still pass through the private folders above it.
func (s *server) cloneMount(source, target string, device bool) error {
	name, err := syscall.BytePtrFromString(source)
	if err != nil {
		return err
	}
	fd, _, errno := syscall.Syscall(sysOpenTree, atCWD, uintptr(unsafe.Pointer(name)),
		openTreeClone|atRecursive|syscall.O_CLOEXEC)
	if errno != 0 {
		return wrap("mount", source, errno)
	}
	s.cloned = append(s.cloned, clonedMount{int(fd), target})
	attributes := uint64(mountReadOnly | mountNoSetuid)
	if !device {
		attributes |= mountNoDevices
	}
	return wrap("make read-only", source, setMountAttributes(fd, "", atEmptyPath|atRecursive, attributes))
}

// setMountAttributes also makes the mount private, so that nothing which the
// host mounts later shows up in it, writable.
func setMountAttributes(dir uintptr, target string, flags uintptr, set uint64) error {
	name, err := syscall.BytePtrFromString(target)
	if err != nil {
		return err
	}
	attr := struct{ set, clear, propagation, userNamespace uint64 }{set: set, propagation: syscall.MS_PRIVATE}
	_, _, errno := syscall.Syscall6(sysMountSetattr, dir, uintptr(unsafe.Pointer(name)), flags,
		uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return asError(errno)
}

// newRoot moves to an empty tmpfs that holds only the cloned trees, /proc and
// terminals, and lets go of the host's files.
func (s *server) newRoot(options, hostname string) error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return wrap("mount", "/", err)
	}
	const inert = syscall.MS_NOSUID | syscall.MS_NOEXEC
	for _, m := range []struct {
		kind, target, options string
		flags                 uintptr
	}{
		{"tmpfs", "/", options, syscall.MS_NOSUID | syscall.MS_NODEV},
		{"proc", "/proc", "", inert | syscall.MS_NODEV},
		{"devpts", "/dev/pts", "newinstance,ptmxmode=0666,mode=0620,max=64", inert},
	} {
		if err := os.MkdirAll(staging+m.target, 0o755); err != nil {
			return err
		}
		if err := syscall.Mount(m.kind, staging+m.target, m.kind, m.flags, m.options); err != nil {
			return wrap("mount", m.target, err)
		}
	}
	for _, tree := range s.cloned {
		if err := attach(tree.fd, staging+tree.target); err != nil {
			return wrap("mount", tree.target, err)
		}
	}
	if err := syscall.Chdir(staging); err != nil {
		return wrap("enter", staging, err)
	}
	if err := syscall.PivotRoot(".", "."); err != nil {
		return wrap("pivot_root", "/", err)
	}
	return errors.Join(
		wrap("unmount", "the host's root", syscall.Unmount(".", syscall.MNT_DETACH)),
		wrap("enter", "/", syscall.Chdir("/")),
		wrap("set", "the host name", syscall.Sethostname([]byte(hostname))),
		wrap("raise", "loopback", raiseLoopback()),
	)
}

func attach(fd int, target string) error {
	defer syscall.Close(fd)
	var source syscall.Stat_t
	err := syscall.Fstat(fd, &source)
	switch {
	case err != nil:
	case source.Mode&syscall.S_IFMT == syscall.S_IFDIR:
		err = os.MkdirAll(target, 0o755)
	default:
		if err = os.MkdirAll(path.Dir(target), 0o755); err == nil {
			err = syscall.Mknod(target, syscall.S_IFREG|0o444, 0)
		}
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	name, err := syscall.BytePtrFromString(target)
	if err != nil {
		return err
	}
	_, _, errno := syscall.Syscall6(sysMoveMount, uintptr(fd), uintptr(unsafe.Pointer(new(byte))), atCWD,
		uintptr(unsafe.Pointer(name)), moveMountByFD, 0)
	return asError(errno)
}

func raiseLoopback() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request)))
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
