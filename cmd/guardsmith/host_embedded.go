//go:build !noembed

package main

import (
	"errors"

	"guardsmith/activities"
	"guardsmith/internal/control/cluster"
	"guardsmith/workers/embedded"
)

// embeddedHost starts the embedded server. A port of 0 is the usual one, or a free one.
func embeddedHost(port, uiPort int) cluster.Host {
	return func(dir string) (cluster.Server, func() error, error) {
		server, err := embedded.Start(embedded.Options{Dir: dir, Port: port, UIPort: uiPort, SearchAttributes: activities.SearchAttributes()})
		if errors.Is(err, embedded.ErrLocked) {
			err = cluster.ErrHosted
		}
		if err != nil {
			return cluster.Server{}, nil, err
		}
		return cluster.Server{Address: server.Address, UI: server.UI}, server.Close, nil
	}
}
