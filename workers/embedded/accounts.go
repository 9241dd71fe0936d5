package embedded

import (
	"net"
	"sync"

	"go.temporal.io/server/temporal"
	"go.uber.org/fx"

	"guardsmith/workers/account"
)

var buildingServer sync.Mutex

// newGuardedServer guards the port of each of the server's services, since the history service alone can start
// a workflow. Temporal has no option for that, so the listeners are decorated through the one variable that
// is part of every service.
func newGuardedServer(allowed account.Allowed, options ...temporal.ServerOption) (temporal.Server, error) {
	buildingServer.Lock()
	defer buildingServer.Unlock()
	plain := temporal.ServiceTracingModule
	defer func() { temporal.ServiceTracingModule = plain }()
	guard := func(listener net.Listener) net.Listener { return allowed.Guard(listener) }
	temporal.ServiceTracingModule = fx.Options(plain, fx.Decorate(guard))
	return temporal.NewServer(options...)
}
