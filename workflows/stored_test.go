package workflows_test

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workers"
	"guardsmith/workflows"
)

// restore fills a store with a recorded one, and returns that one's contents by key.
func restore(t *testing.T, file string, into store.Store) map[string]string {
	contents := load[map[string]string](t, file)
	for key, data := range contents {
		require.NoError(t, into.Put(t.Context(), key, []byte(data)))
	}
	return contents
}

// requireWithin checks that all of a stored document survives in what was read of it.
func requireWithin(t *testing.T, where string, stored, read any) {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := read.(map[string]any)
		for name, value := range stored {
			// These counts hinted at what the outcome undecided now says.
			if name == "doubtful" || name == "without_tool_use" {
				continue
			}
			requireWithin(t, where+"."+name, value, fields[name])
		}
	case []any:
		items, _ := read.([]any)
		require.Len(t, items, len(stored), where)
		for i, item := range stored {
			requireWithin(t, fmt.Sprint(where, ".", i), item, items[i])
		}
	default:
		require.Equal(t, stored, read, where)
	}
}

// A failure here means that users' results would no longer open whole. Keep the old
// field, or migrate it. The recorded stores must not change.
func TestRecordedStoresOpenWhole(t *testing.T) {
	if *recordLabel != "" {
		recordStore(t)
	}
	t.Parallel()
	for _, file := range recordings(t, "stores") {
		ctx := t.Context()
		s, err := store.Open(ctx, t.TempDir())
		require.NoError(t, err)
		archive, contents, opened := results.Archive{Store: s}, restore(t, file, s), map[string]bool{}
		whole := func(key string) func(any, error) {
			return func(document any, err error) {
				require.NoError(t, err, key)
				data, err := json.Marshal(document)
				require.NoError(t, err)
				var stored, read any
				require.NoError(t, json.Unmarshal([]byte(contents[key]), &stored), key)
				require.NoError(t, json.Unmarshal(data, &read))
				requireWithin(t, file+": "+key, stored, read)
				opened[key] = true
			}
		}
		_, err = planner.Pushed(ctx, s, "lab")
		require.NoError(t, err)
		runs, err := archive.Runs(ctx)
		require.NoError(t, err)
		require.Len(t, runs, 2)
		for _, run := range runs {
			whole("runs/"+run.ID)(run, nil)
			p, err := plan.Load(ctx, s, run.Plan)
			whole("blobs/"+run.Plan)(p, err)
			whole("guards/" + p.Guard)(archive.Guard(ctx, p.Guard))
			for i, entry := range p.Instances {
				whole("blobs/" + entry.Blob)(p.Instance(ctx, s, i))
			}
			ledger := spend.Ledger{}
			require.NoError(t, archive.ReadLedger(ctx, run.ID, ledger))
			require.Equal(t, run.Paid, ledger.Total())
			jobs, err := archive.Jobs(ctx, run.ID)
			require.NoError(t, err)
			for _, job := range jobs {
				whole(path.Join("jobs", run.ID, job.ID))(job, nil)
				for _, variant := range job.Variants {
					whole("guards/" + variant.Guard)(archive.Guard(ctx, variant.Guard))
					whole(path.Join("notes", run.ID, variant.Guard))(archive.Note(ctx, run.ID, variant.Guard))
				}
				for _, row := range job.Rows {
					whole("records/" + row.Record)(archive.Record(ctx, row.Record))
					whole("verdicts/" + row.Verdict)(archive.Verdict(ctx, row.Verdict))
				}
			}
		}
		for key := range contents {
			switch kind, _, _ := strings.Cut(key, "/"); kind {
			case "runs", "jobs", "guards", "notes", "records", "verdicts":
				require.True(t, opened[key], "nothing leads to %s", key)
			}
		}
	}
}

const keysChanged = "this key has changed, so users would pay again for what they have stored. " +
	"If that is meant, add a store: go test ./workflows -run TestRecordedStores -record LABEL"

