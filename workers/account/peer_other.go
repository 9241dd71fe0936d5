//go:build !linux

package account

import "net"

const knowsPeers = false

func peerUID(net.Conn) (uid int, known bool) { return 0, false }
