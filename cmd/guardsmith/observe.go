package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
)

// askTimeout is how long a command that reads results waits for Temporal, before it does without.
const askTimeout = 5 * time.Second

// newObserver returns an observer that has no Temporal client yet.
func (a *app) newObserver(cmd *cobra.Command, archive results.Archive) (*operator.Observer, error) {
	cfg, err := a.loadConfigFor(cmd, noNeeds)
	return &operator.Observer{Archive: archive, SharedStore: cfg.Store != ""}, err
}

// openObservedArchive opens an archive that asks Temporal about each unfinished run. It connects for
// the first of those, and never starts a server.
func (a *app) openObservedArchive(cmd *cobra.Command) (_ results.Archive, disconnect func(), _ error) {
	archive, err := a.openArchive(cmd)
	if err != nil {
		return archive, nil, err
	}
	observer, err := a.newObserver(cmd, archive)
	var connected *session
	connect := sync.OnceValue(func() (err error) {
		ctx, cancel := context.WithTimeout(cmd.Context(), askTimeout)
		defer cancel()
		connected, err = a.connect(ctx, nil, zap.NewNop(), nil)
		switch {
		case err == nil:
			observer.Client = connected.Client
		case errors.Is(err, cluster.ErrNoServer):
			return nil
		default:
			a.warn(fmt.Errorf("unfinished runs are shown as last stored, since Temporal cannot be asked: %w", err))
		}
		return err
	})
	archive.Observe = func(ctx context.Context, run *results.Run) {
		if connect() == nil {
			observer.Observe(ctx, run)
		}
	}
	return archive, func() {
		if connected != nil {
			connected.close()
		}
	}, err
}