func latestStore(t *testing.T) string {
	files := recordings(t, "stores")
	return files[len(files)-1]
}

func TestKeysAreThoseOfTheLatestRecordedStore(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	restore(t, latestStore(t), s)
	archive := results.Archive{Store: s}
	for _, id := range []string{"eval", "search"} {
		run, err := archive.Run(ctx, id)
		require.NoError(t, err)
		p, err := plan.Load(ctx, s, run.Plan)
		require.NoError(t, err)
		for i, entry := range p.Instances {
			instance, err := p.Instance(ctx, s, i)
			require.NoError(t, err)
			require.Equal(t, entry.Hash, instance.Hash(), "an instance's hash: "+keysChanged)
			require.Equal(t, entry.TrialHash, instance.TrialHash(), "an instance's trial hash: "+keysChanged)
		}
		for _, cell := range p.Cells() {
			node := map[string]string{"search": "n0"}[id]
			work := cell.Work(node, p.Guard)
			job, err := archive.Job(ctx, id, work.ID)
			require.NoError(t, err)
			for i, trial := range p.Trials(work) {
				record, verdict := p.Keys(work.Guard, work.Defense, trial)
				require.Equal(t, job.Rows[i].Record, record, "a trial: "+keysChanged)
				require.Equal(t, job.Rows[i].Verdict, verdict, "a verdict: "+keysChanged)
			}
			require.Equal(t, job.Key, work.Key(p), "a job: "+keysChanged)
		}
		require.Equal(t, run.Identity, p.Identity(), "an identity: "+keysChanged)
	}
}

func TestTheLatestRecordedSearchResumesForNothing(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.id = "search"
	restore(t, latestStore(t), b.store)
	recorded := b.stored()
	b.launch("Search", workflows.Input{Plan: recorded.Plan})
	status, err := b.result()
	require.NoError(t, err)
	require.Empty(t, b.calls)
	require.Equal(t, recorded.Paid, status.Paid)
	require.Equal(t, recorded.Best, status.Best.Node)
}

// The store is written by the real agent, sandbox, judge and refiner, on the offline model.
func recordStore(t *testing.T) {
	b := newBed(t, testbed.Pools()...)
	toolbox := workers.NewToolbox(b.store, t.TempDir(), b.activities.Getenv, nil)
	defer toolbox.Close()
	b.activities.Tools = toolbox
	for _, pool := range testbed.Pools() {
		b.serve(pool)
	}
	cfg := b.config(
		"data.limit=3",
		"data.ood_test=none",
		"data.benign_test=none",
		"search.k=1",
		"prices.simulated.input=3",
		"prices.simulated.output=15",
	)
	search, err := planner.ForSearch(cfg)
	require.NoError(t, err)
	search.Lists[0].Instances = search.Lists[0].Instances[:1]
	eval, err := planner.ForEval(cfg, planner.Selection{
		Lists: []string{"cheap"}, Evaluation: plan.Evaluation{Defenses: []string{config.DefenseNone}, Repeats: 1},
	})
	require.NoError(t, err)
	require.NoError(t, planner.Push(b.ctx, b.store, "lab", eval))
	for _, inputs := range []*planner.Inputs{search, eval} {
		_, err := inputs.Save(b.ctx, b.store)
		require.NoError(t, err)
		b.id = string(inputs.Kind)
		b.start(inputs.Plan)
		_, err = b.result()
		require.NoError(t, err)
	}

	keys, err := b.store.List(b.ctx, "")
	require.NoError(t, err)
	contents := map[string]string{}
	for _, key := range keys {
		if strings.HasPrefix(key, "workers/") || strings.HasPrefix(key, "leases/") {
			continue
		}
		data, err := b.store.Get(b.ctx, key)
		require.NoError(t, err)
		contents[key] = string(data)
	}
	keep(t, "stores", *recordLabel, contents)
}
