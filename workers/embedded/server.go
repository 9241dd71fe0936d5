// Package embedded runs a real Temporal server with SQLite and the Web UI inside
// this process, on loopback. It is the only package that imports the server.
package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.opentelemetry.io/otel/sdk/resource"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Namespace is the server's one namespace, named as Temporal's tools expect.
const Namespace = "default"

// ErrLocked means that another process is running the server in the same folder.
var ErrLocked = errors.New("another process holds the embedded Temporal server")

// The server describes its process for tracing, which is not used here. That fails
// under a user id that /etc/passwd lacks, as in a container run with --user, so the
// description is replaced in the way that ServiceTracingModule documents.
func init() {
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, fx.Replace(resource.Empty()))
}

// Options place and configure a server.
type Options struct {
	// Dir holds the database, its lock and the server's log.
	Dir string
	// Port and UIPort must be free if set. Zero takes the usual port, 7233 or
	// 8233, or any free one if that is taken.
	Port, UIPort int
	// SearchAttributes are registered when the database is created.
	SearchAttributes map[string]enumspb.IndexedValueType
}

// Server is a running server and its UI.
type Server struct {
	// Address is the frontend's host and port, and UI the Web UI's URL.
	Address, UI string

	// closers undo the start, last first.
	closers []func() error
}

// Start takes the folder's lock, creates the database if it is new, and starts
// the server and its UI. It returns ErrLocked if the lock is taken, because two
// servers on one SQLite file corrupt each other's work.
func Start(options Options) (*Server, error) {
	server := &Server{}
	if err := server.start(options); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return server, nil
}

func (s *Server) start(options Options) error {
	if err := s.lock(options.Dir); err != nil {
		return err
	}
	logger, err := s.openLog(filepath.Join(options.Dir, "server.log"))
	if err != nil {
		return err
	}
	database, err := openDatabase(options.Dir, options.SearchAttributes)
	if err != nil {
		return err
	}
	ports, heldUI, err := choosePorts(options.Port, options.UIPort)
	if err != nil {
		return err
	}
	defer heldUI.Close()
	services, err := temporal.NewServer(
		temporal.WithConfig(serverConfig(database, ports)),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(staticHosts(ports)),
		temporal.WithLogger(logger),
		temporal.WithDynamicConfigClient(tuning()),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
	if err != nil {
		return fmt.Errorf("set up the embedded Temporal server: %w", err)
	}
	if err := services.Start(); err != nil {
		return fmt.Errorf("start the embedded Temporal server: %w", err)
	}
	s.closers = append(s.closers, services.Stop)
	s.Address = loopbackAddress(ports.frontend)

	stopUI, err := startUI(s.Address, heldUI)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stopUI)
	s.UI = "http://" + loopbackAddress(ports.ui)
	return nil
}

func (s *Server) lock(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return ErrLocked
	}
	s.closers = append(s.closers, lock.Unlock)
	return nil
}

// openLog sends the server's errors to a file: they carry long stack traces, and
// a clean shutdown writes some too.
func (s *Server) openLog(path string) (log.Logger, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, file.Close)
	encoder := zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig())
	return log.NewZapLogger(zap.New(zapcore.NewCore(encoder, zapcore.Lock(file), zap.ErrorLevel))), nil
}

// Close stops the UI and the server, and releases the lock.
func (s *Server) Close() error {
	var errs []error
	for i := len(s.closers) - 1; i >= 0; i-- {
		errs = append(errs, s.closers[i]())
	}
	s.closers = nil
	return errors.Join(errs...)
}
