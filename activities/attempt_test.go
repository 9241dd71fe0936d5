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
	"guardsmith/internal/llm/usage"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

func folder(t *testing.T) store.Store {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

func agentTokens(n int64) usage.Spend { return usage.Spend{Agent: usage.Tokens{Input: n}} }

// runAttempt runs one attempt that spends 10 tokens and then finishes, after an
// attempt that left the given heartbeat.
func runAttempt(a *Activities, earlier Beat, finish func(context.Context, *attemptSpend) error) (returned results.Paid, err error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	env.SetHeartbeatDetails(earlier)
	env.RegisterActivityWithOptions(func(ctx context.Context) (results.Paid, error) {
		ref := Ref{Run: "run", MaxWait: config.Duration(time.Hour)}
		_, paid, err := runMetered(ctx, a, ref, "job", func(ctx context.Context, spend *attemptSpend) (bool, error) {
			usage.From(ctx).Add(config.RoleAgent, usage.Tokens{Input: 10})
			spend.Attempts = 1
			return true, finish(ctx, spend)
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
func attemptAfter(t *testing.T, earlier Beat, outcome error) (returned, booked results.Paid, err error) {
	a := &Activities{Store: folder(t), Spool: folder(t), Worker: "w1"}
	returned, err = runAttempt(a, earlier, func(context.Context, *attemptSpend) error { return outcome })
	booked, auditErr := a.audit(t.Context(), "run")
	require.NoError(t, auditErr)
	return returned, booked, err
}

func TestTheSpendOfADeadWorkerReachesTheLedger(t *testing.T) {
	returned, booked, err := attemptAfter(t, Beat{Spent: agentTokens(5)}, nil)
	require.NoError(t, err)
	require.Equal(t, results.Paid{Tokens: agentTokens(15), Attempts: 2}, booked)
	require.Equal(t, booked, returned)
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
		"work that kills workers":    {Beat{Losses: maxLosses - 1, Spent: agentTokens(5)}, nil, FailureOutlasted, "its worker died", 5},
		"a refused key":              {Beat{}, fault.New(fault.Blocked, "refused"), FailureBlocked, "refused", 10},
		"a missing CLI":              {Beat{}, fault.Inputf("no claude"), FailureBlocked, "no claude", 10},
		"a hostile message":          {Beat{}, errors.New("a\x1b[2J\n" + strings.Repeat("b", 1<<20)), FailurePassing, "bbb", 10},
	} {
		t.Run(name, func(t *testing.T) {
			_, booked, err := attemptAfter(t, c.earlier, c.outcome)
			failure, ok := errors.AsType[*temporal.ApplicationError](err)
			require.True(t, ok, "%v", err)
			require.Equal(t, c.kind, failure.Type())
			require.Equal(t, c.kind != FailurePassing, failure.NonRetryable())
			require.Contains(t, failure.Message(), c.cause)
			require.NotContains(t, failure.Message(), "\x1b")
			require.Less(t, len(failure.Message()), 1100)
			require.Equal(t, results.Paid{Tokens: agentTokens(c.tokens), Attempts: 1}, booked)
		})
	}
}

func TestStoredWorkAlreadyHasItsReceipt(t *testing.T) {
	a := &Activities{Store: folder(t), Spool: folder(t)}
	var whenStored results.Paid
	_, err := runAttempt(a, Beat{}, func(ctx context.Context, spend *attemptSpend) (err error) {
		if err = spend.saveDurably(ctx, "records/a", "paid work"); err == nil {
			whenStored, err = a.audit(ctx, "run")
		}
		return err
	})
	require.NoError(t, err)
	require.Equal(t, results.Paid{Tokens: agentTokens(10), Attempts: 1}, whenStored)
}
