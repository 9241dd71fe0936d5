package helper

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

const (
	// SinkPort is the port of a box's sink. It is the name server's, so that the sink's answers come from there.
	SinkPort = 53

	ipv6OriginalDestination = 74
	ipv6Transparent         = 75
	sinkBacklog             = 4096
	sinkBuffer              = 4 << 20
)

// openSink opens one address family's sink, which is a TCP listener and a UDP socket, and has the kernel hand
// it the traffic to every address. The rules go first, so that a route never leads past the sink.
func openSink(family int, rules, routes string) (fds []int, err error) {
	for _, kind := range []int{syscall.SOCK_STREAM, syscall.SOCK_DGRAM} {
		fd, err := sinkSocket(family, kind)
		if err != nil {
			Frame{FDs: fds}.CloseFDs()
			return nil, wrap("open", "the sink", err)
		}
		fds = append(fds, fd)
	}
	err = wrap("load", "an nftables rule", tellKernel(syscall.NETLINK_NETFILTER, rules))
	if err == nil {
		err = wrap("add", "a route", tellKernel(syscall.NETLINK_ROUTE, routes))
	}
	return fds, err
}

func sinkSocket(family, kind int) (int, error) {
	fd, err := syscall.Socket(family, kind|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	level, options := syscall.SOL_IP, []int{syscall.IP_TRANSPARENT, syscall.IP_RECVORIGDSTADDR}
	var address syscall.Sockaddr = &syscall.SockaddrInet4{Port: SinkPort}
	if family == syscall.AF_INET6 {
		level, options = syscall.SOL_IPV6, []int{syscall.IPV6_V6ONLY, ipv6Transparent, ipv6OriginalDestination}
		address = &syscall.SockaddrInet6{Port: SinkPort}
	}
	for _, option := range options {
		err = errors.Join(err, syscall.SetsockoptInt(fd, level, option, 1))
	}
	err = errors.Join(err, syscall.Bind(fd, address))
	if kind == syscall.SOCK_STREAM {
		err = errors.Join(err, syscall.Listen(fd, sinkBacklog))
	} else {
		err = errors.Join(err, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_RCVBUF, sinkBuffer))
	}
	if err != nil {
		syscall.Close(fd)
	}
	return fd, err
}

// tellKernel sends netlink messages. The kernel handles them within the call, and answers only those that fail.
func tellKernel(protocol int, messages string) error {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, protocol)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if _, err := syscall.Write(fd, []byte(messages)); err != nil {
		return err
	}
	answer := make([]byte, 4096)
	if _, err := syscall.Read(fd, answer); errors.Is(err, syscall.EAGAIN) {
		return nil
	} else if err != nil {
		return err
	}
	return syscall.Errno(-(*syscall.NlMsgerr)(unsafe.Pointer(&answer[syscall.NLMSG_HDRLEN])).Error)
}

// watch returns an inotify descriptor for the files, and each one's watch. A watch follows its file through
// links and moves.
func watch(mask uint32, names []string) (Frame, error) {
	fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
	if err != nil {
		return Frame{}, wrap("start", "inotify", err)
	}
	reply := Frame{Op: OpDone, FDs: []int{fd}}
	for _, name := range names {
		id, err := syscall.InotifyAddWatch(fd, name, mask)
		if err != nil {
			reply.CloseFDs()
			return Frame{}, wrap("watch", name, err)
		}
		reply.Args = append(reply.Args, strconv.Itoa(id))
	}
	return reply, nil
}

// changeTime is when a file last changed, in nanoseconds. Unlike the modification time, no command can set it.
func changeTime(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
