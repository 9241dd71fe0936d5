package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/fault"
	"guardsmith/internal/store"
	"guardsmith/workers"
	"guardsmith/workers/logfile"
)

// session is a process's connection to Temporal, with the workers that it runs there.
type session struct {
	*cluster.Connection
	app     *app
	logger  *zap.Logger
	workers []*workers.Worker
	// failed carries the first error that stopped a pool for good.
	failed  chan error
	onClose []func()
}

func newLogger(out io.Writer) *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(zapcore.AddSync(out)), zap.InfoLevel)
	// On a full disk, zap would report each line that it cannot write on standard error.
	return zap.New(core, zap.ErrorOutput(zapcore.AddSync(io.Discard)))
}

// fileLogger logs to the workspace, which leaves the terminal to the progress.
func (a *app) fileLogger() (*zap.Logger, error) {
	return newLogger(logfile.New(filepath.Join(a.workspace(), "guardsmith.log"))), a.makeWorkspace()
}

// connect reaches Temporal. With a nil host it does not start the embedded server.
func (a *app) connect(
	ctx context.Context,
	host cluster.Host,
	logger *zap.Logger,
	metrics *workers.Metrics,
) (*session, error) {
	return a.connectWith(ctx, cluster.Options{Host: host, Logger: logger, Metrics: metrics.Temporal()})
}

func (a *app) connectWith(ctx context.Context, options cluster.Options) (*session, error) {
	options.Dir = filepath.Join(a.workspace(), "temporal")
	options.Getenv = a.getenv
	connection, err := cluster.Connect(ctx, options)
	if err != nil {
		return nil, err
	}
	if connection.Warning != nil {
		a.warn(connection.Warning)
	}
	return &session{Connection: connection, app: a, logger: options.Logger, failed: make(chan error, 1)}, nil
}

func (a *app) toolbox(s store.Store, metrics *workers.Metrics) *workers.Toolbox {
	_ = a.makeWorkspace() // The sandbox's own check reports a folder that cannot be written.
	return workers.NewToolbox(s, filepath.Join(a.workspace(), scratchDir), a.getenv, metrics)
}

func (s *session) startWorker(ctx context.Context, options workers.Options) error {
	if err := s.app.claimUnfinishedWork(); err != nil {
		return err
	}
	options.Spool, options.Logger = s.app.spool, s.logger
	options.Failed = func(err error) {
		select {
		case s.failed <- fmt.Errorf("a pool was turned away by Temporal: %w", err):
		default:
		}
	}
	if s.Outside {
		options.Tools.JoinFleet()
	}
	if options.Pools.Control > 0 {
		s.keepRunsReplayable(ctx, options.Queue)
	}
	worker, err := workers.Start(ctx, s.Client, options)
	if err == nil {
		s.workers = append(s.workers, worker)
	}
	return err
}

// wait returns once the process is told to end, or a pool can take no more work.
func (s *session) wait(ctx context.Context) error {
	for !s.Moved() {
		select {
		case <-ctx.Done():
			return nil
		case err := <-s.failed:
			return err
		case <-time.After(pollInterval):
		}
	}
	return fault.New(fault.Blocked, "the workspace's Temporal server has moved from %s", s.Address).
		WithFix("start this worker again")
}

// close drains the workers, and says so if that takes a while.
func (s *session) close() {
	for _, end := range s.onClose {
		end()
	}
	slow := time.AfterFunc(2*time.Second, s.app.sayDraining)
	var stopping sync.WaitGroup
	for _, worker := range s.workers {
		stopping.Go(worker.Stop)
	}
	stopping.Wait()
	slow.Stop()
	if err := s.Disconnect(); err != nil {
		s.logger.Warn("Temporal did not stop cleanly", zap.Error(err))
	}
}

// briefHost hosts the embedded server for the length of one short command. It
// leaves the usual ports to a serve that may be starting on another workspace.
func briefHost(dir string) (cluster.Server, func() error, error) {
	ports, err := freePorts()
	if err != nil {
		return cluster.Server{}, nil, err
	}
	return temporary(embeddedHost(ports[0], ports[1], false))(dir)
}

// temporary marks the host of a command that runs no trials, so that serve can take over from it.
func temporary(host cluster.Host) cluster.Host {
	return func(dir string) (cluster.Server, func() error, error) {
		server, stop, err := host(dir)
		server.Temporary = true
		return server, stop, err
	}
}

func freePorts() (ports [2]int, err error) {
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return ports, fmt.Errorf("find a free port on loopback: %w", err)
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
