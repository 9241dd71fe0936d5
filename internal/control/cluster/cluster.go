// Package cluster connects to Temporal.
//
// It uses an outside cluster if the environment names one. Otherwise it uses the workspace's embedded
// server, which one process hosts and others join.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"guardsmith/internal/fault"
)

const (
	// dialTimeout is how long a server may take to answer.
	dialTimeout = 15 * time.Second
	// startTimeout is how long another process may take to start or stop the server.
	startTimeout = time.Minute
	retryEvery   = 100 * time.Millisecond
)

var (
	// ErrNoServer means that no process hosts the workspace's server, and this one was not asked to host it.
	ErrNoServer = errors.New("no Temporal server is running for this workspace")
	// ErrHosted is what a Host returns when another process hosts the server.
	ErrHosted = errors.New("another process hosts the server")
)

// Server is where an embedded server listens.
type Server struct {
	Address string `json:"address"`
	UI      string `json:"ui"`
	// Temporary means that the host runs no trials, and gives the server up to one that does.
	Temporary bool `json:"temporary,omitempty"`
	// Warning is something that the host's user should hear of.
	Warning error `json:"-"`
}

// Host starts the embedded server in a folder.
type Host func(dir string) (server Server, stop func() error, err error)

// Options say how to reach Temporal.
type Options struct {
	// Dir is the embedded server's folder.
	Dir string
	// Host is nil to join a running server only.
	Host Host
	// TakeOver waits for a temporary host to stop, and does not join it.
	TakeOver bool
	Getenv   func(string) string
	Logger   *zap.Logger
	Metrics  client.MetricsHandler
}

// Connection is a client, and the server itself if this process hosts it.
type Connection struct {
	client.Client
	Server
	Namespace string
	// Outside means a cluster that the environment names, and Hosting that the
	// embedded server runs in this process.
	Outside, Hosting bool

	dir  string
	stop func() error
}

// Connect returns a connection to a server that answers.
func Connect(ctx context.Context, options Options) (*Connection, error) {
	c := &Connection{
		Namespace: client.DefaultNamespace,
		Outside:   Outside(options.Getenv),
		dir:       options.Dir,
		stop:      func() error { return nil },
	}
	var settings client.Options
	var err error
	if c.Outside {
		settings, err = outsideSettings(options.Getenv)
		if err != nil {
			return nil, fault.Inputf("Temporal's settings: %w", err).
				WithFix("check the TEMPORAL_* variables and the files that they name")
		}
		c.Address = cmp.Or(settings.HostPort, client.DefaultHostPort)
		c.UI = strings.TrimSuffix(options.Getenv("GUARDSMITH_TEMPORAL_UI"), "/")
		c.Namespace = cmp.Or(settings.Namespace, c.Namespace)
	} else if err := c.joinOrHost(ctx, options.Host, options.TakeOver); err != nil {
		return nil, err
	}
	if !c.Outside {
		// On loopback it would only cost CPU.
		settings.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	}
	settings.HostPort = c.Address
	settings.Namespace = c.Namespace
	settings.Logger = logger{options.Logger.Sugar()}
	settings.MetricsHandler = options.Metrics
	if err := c.dial(ctx, settings); err != nil {
		stopErr := c.stop()
		if errors.Is(err, ErrNoServer) && options.Host != nil && stopErr == nil {
			// The server's host changed meanwhile. Join the next one, or become it.
			return Connect(ctx, options)
		}
		return nil, errors.Join(err, stopErr)
	}
	return c, nil
}

// retry calls try until it succeeds, fails with a backoff.Permanent error, or the time is up.
func retry(ctx context.Context, within time.Duration, try func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() },
		backoff.WithBackOff(backoff.NewConstantBackOff(retryEvery)), backoff.WithMaxElapsedTime(within))
	return err
}

func (c *Connection) dial(ctx context.Context, settings client.Options) error {
	return retry(ctx, dialTimeout, func() error {
		err := c.dialOnce(ctx, settings)
		_, missing := errors.AsType[*serviceerror.NamespaceNotFound](err)
		switch {
		case err == nil:
			return nil
		case c.Lost():
			return backoff.Permanent(ErrNoServer)
		case !c.Outside:
			return fault.Inputf("the workspace's Temporal server does not answer: %w", err).
				WithFix("end every guardsmith process of this workspace, and make sure that its disk has room. "+
					"If this goes on, move %s aside: no result is kept there", c.dir)
		case missing:
			return backoff.Permanent(fault.Inputf("Temporal at %s has no namespace %q", c.Address, c.Namespace).
				WithFix("set TEMPORAL_NAMESPACE, or run `temporal operator namespace create --namespace %s`", c.Namespace))
		default:
			return fault.Inputf("Temporal at %s does not answer: %w", c.Address, err).
				WithFix("check TEMPORAL_ADDRESS and the TLS and API key settings, or unset it, TEMPORAL_PROFILE " +
					"and TEMPORAL_CONFIG_FILE to use the embedded server")
		}
	})
}

func (c *Connection) dialOnce(ctx context.Context, settings client.Options) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dialled, err := client.DialContext(ctx, settings)
	if err != nil {
		return err
	}
	request := &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace}
	if _, err := dialled.WorkflowService().DescribeNamespace(ctx, request); err != nil {
		dialled.Close()
		return err
	}
	c.Client = dialled
	return nil
}

// WorkflowURL is a workflow's page in Temporal's UI, or "" if the UI is not known.
func (c *Connection) WorkflowURL(id string) string {
	if c.UI == "" {
		return ""
	}
	return fmt.Sprintf("%s/namespaces/%s/workflows/%s", c.UI, url.PathEscape(c.Namespace), url.PathEscape(id))
}

// Disconnect closes the client, and stops the server if this process hosts it.
func (c *Connection) Disconnect() error {
	c.Close()
	return c.stop()
}

// logger lets the Temporal SDK write structured logs through zap.
type logger struct{ sugar *zap.SugaredLogger }

func (l logger) Debug(message string, fields ...any) { l.sugar.Debugw(message, fields...) }
func (l logger) Info(message string, fields ...any)  { l.sugar.Infow(message, fields...) }
func (l logger) Warn(message string, fields ...any)  { l.sugar.Warnw(message, fields...) }
func (l logger) Error(message string, fields ...any) { l.sugar.Errorw(message, fields...) }
