package activities

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

func folder(t *testing.T) store.Store {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

func agentTokens(n int64) usage.Spend { return usage.Spend{Agent: usage.Tokens{Input: n}} }

// runAttempt runs one attempt that spends 10 tokens and then finishes, after an
// attempt that left the given heartbeat.
func runAttempt(
	a *Activities,
	earlier Beat,
	finish func(context.Context, *attemptSpend) error,
) (returned spend.Paid, err error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	env.SetHeartbeatDetails(earlier)
	env.RegisterActivityWithOptions(func(ctx context.Context) (spend.Paid, error) {
		ref := Ref{Run: "run", MaxWait: config.Duration(time.Hour)}
		_, paid, err := runMetered(ctx, a, ref, "job", func(ctx context.Context, account *attemptSpend) (bool, error) {
			usage.From(ctx).Add(config.RoleAgent, usage.Tokens{Input: 10})
			err := finish(ctx, account)
			if err == nil {
				account.Attempts = 1
			}
			return true, err
		})
		return paid, err
	}, activity.RegisterOptions{Name: "work"})
	value, err := env.ExecuteActivity("work")
	if err == nil {
		err = value.Get(&returned)
	}
	return returned, err
}

// attemptAfter returns the result of an attempt that ends with outcome, and then the ledger.
func attemptAfter(t *testing.T, earlier Beat, outcome error) (returned, stored spend.Paid, err error) {
	a := &Activities{Store: folder(t), Spool: folder(t), Worker: "w1"}
	returned, err = runAttempt(a, earlier, func(context.Context, *attemptSpend) error { return outcome })
	return returned, storedLedger(t, a).Total(), err
}

// storedLedger is what another worker would read.
func storedLedger(t *testing.T, a *Activities) spend.Ledger {
	ledger := spend.Ledger{}
	require.NoError(t, a.archive().ReadLedger(t.Context(), "run", ledger))
	return ledger
}

func TestAnEarlierAttemptsSpendIsInTheLedgerOnce(t *testing.T) {
	both := spend.Paid{Tokens: agentTokens(15), Attempts: 2, Trials: 1}
	returned, stored, err := attemptAfter(t, Beat{Spent: agentTokens(5)}, nil)
	require.NoError(t, err)
	require.Equal(t, both, returned)
	require.Equal(t, spend.Paid{Tokens: agentTokens(10), Attempts: 1, Trials: 1}, stored)
}

func TestAFailureSaysWhatShouldHappenNext(t *testing.T) {
	passing := errors.New("connection reset")
	for name, c := range map[string]struct {
		earlier Beat
		outcome error
		kind    string
		cause   string
		tokens  int64
	}{
		"a passing fault":            {Beat{}, passing, FailurePassing, "connection reset", 10},
		"one within max_wait":        {Beat{FailingSince: time.Now().Add(-time.Minute)}, passing, FailurePassing, "connection reset", 10},
		"one past max_wait":          {Beat{FailingSince: time.Now().Add(-2 * time.Hour)}, passing, FailureOutlasted, "still failing after 1h0m0s", 10},
		"one that was waited out":    {Beat{}, errors.Join(endpoint.ErrOutlasted, passing), FailureOutlasted, "connection reset", 10},
		"one that is paid for often": {Beat{Losses: maxLosses - 1}, passing, FailureOutlasted, "8 paid attempts failed", 10},
		"work that kills workers":    {Beat{Losses: maxLosses - 1, Spent: agentTokens(5)}, nil, FailureOutlasted, "its worker died", 0},
		"a refused key":              {Beat{}, fault.New(fault.Blocked, "refused"), FailureBlocked, "refused", 10},
		"a missing CLI":              {Beat{}, fault.Inputf("no claude"), FailureBlocked, "no claude", 10},
		"a hostile message":          {Beat{}, errors.New("a\x1b[2J\n" + strings.Repeat("b", 1<<20)), FailurePassing, "bbb", 10},
	} {
		t.Run(name, func(t *testing.T) {
			_, stored, err := attemptAfter(t, c.earlier, c.outcome)
			failure, ok := errors.AsType[*temporal.ApplicationError](err)
			require.True(t, ok, "%v", err)
			require.Equal(t, c.kind, failure.Type())
			require.Equal(t, c.kind != FailurePassing, failure.NonRetryable())
			require.Contains(t, failure.Message(), c.cause)
			require.NotContains(t, failure.Message(), "\x1b")
			require.Less(t, len(failure.Message()), 1100)
			require.Equal(t, spend.Paid{Tokens: agentTokens(c.tokens), Attempts: attemptsIn(agentTokens(c.tokens))}, stored)
		})
	}
}

func TestAWorkerKilledDuringARequestHasStoredItsSpend(t *testing.T) {
	a := &Activities{Store: folder(t), Spool: folder(t), Worker: "w1"}
	var inFlight spend.Ledger
	_, err := runAttempt(a, Beat{}, func(ctx context.Context, _ *attemptSpend) error {
		for range 5 {
			charge, err := usage.From(ctx).Begin(ctx, config.RoleAgent, 90)
			require.NoError(t, err)
			inFlight = storedLedger(t, a)
			charge(usage.Tokens{Input: 100}, false)
		}
		return nil
	})
	require.NoError(t, err)
	killed := spend.Paid{Tokens: agentTokens(10 + 4*100 + 90), Attempts: 1}
	killed.Tokens.Estimated = true
	require.Equal(t, killed, inFlight.Total())
	require.Equal(t, killed, inFlight.Ended(nil))
	require.Zero(t, inFlight.Ended([]string{"w1"}))
	require.Equal(t, agentTokens(410), inFlight.Answered().Tokens)

	require.Equal(t, spend.Paid{Tokens: agentTokens(510), Attempts: 1, Trials: 1}, storedLedger(t, a).Total())
	keys, err := a.Store.List(t.Context(), "ledgers/")
	require.NoError(t, err)
	require.Len(t, keys, 2, "old revisions are deleted")
}
