package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/sdk/activity"

	"guardsmith/internal/run/results"
)

// RecordSpendInput names the job whose receipts are to be summed.
type RecordSpendInput struct {
	Ref
	Job string `json:"job"`
}

// RecordSpend enters in the ledger what the calling workflow's activities paid for a
// job, and returns all that the run has paid.
func (a *Activities) RecordSpend(ctx context.Context, in RecordSpendInput) (results.Paid, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (results.Paid, error) {
		if err := a.archive().SumSheet(ctx, in.Run, spendGroup(ctx, in.Job)); err != nil {
			return results.Paid{}, err
		}
		return a.paid(ctx, in.Run)
	})
}

// spendGroup names the receipts that one run of a workflow gathers for a job.
func spendGroup(ctx context.Context, job string) string {
	return activity.GetInfo(ctx).WorkflowExecution.RunID + "/" + job
}

// attemptSpend is what one attempt has finished, and what that cost.
type attemptSpend struct {
	results.Paid
	attempt *attempt
	filed   results.Paid
}

// file stores the attempt's receipt, unless it has not changed.
func (b *attemptSpend) file(ctx context.Context) error {
	beat := b.attempt.read(ctx)
	if b.Tokens = beat.Spent; b.Paid == b.filed {
		return nil
	}
	err := b.attempt.file(ctx, beat.Attempt, b.Paid)
	if err == nil {
		b.filed = b.Paid
	}
	return err
}

// saveDurably stores paid work after its receipt. The next attempt of a worker that died
// in between would find the work, and know nothing of its price.
func (b *attemptSpend) saveDurably(ctx context.Context, key string, work any) error {
	return b.attempt.activities.saveDurably(ctx, b.attempt.ref, key, work, func() {
		// A failure must not cost the work, and runMetered files the receipt again.
		_ = b.file(ctx)
	})
}

// file stores the receipt of one attempt of the current activity, or else spools it.
// An attempt's own receipt replaces what its successor made of its last heartbeat.
func (at *attempt) file(ctx context.Context, number int32, paid results.Paid) error {
	if paid == (results.Paid{}) {
		return nil
	}
	data, err := json.Marshal(results.Entry{Format: results.Format, Job: at.job, Paid: paid})
	if err != nil {
		return err
	}
	info := activity.GetInfo(ctx)
	key := results.ReceiptKey(at.ref.Run, spendGroup(ctx, at.job), fmt.Sprintf("%s/%d", info.ActivityID, number))
	storeCtx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	if number == info.Attempt {
		err = at.activities.Store.Put(storeCtx, key, data)
	} else {
		_, err = at.activities.Store.Create(storeCtx, key, data)
	}
	if err == nil {
		return nil
	}
	if spoolErr := at.activities.Spool.Put(ctx, key, data); spoolErr != nil {
		return errors.Join(err, spoolErr)
	}
	return nil
}

// sharedLedger spares a worker from reading a line twice.
type sharedLedger struct {
	mu    sync.Mutex
	lines results.Ledger
}

// paid reads the ledger, which lags behind the receipts of the work in progress.
func (a *Activities) paid(ctx context.Context, runID string) (results.Paid, error) {
	return a.readLedger(ctx, runID, false)
}

// audit first enters every receipt, also those of workflows that were reset or
// terminated before they could book them.
func (a *Activities) audit(ctx context.Context, runID string) (results.Paid, error) {
	return a.readLedger(ctx, runID, true)
}

func (a *Activities) readLedger(ctx context.Context, runID string, audit bool) (results.Paid, error) {
	ledger, err := a.ledgers.get(runID, func() (*sharedLedger, error) { return &sharedLedger{lines: results.Ledger{}}, nil })
	if err != nil {
		return results.Paid{}, err
	}
	ledger.mu.Lock()
	defer ledger.mu.Unlock()
	archive := a.archive()
	err = archive.ReadLedger(ctx, runID, ledger.lines)
	if err == nil && audit {
		err = errors.Join(archive.SumSheets(ctx, runID, ledger.lines), archive.ReadLedger(ctx, runID, ledger.lines))
	}
	return ledger.lines.Total(), err
}
