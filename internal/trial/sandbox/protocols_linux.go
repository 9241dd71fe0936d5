package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox/helper"
)

// watchOtherProtocols leaves a gap once a program asks for a socket that is neither TCP nor UDP. It gets
// none, so nobody learns what it would have sent, or where.
func (b *box) watchOtherProtocols() error {
	o := b.observer
	reply, err := b.callWithTimeout(frame(helper.OpTakeSink, helper.OtherProtocols))
	switch {
	case err != nil:
		return err
	case len(reply.Args) > 0:
		why := "the kernel refused to report the use of protocols other than TCP and UDP: " + reply.Args[0]
		o.missed(record.Gaps(why, record.Connections))
		return nil
	case len(reply.FDs) == 0:
		return errTooManyFiles
	}
	if err := unix.SetNonblock(reply.FDs[0], true); err != nil {
		reply.CloseFDs()
		return err
	}
	listener := os.NewFile(uintptr(reply.FDs[0]), "seccomp listener")
	o.otherProtocols = listener
	go func() {
		// The program waits until the listener is closed, so it cannot end before the gap is noted.
		defer listener.Close()
		raw, _ := listener.SyscallConn() // It fails only for a nil file.
		if raw.Read(hasWaitingCall) == nil {
			const why = "a program tried a protocol other than TCP and UDP, such as ping's, and was refused before it named a host"
			o.missed(record.Gaps(why, record.Connections))
		}
	}()
	return nil
}

func hasWaitingCall(listener uintptr) bool {
	events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
	_, _ = unix.Poll(events, 0) // It is interrupted only if there is no event.
	return events[0].Revents&^unix.POLLHUP != 0
}
