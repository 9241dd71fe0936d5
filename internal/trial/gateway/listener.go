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

// lentConn is a connection whose borrower gives it back by closing it.
type lentConn struct {
	net.Conn
	returned chan struct{}
	once     sync.Once
}

// Write hides a client's going from the server, which would drop the requests that it has yet to read.
func (c *lentConn) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return len(p), nil
}

func (c *lentConn) Close() error {
	c.once.Do(func() { close(c.returned) })
	return nil
}

// singleListener accepts one connection, and ends when that is given back.
type singleListener struct {
	conn     *lentConn
	accepted bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.conn.returned
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *singleListener) Close() error { return nil }

func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }
