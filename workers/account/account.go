// Package account limits a server on loopback to the account that started it.
//
// Every account of a machine can reach loopback, and whoever reaches Temporal can spend its workers' keys.
// The kernel says who connects, so clients need no password. `ssh -L` works because sshd connects as the
// user who logged in.
package account

import (
	"io"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardsmith/internal/fault"
)

// Variable names the other accounts that a server answers.
const Variable = "GUARDSMITH_ALLOW_USERS"

// Allowed is who may connect. The zero value is this process's own account.
type Allowed struct {
	everyone bool
	others   []int
}

// Read reads Variable: accounts' names or numbers, separated by commas or spaces, or "all".
func Read(getenv func(string) string) (Allowed, error) {
	var allowed Allowed
	for _, name := range strings.Fields(strings.ReplaceAll(getenv(Variable), ",", " ")) {
		if name == "all" {
			allowed.everyone = true
			continue
		}
		number := name
		known, err := user.Lookup(name)
		if err == nil {
			number = known.Uid
		}
		uid, err := strconv.Atoi(number)
		if err != nil || uid < 0 {
			return Allowed{}, fault.Inputf("%s names %q, which is no account of this machine", Variable, name).
				WithFix("give accounts' names, or their numbers as `id -u NAME` prints them, or all")
		}
		allowed.others = append(allowed.others, uid)
	}
	return allowed, nil
}

// Guard returns a listener that turns every other account away. Only Linux says who connects, so on any
// other system it returns the listener as it is.
func (a Allowed) Guard(listener net.Listener) net.Listener {
	if a.everyone || !knowsPeers {
		return listener
	}
	return guarded{listener, append(slices.Clone(a.others), os.Geteuid())}
}

type guarded struct {
	net.Listener
	uids []int
}

func (g guarded) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		uid, known := peerUID(conn)
		if known && slices.Contains(g.uids, uid) {
			return conn, nil
		}
		go refuse(conn)
	}
}

const refusal = "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
	"This Guardsmith answers only the account that started it, and those in its " + Variable + ".\n"

// refuse tells a browser why. It reads the request, as closing with one unread would discard the answer.
func refuse(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = conn.Read(make([]byte, 16<<10))
	_, _ = io.WriteString(conn, refusal)
}
