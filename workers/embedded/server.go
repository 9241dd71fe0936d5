// Package embedded runs a real Temporal server with SQLite and the Web UI inside
// this process, on loopback. It is the only package that imports the server.
package embedded

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"go.opentelemetry.io/otel/sdk/resource"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"guardsmith/internal/fault"
	"guardsmith/workers/account"
	"guardsmith/workers/logfile"
)

// Namespace is the server's one namespace, named as Temporal's tools expect.
const Namespace = "default"

const (
	logName      = "server.log"
	startTimeout = time.Minute
)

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
	// Accounts are those that the server and its UI answer.
	Accounts account.Allowed
	// SearchAttributes are registered when the database is created.
	SearchAttributes map[string]enumspb.IndexedValueType
	// Brief leaves out the service that runs Temporal's own workflows, such as clean-ups and batch
	// operations, whose start a short command would pay for. They wait for the next server.
	Brief bool
}

func (o Options) services() []string {
	return slices.DeleteFunc(slices.Clone(temporal.DefaultServices), func(name string) bool {
		return o.Brief && name == string(primitives.WorkerService)
	})
}

// Server is a running server and its UI.
type Server struct {
	// Address is the frontend's host and port, and UI the Web UI's URL.
	Address, UI string
	// DamagedDatabase is the folder to which Start moved a damaged database, if it found one.
	DamagedDatabase string

	// closers undo the start, last first.
	closers []func() error
}

// Start takes the folder's lock, creates the database if it is new or damaged, and starts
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
	logger := newLogger(options.Dir)
	var err error
	s.DamagedDatabase, err = setAsideIfDamaged(options.Dir)
	if err != nil {
		logger.Error("check the database", tag.Error(err))
		return serverFailure(options.Dir, "cannot open its database")
	}
	database, err := openDatabase(options.Dir, options.SearchAttributes)
	if err != nil {
		return err
	}
	ports, uiListener, err := choosePorts(options.Port, options.UIPort)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		_ = uiListener.Close() // A UI that has started has closed it.
		return nil
	})
	services, err := startServices(
		options.Accounts,
		temporal.WithConfig(serverConfig(database, ports)),
		temporal.ForServices(options.services()),
		temporal.WithStaticHosts(staticHosts(ports)),
		temporal.WithLogger(logger),
		temporal.WithDynamicConfigClient(tuning(options.Brief)),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(
			func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() },
		),
	)
	if err != nil {
		logger.Error("start the server", tag.Error(err))
		return serverFailure(options.Dir, "did not start")
	}
	s.closers = append(s.closers, services.Stop)
	s.Address = loopbackAddress(ports.frontend)

	stopUI, err := startUI(s.Address, options.Accounts.Guard(uiListener))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stopUI)
	s.UI = "http://" + loopbackAddress(ports.ui)
	return nil
}

// startServices gives up on a server that hangs, as one can on damaged records.
func startServices(accounts account.Allowed, options ...temporal.ServerOption) (temporal.Server, error) {
	var services temporal.Server
	started := make(chan error, 1)
	go func() {
		var err error
		services, err = newGuardedServer(accounts, options...)
		if err == nil {
			err = services.Start()
		}
		started <- err
	}()
	select {
	case err := <-started:
		return services, err
	case <-time.After(startTimeout):
		return nil, fmt.Errorf("it is still starting after %s", startTimeout)
	}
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

// newLogger sends the server's errors to a file: they carry long stack traces, and
// a clean shutdown writes some too.
func newLogger(dir string) log.Logger {
	encoder := zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig())
	file := zapcore.Lock(zapcore.AddSync(logfile.New(filepath.Join(dir, logName))))
	core := zapcore.NewCore(encoder, file, zap.ErrorLevel)
	// On a full disk, zap would report each line that it cannot write on standard error.
	quiet := zap.ErrorOutput(zapcore.AddSync(io.Discard))
	return log.NewZapLogger(zap.New(core, quiet, zap.WithFatalHook(explainFatal(dir))))
}

// explainFatal keeps the server from ending the process without a word. It holds the server's folder.
type explainFatal string

func (dir explainFatal) OnWrite(entry *zapcore.CheckedEntry, _ []zapcore.Field) {
	err := serverFailure(string(dir), "failed ("+entry.Message+")")
	fmt.Fprintf(os.Stderr, "guardsmith: %v\n  fix: %s\n", err, fault.FixOf(err))
	os.Exit(1)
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
