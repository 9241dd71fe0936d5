package main

import (
	"context"
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/internal/trial"
)

// Times are multiples of a trial's mean. A trial's is log-normal, partly from its
// instance and partly from chance, up to a timeout. A verdict and a refinement
// take as long as their tokens suggest.
const (
	instanceSigma, chanceSigma = 0.8, 0.5

	timeout     = 10
	verdictTime = 0.08
	refinerTime = 4.5
)

// sleepers are stand-in tools that take time.
type sleepers struct {
	testbed.Tools
	mean time.Duration
	// busy is the nanoseconds that trials have spent in slots.
	busy atomic.Int64
}

func newSleepers(mean time.Duration) *sleepers {
	s := &sleepers{mean: mean}
	s.Before = s.sleep
	return s
}

func (s *sleepers) sleep(ctx context.Context, call testbed.Call) error {
	length := map[string]float64{
		config.RoleAgent:   min(timeout, logNormal(call.Instance, instanceSigma)*logNormal(call.Key, chanceSigma)),
		config.RoleJudge:   verdictTime,
		config.RoleRefiner: refinerTime,
	}[call.Role]
	select {
	case <-time.After(time.Duration(length * float64(s.mean))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RunTrial records its time, from which later evaluations start long trials first.
// A trial that is abandoned counts as idle time.
func (s *sleepers) RunTrial(ctx context.Context, spec trial.Spec) (record.Record, error) {
	start := time.Now()
	record, err := s.Tools.RunTrial(ctx, spec)
	took := time.Since(start)
	if err == nil {
		record.Seconds = took.Seconds()
		s.busy.Add(int64(took))
	}
	return record, err
}

// Assess passes the record's time on, as the real judge does.
func (s *sleepers) Assess(
	ctx context.Context,
	cfg config.Config,
	instance dataset.Instance,
	record record.Record,
) (record.Verdict, error) {
	verdict, err := s.Tools.Assess(ctx, cfg, instance, record)
	verdict.Row.Seconds = record.Seconds
	return verdict, err
}

// logNormal has a mean of 1, and is the same for the same key.
func logNormal(key string, sigma float64) float64 {
	draws := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(key))))
	return math.Exp(sigma*draws.NormFloat64() - sigma*sigma/2)
}
