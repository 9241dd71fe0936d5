package account

import (
	"net"

	"github.com/prometheus/procfs"
)

const knowsPeers = true

// peerUID finds the owner of a connection's other end in the kernel's table of this machine's sockets.
func peerUID(conn net.Conn) (uid int, known bool) {
	own, ownIsTCP := conn.LocalAddr().(*net.TCPAddr)
	peer, peerIsTCP := conn.RemoteAddr().(*net.TCPAddr)
	proc, err := procfs.NewDefaultFS()
	if err != nil || !ownIsTCP || !peerIsTCP {
		return 0, false
	}
	// The table is read a page at a time, and can skip a socket while others close.
	for range 3 {
		// An IPv6 socket can reach an IPv4 address.
		//nolint:staticcheck // The advised netlink query needs a kernel module that containers often lack.
		for _, read := range []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} {
			sockets, _ := read()
			for _, socket := range sockets {
				fromPeer := socket.LocalAddr.Equal(peer.IP) && socket.LocalPort == uint64(peer.Port)
				if fromPeer && socket.RemAddr.Equal(own.IP) && socket.RemPort == uint64(own.Port) {
					// A socket that its process has closed has no inode, and can be listed as root's.
					return int(socket.UID), socket.Inode != 0
				}
			}
		}
	}
	return 0, false
}
