//go:build noembed

package main

import (
	"guardsmith/internal/control/cluster"
	"guardsmith/internal/fault"
)

// embeddedHost refuses: the small build leaves the Temporal server out.
func embeddedHost(_, _ int, _ bool) cluster.Host {
	return func(string) (cluster.Server, func() error, error) {
		return cluster.Server{}, nil, fault.Inputf("this build has no embedded Temporal server").
			WithFix("set TEMPORAL_ADDRESS to a cluster, or use the full build")
	}
}
