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
	loopback      = "127.0.0.1"
	defaultPort   = 7233
	defaultUIPort = 8233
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

// choosePorts returns the UI's listener too. The server binds its own ports some time after they are chosen,
// and exits if one is taken by then. To keep two processes that start together from both
// choosing the default frontend port, only the holder of the default UI port may.
func choosePorts(frontend, ui int) (chosen ports, heldUI net.Listener, err error) {
	heldUI, err = listen(ui, defaultUIPort)
	if err != nil {
		return ports{}, nil, err
	}
	chosen.ui = portOf(heldUI)
	preferred := defaultPort
	if ui == 0 && chosen.ui != defaultUIPort {
		preferred = 0
	}
	for _, want := range []struct {
		port                 *int
		requested, preferred int
	}{{&chosen.frontend, frontend, preferred}, {port: &chosen.history}, {port: &chosen.matching}, {port: &chosen.worker}} {
		listener, err := listen(want.requested, want.preferred)
		if err != nil {
			return ports{}, nil, errors.Join(err, heldUI.Close())
		}
		// Each is held until all are chosen, so that none is chosen twice.
		defer closeAndReserve(listener)
		*want.port = portOf(listener)
	}
	return chosen, heldUI, nil
}

// closeAndReserve leaves a listener's port in TIME_WAIT. For a minute the kernel then gives it to
// no process that asks for any free port, while the server, which names it, can still bind it.
func closeAndReserve(listener net.Listener) {
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return
	}
	defer dialled.Close()
	accepted, err := listener.Accept()
	if err == nil {
		accepted.Close()
	}
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func listen(requested, preferred int) (net.Listener, error) {
	if requested != 0 {
		listener, err := net.Listen("tcp", loopbackAddress(requested))
		if err != nil {
			return nil, fault.Inputf("port %d cannot be used: %w", requested, err).
				WithFix("choose another port, or name none to get a free one")
		}
		return listener, nil
	}
	if listener, err := net.Listen("tcp", loopbackAddress(preferred)); err == nil {
		return listener, nil
	}
	listener, err := net.Listen("tcp", loopbackAddress(0))
	if err != nil {
		return nil, fmt.Errorf("find a free port on loopback: %w", err)
	}
	return listener, nil
}
