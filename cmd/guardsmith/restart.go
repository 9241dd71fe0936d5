package main

import (
	"context"
	"time"

	"go.uber.org/zap"

	"guardsmith/internal/migrate/restart"
)

// restartEvery is how soon a worker notices a workflow that it cannot replay, if that began after the worker did.
const restartEvery = 30 * time.Second

// keepRunsReplayable restarts the runs on a queue that this program cannot replay: once
// before it returns, and then now and again until the session closes.
func (s *session) keepRunsReplayable(ctx context.Context, queueName string) {
	queue := restart.Queue{Client: s.Client, Namespace: s.Namespace, Name: queueName}
	restartRuns := func(ctx context.Context) error {
		restarted, err := queue.RestartOldRuns(ctx)
		for _, id := range restarted {
			s.app.say("Restarted %s from the store after the upgrade. Its finished work is not paid for again.", id)
		}
		return err
	}
	if err := restartRuns(ctx); err != nil {
		s.app.warn(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	s.onClose = append(s.onClose, cancel)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(restartEvery):
			}
			if err := restartRuns(ctx); err != nil && ctx.Err() == nil {
				s.logger.Warn("a run was not restarted, and is tried again", zap.Error(err))
			}
		}
	}()
}
