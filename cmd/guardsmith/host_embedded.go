//go:build !noembed

package main

import (
	"errors"
	"os"

	"guardsmith/activities"
	"guardsmith/internal/control/cluster"
	"guardsmith/internal/fault"
	"guardsmith/workers/account"
	"guardsmith/workers/embedded"
)

// embeddedHost starts the embedded server. A port of 0 is the usual one, or a free one.
// A brief one is as in embedded.Options.
func embeddedHost(port, uiPort int, brief bool) cluster.Host {
	return func(dir string) (cluster.Server, func() error, error) {
		accounts, err := account.Read(os.Getenv)
		if err != nil {
			return cluster.Server{}, nil, err
		}
		server, err := embedded.Start(embedded.Options{
			Dir: dir, Port: port, UIPort: uiPort, Accounts: accounts, SearchAttributes: activities.SearchAttributes(),
			Brief: brief,
		})
		if errors.Is(err, embedded.ErrLocked) {
			err = cluster.ErrHosted
		}
		if err != nil {
			return cluster.Server{}, nil, err
		}
		hosted := cluster.Server{Address: server.Address, UI: server.UI}
		if server.DamagedDatabase != "" {
			hosted.Warning = fault.Inputf("Temporal's database was damaged, and has been moved to %s. No result was in it",
				server.DamagedDatabase).
				WithFix("to continue an unfinished run, run the command that began it; `guardsmith list` shows them")
		}
		return hosted, server.Close, nil
	}
}
