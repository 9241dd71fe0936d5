package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"guardsmith/config"
	"guardsmith/internal/control/cluster"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/run/results"
	"guardsmith/workers"
)

// service is what worker and serve share: they take any run's work until they are stopped.
type service struct {
	*app
	drain       time.Duration
	metricsAddr string

	cfg config.Config
	// defaults is cfg, if searches that are started on a preset are to take their models from it.
	defaults *config.Config
	archive  results.Archive
	metrics  *workers.Metrics
	tools    *workers.Toolbox
	// metricsListener is opened first, so that a bad address is refused before any work is taken.
	metricsListener net.Listener
}

func (a *app) serviceFlags(cmd *cobra.Command) *service {
	s := &service{app: a}
	a.machineFlags(cmd)
	a.queueFlag(cmd)
	drainFlag(cmd, &s.drain)
	cmd.Flags().StringVar(&s.metricsAddr, "metrics-addr", "", "serve /metrics and /healthz at this `host:port`")
	return s
}

func (s *service) open(cmd *cobra.Command) (err error) {
	s.cfg, err = s.loadConfig(cmd)
	if err != nil {
		return err
	}
	s.archive.Store, err = s.openStore(cmd.Context(), s.cfg)
	if err != nil {
		return err
	}
	if s.metricsAddr != "" {
		s.metricsListener, err = net.Listen("tcp", s.metricsAddr)
		if err != nil {
			return fault.Inputf("--metrics-addr: %w", err).WithFix("give a free address, such as 127.0.0.1:9464")
		}
		s.metrics, err = workers.NewMetrics()
		if err != nil {
			return err
		}
	}
	s.tools = s.toolbox(s.archive.Store, s.metrics)
	s.tools.UseAgentFilesOf(s.cfg)
	return workers.StoreCheck(s.archive.Store).Run(cmd.Context())
}

// warnings lists the protections that this service lacks.
func (s *service) warnings(ctx context.Context, pools workers.Pools) []error {
	warning := s.tools.SandboxWarning(ctx, s.cfg, pools)
	if warning != nil {
		return []error{warning}
	}
	return nil
}

// ifOffline returns the defaults that keep an offline process's workers from calling a real model for any run.
func ifOffline(cfg config.Config) *config.Config {
	if cfg.Offline {
		return &cfg
	}
	return nil
}

func (s *service) start(
	ctx context.Context,
	session *session,
	queue string,
	pools workers.Pools,
	agents []string,
) error {
	return session.startWorker(ctx, workers.Options{
		Queue: queue, Pools: pools, Agents: agents, Store: s.archive.Store, Tools: s.tools, Drain: s.drain,
		Defaults: s.defaults,
		Finished: func(ctx context.Context, id string) {
			run, err := s.archive.Run(ctx, id)
			if err == nil {
				_, _, err = s.writeRunFolder(ctx, s.archive, run)
			}
			if err != nil {
				session.logger.Warn(
					"the report was not written; `guardsmith report` writes it",
					zap.String("search", id),
					zap.Error(err),
				)
			}
		},
	})
}

// serveMetrics is called once the workers have started, so that /healthz means that they have.
func (s *service) serveMetrics() {
	if s.metrics != nil {
		serveUntilExit(s.metricsListener, s.metrics.Handler())
	}
}

func serveUntilExit(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
}

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Join a Temporal cluster and take work",
		Long: `Join the cluster that TEMPORAL_ADDRESS names, and take work from some pools.

The worker checks its sandbox, agent, store and credentials first. It logs JSON to
standard error. SIGTERM drains it: running trials finish, and the rest go to others.`,
		Example: `  guardsmith worker --store s3://lab/guardsmith
  guardsmith worker --pool trial=16 --agent openclaw --store s3://lab/guardsmith
  guardsmith worker --pool control,judge=32,refine --metrics-addr 127.0.0.1:9464`,
	}
	s := a.serviceFlags(cmd)
	names := cmd.Flags().
		StringSlice("pool", []string{"control", "trial", "judge", "refine"},
			"the pools to serve, each as `name` or name=slots")
	agents := cmd.Flags().
		StringSlice("agents", nil, "run the trials of each of these `agents`, as a grid needs (default that of --agent)")
	complete(cmd, "pool", "control", "trial", "judge", "refine")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.open(cmd); err != nil {
			return err
		}
		defer s.tools.Close()
		pools, err := workers.ParsePools(*names, s.cfg.Jobs)
		if err != nil {
			return err
		}
		configs, err := configsOf(s.cfg, *agents)
		if err != nil {
			return err
		}
		for i, cfg := range configs {
			configs[i] = s.withInstalledVersions(cfg)
		}
		s.tools.UseAgentFilesOf(configs...)
		return s.work(cmd.Context(), pools, configs)
	}
	return cmd
}

// configsOf returns cfg with each of the agents in turn, or as it is if there are none.
func configsOf(cfg config.Config, agents []string) (configs []config.Config, err error) {
	if len(agents) == 0 {
		return []config.Config{cfg}, nil
	}
	configs = make([]config.Config, len(agents))
	for i, agent := range agents {
		configs[i], err = cfg.Apply(config.Override{Key: "agent.name", Value: agent, Origin: "--agents"})
		if err != nil {
			return nil, err
		}
	}
	return configs, nil
}

func (s *service) work(ctx context.Context, pools workers.Pools, configs []config.Config) error {
	logger := newLogger(s.stderr)
	// Progress goes through the logger, so that each line of the log is JSON.
	defer func(stderr io.Writer) { s.stderr = stderr }(s.stderr)
	s.stderr = zap.NewStdLog(logger).Writer()
	for _, check := range slices.Concat(checksFor(s.tools, configs, pools), s.tools.EndpointChecks(s.cfg, pools)) {
		err := check.Run(ctx)
		_, rejected := errors.AsType[*endpoint.Rejected](err)
		switch {
		case err == nil:
		case fault.ClassOf(err) == fault.Passing && !rejected && ctx.Err() == nil:
			// An endpoint that is busy now is no reason to stay out of the fleet.
			logger.Warn("a check could not be made", zap.String("check", check.Name), zap.Error(err))
		default:
			return fault.Inputf("%s: %w", check.Name, err)
		}
	}
	for _, warning := range s.warnings(ctx, pools) {
		logger.Warn(warning.Error(), zap.String("fix", fault.FixOf(warning)))
	}
	// A fleet's workers may differ, so a run must not take its models from whichever prepares it.
	s.defaults = ifOffline(s.cfg)
	session, err := s.connect(ctx, nil, logger, s.metrics)
	if errors.Is(err, cluster.ErrNoServer) {
		return fault.Inputf("%w", err).WithFix("set TEMPORAL_ADDRESS to a cluster, or run `guardsmith serve`")
	}
	if err != nil {
		return err
	}
	defer session.close()
	if session.Outside && s.cfg.Store == "" {
		logger.Warn(
			"no --store is given, so only processes with this workspace share this worker's results",
			zap.String("workspace", s.workspace()),
		)
	}
	// The builtin agent needs nothing installed, so every trial worker offers it too.
	agents := []string{config.AgentBuiltin}
	for _, cfg := range configs {
		if !slices.Contains(agents, cfg.Agent.Name) {
			agents = append(agents, cfg.Agent.Name)
		}
	}
	if err := s.start(ctx, session, s.taskQueue, pools, agents); err != nil {
		return err
	}
	s.serveMetrics()
	return session.wait(ctx)
}
