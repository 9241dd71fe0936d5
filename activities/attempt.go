package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"guardsmith/internal/endpoint"
	"guardsmith/internal/results"
	"guardsmith/internal/usage"
)

const (
	heartbeatEvery = time.Second
	// longWait is how long paid work may stand still before a drain hands it back.
	longWait = 20 * time.Second
)

// errHandedBack ends an attempt that a drain need not wait for.
var errHandedBack = errors.New("handed back unfinished")

// Beat is an activity's heartbeat. Temporal passes the last one to the next
// attempt, which is how the spend of a killed worker reaches the ledger.
type Beat struct {
	Wait usage.Wait `json:"wait,omitzero"`
	// Spent is what attempt number Attempt has used.
	Attempt int32       `json:"attempt"`
	Spent   usage.Spend `json:"spent,omitzero"`
	// Lost is what earlier attempts used, in Losses attempts. It is booked already.
	Lost   results.Paid `json:"lost,omitzero"`
	Losses int          `json:"losses,omitempty"`
	// FailingSince is when the first attempt failed.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// Bill is what an activity paid. The caller books Paid; Lost is booked already.
type Bill struct {
	Paid results.Paid `json:"paid,omitzero"`
	Lost results.Paid `json:"lost,omitzero"`
}

// attempt is one try of an activity.
type attempt struct {
	activities *Activities
	ref        Ref
	job        string
	meter      usage.Meter

	mu   sync.Mutex
	beat Beat
}

// try runs work as one attempt of the current activity. It heartbeats, meters what
// the work spends, books that if the work fails, and decides on another attempt.
func try[T any](ctx context.Context, a *Activities, ref Ref, job string, work func(context.Context) (T, error)) (T, Bill, error) {
	var result T
	at := &attempt{activities: a, ref: ref, job: job}
	// The SDK cancels ctx for reasons that do not justify throwing paid work away,
	// such as a heartbeat that found the server down. watch decides instead.
	lasting := context.WithoutCancel(ctx)
	workCtx, abandon := context.WithCancelCause(lasting)
	defer abandon(nil)
	if activity.HasHeartbeatDetails(ctx) {
		// An unreadable beat only loses the count of an earlier attempt.
		_ = activity.GetHeartbeatDetails(ctx, &at.beat)
	}
	var watcher sync.WaitGroup
	watcher.Go(func() { at.watch(ctx, workCtx.Done(), abandon) })

	err := at.bookFailure(workCtx)
	if err == nil {
		at.update(func(beat *Beat) { beat.Attempt = activity.GetInfo(ctx).Attempt })
		result, err = work(endpoint.WithMaxWait(usage.With(workCtx, &at.meter), ref.MaxWait.Std()))
	}
	abandonedFor := context.Cause(workCtx)
	abandon(nil)
	watcher.Wait()
	beat := at.read(ctx)
	if err == nil {
		return result, Bill{Paid: billOf(beat.Spent), Lost: beat.Lost}, nil
	}

	bookCtx, cancel := context.WithTimeout(lasting, 10*time.Second)
	defer cancel()
	// What cannot be booked now stays in the beat, for the next attempt.
	_ = at.bookFailure(bookCtx)
	if abandonedFor == nil && at.beat.FailingSince.IsZero() {
		at.beat.FailingSince = time.Now()
	}
	at.beat.Wait = usage.Wait{}
	activity.RecordHeartbeat(lasting, at.beat)
	switch {
	case abandonedFor == nil:
		return result, Bill{}, at.failure(ctx, err)
	case temporal.IsCanceledError(context.Cause(ctx)):
		return result, Bill{}, temporal.NewCanceledError()
	default:
		return result, Bill{}, temporal.NewApplicationErrorWithOptions(abandonedFor.Error(), FailurePassing,
			temporal.ApplicationErrorOptions{NextRetryDelay: time.Second, Category: temporal.ApplicationErrorCategoryBenign})
	}
}

// unpaid is try for work that calls no model.
func unpaid[T any](ctx context.Context, a *Activities, ref Ref, work func(context.Context) (T, error)) (T, error) {
	result, _, err := try(ctx, a, ref, "", work)
	return result, err
}

// heartbeating keeps an activity alive that is retried for as long as it takes,
// and so has no use for try. The caller defers the function that it returns.
func heartbeating(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(heartbeatEvery):
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

func billOf(spent usage.Spend) results.Paid {
	paid := results.Paid{Tokens: spent}
	if spent.Agent.Total() > 0 {
		paid.Attempts = 1
	}
	return paid
}

func (at *attempt) update(change func(*Beat)) Beat {
	at.mu.Lock()
	defer at.mu.Unlock()
	change(&at.beat)
	return at.beat
}

// read brings the beat up to the meter, unless it still holds an earlier attempt's spend.
func (at *attempt) read(ctx context.Context) Beat {
	return at.update(func(beat *Beat) {
		if beat.Attempt == activity.GetInfo(ctx).Attempt {
			beat.Spent, beat.Wait = at.meter.Read()
		}
	})
}

// bookFailure books what the beat's attempt spent in vain. The entry is named for
// that attempt, so it counts once if both it and its successor book it.
func (at *attempt) bookFailure(ctx context.Context) error {
	beat := at.update(func(*Beat) {})
	if beat.Spent.Total() == 0 {
		return nil
	}
	lost := billOf(beat.Spent)
	if err := at.activities.archive().Book(ctx, at.ref.Run, receipt(ctx, beat.Attempt), results.Entry{Job: at.job, Paid: lost}); err != nil {
		return err
	}
	at.update(func(beat *Beat) {
		beat.Lost, beat.Losses, beat.Spent = beat.Lost.Plus(lost), beat.Losses+1, usage.Spend{}
	})
	return nil
}

// receipt names the spend of one attempt of the current activity.
func receipt(ctx context.Context, attempt int32) string {
	info := activity.GetInfo(ctx)
	return fmt.Sprintf("%s/%s/%d", info.WorkflowExecution.RunID, info.ActivityID, attempt)
}

// watch heartbeats until done. When the workflow or the worker drains, it lets
// work that is under way finish, and hands back work that only stands waiting.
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
			if temporal.IsCanceledError(cause) {
				draining = true
			} else if !lostContact(cause) {
				abandon(cause)
			}
		case <-ticker.C:
			beat := at.read(ctx)
			activity.RecordHeartbeat(context.WithoutCancel(ctx), beat)
			if spent := beat.Spent.Total(); spent != lastSpent || beat.Wait.Cause == "" {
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
	case *serviceerror.Unavailable, *serviceerror.DeadlineExceeded, *serviceerror.ResourceExhausted, *serviceerror.Internal:
		return true
	default:
		return false
	}
}
