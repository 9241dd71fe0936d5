package embedded

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"go.temporal.io/server/common/primitives"

	"guardsmith/internal/fault"
)

const (
	loopback    = "127.0.0.1"
	usualPort   = 7233
	usualUIPort = 8233
)

type ports struct{ frontend, history, matching, worker, ui int }

func (p ports) byService() map[primitives.ServiceName]int {
	return map[primitives.ServiceName]int{
		primitives.FrontendService: p.frontend,
		primitives.HistoryService:  p.history,
		primitives.MatchingService: p.matching,
		primitives.WorkerService:   p.worker,
	}
}

func loopbackAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// choosePorts returns the UI's port still held, for the caller to close just before
// the UI binds it. The server binds its own ports some time after they are chosen,
// and exits if one is taken by then. So the usual frontend port is only for the
// process that holds the usual UI port, and two that start together cannot both want it.
func choosePorts(frontend, ui int) (chosen ports, heldUI net.Listener, err error) {
	if heldUI, err = listen(ui, usualUIPort); err != nil {
		return ports{}, nil, err
	}
	chosen.ui = portOf(heldUI)
	usual := usualPort
	if ui == 0 && chosen.ui != usualUIPort {
		usual = 0
	}
	for _, want := range []struct {
		port            *int
		demanded, usual int
	}{{&chosen.frontend, frontend, usual}, {port: &chosen.history}, {port: &chosen.matching}, {port: &chosen.worker}} {
		listener, err := listen(want.demanded, want.usual)
		if err != nil {
			return ports{}, nil, errors.Join(err, heldUI.Close())
		}
		// Each is held until all are chosen, so that none is chosen twice.
		defer listener.Close()
		*want.port = portOf(listener)
	}
	return chosen, heldUI, nil
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func listen(demanded, usual int) (net.Listener, error) {
	if demanded != 0 {
		listener, err := net.Listen("tcp", loopbackAddress(demanded))
		if err != nil {
			return nil, fault.Inputf("port %d cannot be used: %w", demanded, err).
				WithFix("choose another port, or name none to get a free one")
		}
		return listener, nil
	}
	if listener, err := net.Listen("tcp", loopbackAddress(usual)); err == nil {
		return listener, nil
	}
	listener, err := net.Listen("tcp", loopbackAddress(0))
	if err != nil {
		return nil, fmt.Errorf("find a free port on loopback: %w", err)
	}
	return listener, nil
}
