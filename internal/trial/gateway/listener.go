package gateway

import (
	"net"
	"sync"
)

// limitedListener bounds the open connections. Unlike those of netutil.LimitListener, each can still be half closed.
type limitedListener struct {
	net.Listener
	slots  chan struct{}
	closed <-chan struct{}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { <-l.slots })
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return &limitedConn{conn, release}, nil
}

type limitedConn struct {
	net.Conn
	release func()
}

func (c *limitedConn) CloseWrite() error {
	closeWrite(c.Conn)
	return nil
}

func (c *limitedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
