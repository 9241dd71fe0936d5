package embedded

import (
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

// choosePorts holds every port until all are chosen, so that none is chosen twice.
func choosePorts(frontend, ui int) (ports, error) {
	var chosen ports
	for _, want := range []struct {
		port            *int
		demanded, usual int
	}{
		{&chosen.frontend, frontend, usualPort},
		{&chosen.ui, ui, usualUIPort},
		{port: &chosen.history},
		{port: &chosen.matching},
		{port: &chosen.worker},
	} {
		listener, err := listen(want.demanded, want.usual)
		if err != nil {
			return ports{}, err
		}
		defer listener.Close()
		*want.port = listener.Addr().(*net.TCPAddr).Port
	}
	return chosen, nil
}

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
