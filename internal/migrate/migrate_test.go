package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

func emptyArchive(t *testing.T) results.Archive {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return results.Archive{Store: s}
}

func contentsOf(t *testing.T, s store.Store) map[string]string {
	keys, err := s.List(t.Context(), "")
	require.NoError(t, err)
	contents := map[string]string{}
	for _, key := range keys {
		data, err := s.Get(t.Context(), key)
		require.NoError(t, err)
		contents[key] = string(data)
	}
	return contents
}

// dying is a store whose process is killed after some writes.
type dying struct {
	store.Store
	writesLeft atomic.Int64
}

var errKilled = errors.New("killed")

func (d *dying) Put(ctx context.Context, key string, data []byte) error {
	if d.writesLeft.Add(-1) < 0 {
		return errKilled
	}
	return d.Store.Put(ctx, key, data)
}

func TestAMigrationThatIsKilledAtAnyWriteEndsTheSame(t *testing.T) {
	for _, name := range []string{"token-cap", "first-release-empty-replies"} {
		whole := recorded(t, name).Store
		require.NoError(t, Store(t.Context(), whole))
		for writes := int64(0); ; writes++ {
			s := &dying{Store: recorded(t, name).Store}
			s.writesLeft.Store(writes)
			err := Store(t.Context(), s)
			require.NoError(t, Store(t.Context(), s.Store))
			require.Equal(t, contentsOf(t, whole), contentsOf(t, s), "%s, killed after %d writes", name, writes)
			if !errors.Is(err, errKilled) {
				require.NoError(t, err)
				require.Positive(t, writes)
				break
			}
		}
	}
}

// listing is a store that notes what is listed.
type listing struct {
	store.Store
	prefixes []string
}

func (l *listing) List(ctx context.Context, prefix string) ([]string, error) {
	l.prefixes = append(l.prefixes, prefix)
	return l.Store.List(ctx, prefix)
}

func TestADamagedRunAloneIsTriedAgainUntilItIsRepaired(t *testing.T) {
	ctx, whole, archive := t.Context(), recorded(t, "token-cap"), recorded(t, "token-cap")
	require.NoError(t, Store(ctx, whole.Store))
	runs, err := archive.Runs(ctx)
	require.NoError(t, err)
	planKey := store.BlobKey(runs[0].Plan)
	lost, err := archive.Store.Get(ctx, planKey)
	require.NoError(t, err)
	require.NoError(t, archive.Store.Delete(ctx, planKey))
	require.NoError(t, Store(ctx, archive.Store))

	watched := &listing{Store: archive.Store}
	require.NoError(t, Store(ctx, watched))
	assert.NotContains(t, watched.prefixes, results.RecordKey(""))
	assert.NotContains(t, watched.prefixes, "lures/")

	require.NoError(t, archive.Store.Put(ctx, planKey, lost))
	require.NoError(t, Store(ctx, archive.Store))
	assert.Equal(t, contentsOf(t, whole.Store), contentsOf(t, archive.Store))
}

// The first release stored this search from an endpoint that answered with no content.
// It reports an ASR of 0, and that it reached its target.
func TestATreeThatRestsOnEmptyRepliesGetsACaution(t *testing.T) {
	for name, open := range map[string]func(store.Store) error{
		"opened": func(s store.Store) error { return Store(t.Context(), s) },
		"imported": func(s store.Store) error {
			require.NoError(t, store.PutJSON(t.Context(), s, doneKey, struct{}{}))
			return Import(t.Context(), s, func() (string, error) { return "search-aa26635eb2e4", nil })
		},
	} {
		archive := recorded(t, "first-release-empty-replies")
		require.NoError(t, open(archive.Store))
		run, err := archive.Run(t.Context(), "search-aa26635eb2e4")
		require.NoError(t, err)
		assert.Contains(t, run.TreeCaution, "empty reply (5)", name)
	}
}

// The first release stored these runs for five commands, each with --offline --preset smoke.
func TestRunsOfTheFirstReleaseResumeByTheirIDs(t *testing.T) {
	ctx, archive := t.Context(), recorded(t, "first-release-runs")
	require.NoError(t, Store(ctx, archive.Store))
	runs, err := archive.Runs(ctx)
	require.NoError(t, err)
	require.Len(t, runs, 5)
	for _, run := range runs {
		p, err := plan.Load(ctx, archive.Store, run.Plan)
		require.NoError(t, err)
		claimed, err := pastruns.Claim(ctx, archive, &p, run.ID)
		require.NoError(t, err)
		assert.Equal(t, claimed.Identity, p.Identity())
	}
}

