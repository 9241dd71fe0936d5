package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/store"
	"guardsmith/workers"
)

// session is a process's connection to Temporal, with the workers that it runs there.
type session struct {
	*cluster.Connection
	app     *app
	logger  *zap.Logger
	workers []*workers.Worker
	// failed carries the first error that stopped a pool for good.
	failed chan error
}

func newLogger(out io.Writer) *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(zapcore.AddSync(out)), zap.InfoLevel))
}

// fileLogger logs to the workspace, which leaves the terminal to the progress. The
// file stays open until the process ends.
func (a *app) fileLogger() (*zap.Logger, error) {
	if err := a.makeWorkspace(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(a.workspace(), "guardsmith.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	return newLogger(file), nil
}

// connect reaches Temporal. With a nil host it does not start the embedded server.
func (a *app) connect(ctx context.Context, host cluster.Host, logger *zap.Logger, metrics *workers.Metrics) (*session, error) {
	connection, err := cluster.Connect(ctx, cluster.Options{
		Dir: filepath.Join(a.workspace(), "temporal"), Host: host, Getenv: a.getenv, Logger: logger, Metrics: metrics.Temporal(),
	})
	if err != nil {
		return nil, err
	}
	return &session{Connection: connection, app: a, logger: logger, failed: make(chan error, 1)}, nil
}

func (a *app) toolbox(s store.Store, metrics *workers.Metrics) *workers.Toolbox {
	return workers.NewToolbox(s, filepath.Join(a.workspace(), "scratch"), a.getenv, metrics)
}

func (s *session) startWorker(ctx context.Context, options workers.Options) error {
	options.Spool, options.Logger = s.app.spool, s.logger
	options.Failed = func(err error) {
		select {
		case s.failed <- fmt.Errorf("a pool was turned away by Temporal: %w", err):
		default:
		}
	}
	worker, err := workers.Start(ctx, s.Client, options)
	if err == nil {
		s.workers = append(s.workers, worker)
	}
	return err
}

// wait returns once the process is told to end, or a pool can take no more work.
func (s *session) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// close drains the workers, and says so if that takes a while.
func (s *session) close() {
	slow := time.AfterFunc(2*time.Second, func() {
		s.app.say("Letting running trials finish, since they are paid for. Press Ctrl-C to abandon them.")
	})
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
	return embeddedHost(ports[0], ports[1])(dir)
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
