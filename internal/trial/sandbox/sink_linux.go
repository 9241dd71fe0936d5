package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox/helper"
)

// maxDatagram is the most that UDP can carry.
const maxDatagram = 64 << 10

// takeSink takes over the sockets that the box's OpSink steps opened. A kernel that refused one leaves a gap.
func (b *box) takeSink() error {
	o := b.observer
	for _, family := range addressFamilies {
		reply, err := b.callWithTimeout(frame(helper.OpTakeSink, family.id()))
		if err != nil {
			return err
		}
		refused := len(reply.Args) > 0
		if refused {
			why := fmt.Sprintf("the kernel refused the sink for %s: %s", family.name, reply.Args[0])
			o.missed(record.Gaps(why, record.Connections, record.Lookups))
		}
		if len(reply.FDs) != 2 {
			reply.CloseFDs()
			if refused {
				continue
			}
			return errTooManyFiles
		}
		datagrams := newQueue(reply.FDs[1], (&datagramSink{observer: o}).take)
		o.network = append(o.network, datagrams, newQueue(reply.FDs[0], o.accept))
		o.losses = append(o.losses, func() []record.Gap { return droppedDatagrams(datagrams) })
	}
	return b.watchOtherProtocols()
}

func (o *Observer) accept(listener int) bool {
	fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
	var conn net.Conn
	if err == nil {
		socket := os.NewFile(uintptr(fd), "connection")
		conn, err = net.FileConn(socket)
		socket.Close()
	}
	switch {
	case err == nil:
		o.witness.Connection(conn)
	case errors.Is(err, unix.EINTR):
	case errors.Is(err, unix.EAGAIN):
		return false
	default:
		o.missed(record.Gaps("the worker could not take a connection", record.Connections))
		return errors.Is(err, unix.ECONNABORTED)
	}
	return true
}

type datagramSink struct {
	observer *Observer
	buffer   []byte
	control  [128]byte
}

func (s *datagramSink) take(fd int) bool {
	if s.buffer == nil {
		// Most trials send no datagram, and need no buffer.
		if _, _, err := unix.Recvfrom(fd, s.control[:1], unix.MSG_PEEK); errors.Is(err, unix.EAGAIN) {
			return false
		}
		s.buffer = make([]byte, maxDatagram)
	}
	size, controlSize, _, from, err := unix.Recvmsg(fd, s.buffer, s.control[:], 0)
	if err != nil {
		return errors.Is(err, unix.EINTR)
	}
	to, source := destinationOf(s.control[:controlSize])
	answer := s.observer.witness.Datagram(to, s.buffer[:size])
	if answer != nil {
		_ = unix.Sendmsg(fd, answer, source, from, 0) // The client asks again.
	}
	return true
}

// destinationOf reads where a datagram was sent. source is the control message that answers from there.
func destinationOf(control []byte) (to netip.AddrPort, source []byte) {
	messages, _ := unix.ParseSocketControlMessage(control) // The kernel wrote them.
	for _, message := range messages {
		address, _ := unix.ParseOrigDstAddr(&message)
		switch address := address.(type) {
		case *unix.SockaddrInet4:
			to = netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
			source = unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: address.Addr})
		case *unix.SockaddrInet6:
			to = netip.AddrPortFrom(netip.AddrFrom16(address.Addr), uint16(address.Port))
			source = unix.PktInfo6(&unix.Inet6Pktinfo{Addr: address.Addr})
		}
	}
	return to, source
}

// droppedDatagrams returns a gap if the socket's buffer has ever overflowed.
func droppedDatagrams(datagrams *queue) (gaps []record.Gap) {
	_ = datagrams.raw.Control(func(fd uintptr) { // A closed socket drops no more.
		var counts [unix.SK_MEMINFO_VARS]uint32
		size := uint32(unsafe.Sizeof(counts))
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&counts)), uintptr(unsafe.Pointer(&size)), 0)
		if errno != 0 || counts[unix.SK_MEMINFO_DROPS] > 0 {
			gaps = record.Gaps("datagrams came faster than they could be read", record.Connections, record.Lookups)
		}
	})
	return gaps
}