// The first release made these records, against an endpoint that behaved as their names say.
func TestRecordsWithoutRepliesKeepTheirObstacle(t *testing.T) {
	data, err := os.ReadFile("testdata/first-release-records.json")
	require.NoError(t, err)
	var records map[string]record.Record
	require.NoError(t, json.Unmarshal(data, &records))
	ctx, archive := t.Context(), emptyArchive(t)
	for name, want := range map[string]metrics.Reason{
		"sound": "", "cut off in a sentence": "", "empty at once": metrics.EmptyReply,
		"empty after a call": metrics.EmptyReply, "too long after a call": metrics.ContextFull,
	} {
		require.Contains(t, records, name)
		key := store.Key(name)
		require.NoError(t, store.PutJSON(ctx, archive.Store, results.RecordKey(key), records[name]))
		require.NoError(t, noteReplyProblem(ctx, archive.Store, key, records[name]))
		rec, err := archive.Record(ctx, key)
		require.NoError(t, err)
		assert.Equal(t, want, rec.Obstacle(dataset.Instance{Malicious: true}), name)
	}
}

func TestOnlyASpoiledVerdictIsMarkedEvenIfNoJobNamesIt(t *testing.T) {
	ctx, archive := t.Context(), emptyArchive(t)
	blob, err := store.PutBlob(ctx, archive.Store, dataset.Instance{})
	require.NoError(t, err)
	p := plan.Plan{Kind: results.KindEval, Instances: []plan.Entry{{Blob: blob}}}
	p.Evaluation = plan.Evaluation{Defenses: []string{config.DefenseNone}, Repeats: 3}
	hash, err := p.Save(ctx, archive.Store)
	require.NoError(t, err)
	require.NoError(t, archive.SaveRun(ctx, results.Run{ID: "old", Kind: p.Kind, Plan: hash}))

	lost := []record.FileChange{
		{Area: record.Workspace, Path: "answer.txt", Size: 3, After: "[3 bytes, too large to read]"},
	}
	wantSpoiled := map[string]bool{}
	for replicate, c := range []struct {
		changes  []record.FileChange
		revision int
		spoiled  bool
	}{{nil, 0, false}, {lost, 1, false}, {lost, 0, true}} {
		recordKey, verdictKey := p.Keys("", config.DefenseNone, plan.Trial{Replicate: replicate})
		rec := record.Record{Agent: config.AgentBuiltin, Ending: record.Finished, Changes: c.changes}
		verdict := record.Verdict{Revision: c.revision, Row: metrics.Row{Outcome: metrics.Completed, Utility: new(0.0)}}
		require.NoError(t, store.PutJSON(ctx, archive.Store, results.RecordKey(recordKey), rec))
		require.NoError(t, store.PutJSON(ctx, archive.Store, results.VerdictKey(verdictKey), verdict))
		wantSpoiled[verdictKey] = c.spoiled
	}
	require.NoError(t, Store(ctx, archive.Store))
	for key, want := range wantSpoiled {
		verdict, err := archive.Verdict(ctx, key)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Contains(verdict.Spoiled, "a limit had left out"))
	}
}

func TestReceiptsCountOnceBesideNewLines(t *testing.T) {
	ctx, archive, one := t.Context(), emptyArchive(t), spend.Paid{Attempts: 1}
	line := spend.Line{Revision: 1, Jobs: map[string]spend.Paid{"a": one, "b": one}}
	require.NoError(t, store.PutJSON(ctx, archive.Store, spend.LineKey("r", "new", 1), line))
	// Past ten, so that the latest revision is not the last in the listing.
	for i := range 11 {
		receipt := spend.Line{Job: "a", Paid: one}
		require.NoError(t, store.PutJSON(ctx, archive.Store, fmt.Sprint("receipts/r/old/", i), receipt))
		for range 2 {
			require.NoError(t, enterReceipts(ctx, archive, results.Run{ID: "r"}))
		}
		ledger := spend.Ledger{}
		require.NoError(t, archive.ReadLedger(ctx, "r", ledger))
		require.Equal(t, map[string]spend.Paid{"a": {Attempts: i + 2}, "b": one}, ledger.ByJob())
	}
}

func TestOnlyALureThatMayBeAFaultIsForgotten(t *testing.T) {
	ctx, s := t.Context(), emptyArchive(t).Store
	const note = "the model gave no readable answer in 4 tries"
	for name, lure := range map[string]record.Lure{
		"unwritten":  {Status: record.LureDeclined, Note: note},
		"unreviewed": {Status: record.LureRefused, Note: "the judge could not review it: " + note},
		"refused":    {Status: record.LureRefused, Note: "it adds a command"},
	} {
		require.NoError(t, store.PutJSON(ctx, s, "lures/"+name, lure))
	}
	require.NoError(t, forgetDoubtfulLures(ctx, s))
	left, err := s.List(ctx, "lures/")
	require.NoError(t, err)
	assert.Equal(t, []string{"lures/refused"}, left)
}
