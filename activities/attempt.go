package activities

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/semaphore"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

const (
	heartbeatEvery = time.Second
	// longWait is how long paid work may stand still before a drain hands it back.
	longWait = 20 * time.Second
)

// errHandedBack ends an attempt that a drain need not wait for.
var errHandedBack = errors.New("handed back unfinished")

// Beat is an activity's heartbeat. Temporal passes the last one to the next attempt.
type Beat struct {
	Wait usage.Wait `json:"wait,omitzero"`
	// Spent is what attempt number Attempt has used.
	Attempt int32       `json:"attempt"`
	Spent   usage.Spend `json:"spent,omitzero"`
	// Lost is what earlier attempts used, in Losses attempts.
	Lost   spend.Paid `json:"lost,omitzero"`
	Losses int        `json:"losses,omitempty"`
	// FailingSince is when the first attempt failed.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// countLoss moves the spend of an attempt that failed to Lost.
func (b *Beat) countLoss() {
	lost := spend.Paid{Tokens: b.Spent, Attempts: attemptsIn(b.Spent)}
	if b.Spent.Total() > 0 {
		b.Lost, b.Losses, b.Spent = b.Lost.Plus(lost), b.Losses+1, usage.Spend{}
	}
}

// attempt is one try of an activity.
type attempt struct {
	activities *Activities
	ref        Ref
	job        string
	meter      usage.Meter
	// beat is only read while the work runs.
	beat Beat
}

// runMetered runs work as one attempt of the current activity. It heartbeats, keeps the
// work's spend in the ledger and within the budget, and decides on another attempt. It
// returns what all attempts paid.
func runMetered[T any](
	ctx context.Context, a *Activities, ref Ref, job string,
	work func(ctx context.Context, account *attemptSpend) (T, error),
) (T, spend.Paid, error) {
	if ref.Part != "" {
		job = results.PartJob(ref.Part, job)
	}
	at := &attempt{activities: a, ref: ref, job: job}
	account := newAttemptSpend(a, ref, job, &at.meter)
	at.meter.Account = account
	// The SDK cancels ctx for reasons that do not justify throwing paid work away,
	// such as a heartbeat that found the server down. watch decides instead.
	lasting := context.WithoutCancel(ctx)
	workCtx, abandon := context.WithCancelCause(lasting)
	defer abandon(nil)
	if activity.HasHeartbeatDetails(ctx) {
		// An unreadable beat only loses the count of failed attempts.
		_ = activity.GetHeartbeatDetails(ctx, &at.beat)
	}
	at.beat.countLoss()
	at.beat.Attempt = activity.GetInfo(ctx).Attempt

	var watcher sync.WaitGroup
	watching, stopWatching := context.WithCancel(lasting)
	watcher.Go(func() { at.watch(ctx, watching.Done(), abandon) })
	var result T
	err := recoverPanic(ctx, func() (err error) {
		if at.beat.Losses >= maxLosses {
			return errWorkerDied
		}
		metered := endpoint.WithMaxWait(usage.With(workCtx, &at.meter), ref.MaxWait.Std())
		result, err = work(store.WithHold(metered, account.hold), account)
		return err
	})
	abandonedFor := context.Cause(workCtx)
	paid, saveErr := account.close(lasting)
	stopWatching()
	watcher.Wait()
	if err = cmp.Or(account.refused(), err, saveErr); err == nil {
		return result, paid.Plus(at.beat.Lost), nil
	}
	return result, spend.Paid{}, at.end(ctx, err, abandonedFor)
}

// end leaves the next attempt what it needs to know, and words the failure.
func (at *attempt) end(ctx context.Context, err, abandonedFor error) error {
	at.beat.Spent, _ = at.meter.Read()
	at.beat.countLoss()
	if abandonedFor == nil && at.beat.FailingSince.IsZero() {
		at.beat.FailingSince = time.Now()
	}
	at.beat.Wait = usage.Wait{}
	activity.RecordHeartbeat(context.WithoutCancel(ctx), at.beat)
	switch {
	case abandonedFor == nil:
		return at.failure(ctx, err)
	case temporal.IsCanceledError(context.Cause(ctx)):
		return temporal.NewCanceledError()
	default:
		return handBack(abandonedFor)
	}
}

// recoverPanic makes a panic wait for an operator. The SDK would retry it, and pay, for ever.
func recoverPanic(ctx context.Context, work func() error) (err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			activity.GetLogger(ctx).Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fault.New(fault.Blocked, "a bug in Guardsmith: %v", cause).
				WithFix("report it, with the stack in the worker's log")
		}
	}()
	return work()
}

// runUnmetered is runMetered for the control pool's work, which calls no model.
func runUnmetered[T any](
	ctx context.Context,
	a *Activities,
	ref Ref,
	work func(context.Context) (T, error),
) (T, error) {
	result, _, err := runMetered(ctx, a, ref, "", func(ctx context.Context, _ *attemptSpend) (none T, err error) {
		if a.ControlSlots > 0 {
			a.controlSlots.CompareAndSwap(nil, semaphore.NewWeighted(int64(a.ControlSlots)))
			if err := a.controlSlots.Load().Acquire(ctx, 1); err != nil {
				return none, err
			}
			defer a.controlSlots.Load().Release(1)
		}
		return work(ctx)
	})
	return result, err
}

// watch heartbeats until done. When the workflow drains, is reset or is terminated, or the worker stops,
// it lets work that is under way finish, and hands back work that only stands waiting.
func (at *attempt) watch(ctx context.Context, done <-chan struct{}, abandon context.CancelCauseFunc) {
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	var (
		cancelled, stopping = ctx.Done(), activity.GetWorkerStopChannel(ctx)
		draining            bool
		stillSince          = time.Now()
		lastSpent           int64
	)
	for {
		select {
		case <-done:
			return
		case <-stopping:
			stopping, draining = nil, true
		case <-cancelled:
			cancelled = nil
			cause := context.Cause(ctx)
			if temporal.IsCanceledError(cause) || at.activities.callerTerminated(ctx, cause) {
				draining = true
			} else if !lostContact(cause) {
				abandon(cause)
			}
		case <-ticker.C:
			beat := at.beat
			beat.Spent, beat.Wait = at.meter.Read()
			activity.RecordHeartbeat(context.WithoutCancel(ctx), beat)
			spent := beat.Spent.Total()
			if spent != lastSpent || beat.Wait.Cause == "" {
				lastSpent, stillSince = spent, time.Now()
			}
			if draining && beat.Wait.Cause != "" && (lastSpent == 0 || time.Since(stillSince) > longWait) {
				abandon(errHandedBack)
			}
		}
	}
}

// lostContact reports whether a heartbeat failed to reach the server, which says
// nothing about whether the work is still wanted.
func lostContact(cause error) bool {
	switch cause.(type) { //nolint:errorlint // The SDK passes the server's error unwrapped.
	case *serviceerror.Unavailable, *serviceerror.DeadlineExceeded,
		*serviceerror.ResourceExhausted, *serviceerror.Internal:
		return true
	default:
		return false
	}
}
