package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/html"
	"guardsmith/workers"
	"guardsmith/workers/account"
)

const usualReportPort = 8234

type servePorts struct{ temporal, ui, report int }

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Keep the embedded Temporal, its UI, all pools and the reports running",
		Long: `Keep the embedded Temporal server, its UI, all pools and live reports running, on
loopback. It goes on with the runs that were detached or started from Temporal's tools. A run
whose foreground command was interrupted or killed stays paused until you resume it.

Its models and agent are the defaults of a search that is started on a preset from Temporal's
UI or CLI. With --offline it calls no real model for any run.

On Linux it answers only your own account, and those that GUARDSMITH_ALLOW_USERS names.`,
		Example: `  guardsmith serve
  guardsmith serve --port 17233 --ui-port 18233 --jobs 16`,
	}
	s := a.serviceFlags(cmd)
	var ports servePorts
	cmd.Flags().IntVar(&ports.temporal, "port", 0, "Temporal's `port` (default 7233, or a free one)")
	cmd.Flags().IntVar(&ports.ui, "ui-port", 0, "the `port` of Temporal's UI (default 8233, or a free one)")
	cmd.Flags().IntVar(&ports.report, "report-port", 0, "the reports' `port` (default 8234, or a free one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.open(cmd); err != nil {
			return err
		}
		defer s.tools.Close()
		return s.serve(cmd.Context(), ports)
	}
	return cmd
}

func (s *service) serve(ctx context.Context, ports servePorts) error {
	pools := workers.AllPools(s.cfg.Jobs)
	// A failed check only holds up the runs that need it, so offline runs and reports work anywhere.
	for _, check := range s.tools.Checks(s.withInstalledVersions(s.cfg), pools) {
		if err := check.Run(ctx); err != nil {
			s.warn(fmt.Errorf("runs that need it will wait: %w", err))
		}
	}
	for _, warning := range s.warnings(ctx, pools) {
		s.warn(warning)
	}
	s.defaults = &s.cfg
	logger, err := s.fileLogger()
	if err != nil {
		return err
	}
	session, err := s.connectWith(ctx, cluster.Options{
		Host: embeddedHost(ports.temporal, ports.ui, false), TakeOver: true, Logger: logger, Metrics: s.metrics.Temporal(),
	})
	if err != nil {
		return err
	}
	defer session.close()
	if !session.Hosting && !session.Outside {
		return fault.Inputf("another guardsmith already serves this workspace, at %s", session.Address).
			WithFix("use that one, end it first, or name another --workspace")
	}
	accounts, err := account.Read(s.getenv)
	if err != nil {
		return err
	}
	reports, err := listenForReports(ports.report)
	if err != nil {
		return err
	}
	observer := &operator.Observer{Client: session.Client, Archive: s.archive, SharedStore: s.cfg.Store != ""}
	observed := s.archive
	observed.Observe = observer.Observe
	serveUntilExit(accounts.Guard(reports), html.Handler(observed, html.Links{TemporalUI: session.WorkflowURL}))

	if err := s.serveQueues(ctx, session, pools); err != nil {
		return err
	}
	s.serveMetrics()
	if err := s.announce(session.Server, "http://"+reports.Addr().String()); err != nil {
		return err
	}
	return s.waitAndTakeUp(ctx, session, pools)
}

func listenForReports(port int) (net.Listener, error) {
	listen := func(port int) (net.Listener, error) {
		return net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	}
	if port == 0 {
		if listener, err := listen(usualReportPort); err == nil {
			return listener, nil
		}
	}
	listener, err := listen(port)
	if err != nil {
		return nil, fault.Inputf("--report-port: %w", err).WithFix("choose another port, or name none to get a free one")
	}
	return listener, nil
}

func (s *service) announce(server cluster.Server, reports string) error {
	if s.json {
		return s.printJSON(
			map[string]any{"format": files.Format, "temporal": server.Address, "ui": server.UI, "reports": reports},
		)
	}
	_, err := fmt.Fprintf(s.stdout, "Temporal     %s\nTemporal UI  %s\nReports      %s\n",
		server.Address, cmp.Or(server.UI, "unknown; GUARDSMITH_TEMPORAL_UI names it"), reports)
	return err
}
