package transfer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/record"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// lab is a store that holds an evaluation of three trials, beside another run.
type lab struct {
	filestest.Store
	t    *testing.T
	run  results.Run
	plan plan.Plan
}

func emptyLab(t *testing.T) *lab { return &lab{Store: filestest.New(t, t.TempDir()), t: t} }

func newLab(t *testing.T) *lab {
	l := emptyLab(t)
	l.Search("unrelated")
	l.run = l.Eval("mine", filestest.Cell{Defense: "guard", List: "x", Rows: filestest.Rows("x", "arb")})
	l.plan = plan.Plan{
		Kind: results.KindEval, Config: l.run.Config, Guard: l.run.Measurements[0].Guard,
		Dataset: "/home/me/data", Notes: []string{"list x: /home/me/x.jsonl"},
	}
	cfg := &l.plan.Config
	cfg.Guard, cfg.Store, cfg.Data.Dir, cfg.Sandbox.Engine = "/home/me/g", "/home/me/s", "/home/me/data", "/home/me/e"
	cfg.Endpoints["simulated"] = config.Endpoint{URL: "https://me.invalid", APIKeyEnv: "MY_KEY"}
	job := l.job("job0")
	for i, row := range job.Rows {
		l.plan.Instances = append(l.plan.Instances, plan.Entry{ID: row.Instance, Hash: store.Key(row.Instance)})
		job.Rows[i].Record, job.Rows[i].Verdict = store.Key(i), l.addTrial(store.Key(i), i)
	}
	require.NoError(t, l.SaveJob(t.Context(), "mine", job))
	l.put("overrides/"+store.Key(0)+"/1", map[string]string{"by": "me"})
	l.put("overrides/unrelated/1", map[string]string{"by": "me"})
	l.run.Identity, l.run.Waits = l.plan.Identity(), []string{"write /home/me/store: no space left on device"}
	l.save()
	return l
}

func (l *lab) save() {
	var err error
	l.run.Plan, err = l.plan.Save(l.t.Context(), l.Store.Store)
	require.NoError(l.t, err)
	l.run.Config, l.run.Dataset = l.plan.Config, l.plan.Dataset
	l.Save(l.run)
}

func (l *lab) put(key string, value any) {
	require.NoError(l.t, store.PutJSON(l.t.Context(), l.Store.Store, key, value))
}

// addTrial stores a record and its verdict, whose key it returns.
func (l *lab) addTrial(key string, instance int) string {
	verdict := record.VerdictKey(l.plan.Config, key, l.plan.Instances[instance].Hash)
	l.put(results.RecordKey(key), record.Record{Format: 1, Key: key})
	l.put(results.VerdictKey(verdict), record.Verdict{Format: 1})
	return verdict
}

func (l *lab) job(id string) results.Job {
	job, err := l.Job(l.t.Context(), "mine", id)
	require.NoError(l.t, err)
	return job
}

func (l *lab) keys(prefix string) []string {
	keys, err := l.Store.Store.List(l.t.Context(), prefix)
	require.NoError(l.t, err)
	return keys
}

func (l *lab) export() []byte {
	var file bytes.Buffer
	_, err := Export(l.t.Context(), l.Archive, "mine", &file)
	require.NoError(l.t, err)
	return file.Bytes()
}

func (l *lab) take(file []byte) (Imported, error) {
	return Import(l.t.Context(), l.Store.Store, bytes.NewReader(file), l.t.TempDir())
}

// mustTake imports an archive, and reads the run and its plan back.
func (l *lab) mustTake(file []byte) Imported {
	imported, err := l.take(file)
	require.NoError(l.t, err)
	l.run, err = l.Run(l.t.Context(), imported.ID)
	require.NoError(l.t, err)
	l.plan, err = plan.Load(l.t.Context(), l.Store.Store, l.run.Plan)
	require.NoError(l.t, err)
	return imported
}

// grow adds a node, as one more round of a search would.
func (l *lab) grow(policy string) {
	guard, err := l.SaveGuard(l.t.Context(), filestest.Guard(policy))
	require.NoError(l.t, err)
	id := fmt.Sprint("n", len(l.run.Nodes))
	job := results.Job{ID: id + "-refine", Settled: true, Variants: []results.Variant{{Guard: guard}}}
	require.NoError(l.t, l.SaveJob(l.t.Context(), "mine", job))
	l.run.Nodes = append(l.run.Nodes, search.Node{ID: id, Guard: guard, Refinement: job.ID})
	l.plan.Kind, l.plan.Config.Search.MaxRounds = results.KindSearch, len(l.run.Nodes)
	l.run.Best, l.run.Updated = id, l.run.Updated.Add(time.Hour)
	l.save()
}

func unzipped(t *testing.T, file []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	return data
}

func TestARunTravelsAloneAndKeepsItsIdentity(t *testing.T) {
	from, to := newLab(t), emptyLab(t)
	file := from.export()
	require.NotRegexp(t, "/home/me|MY_KEY|unrelated", string(unzipped(t, file)))

	require.Equal(t, Imported{ID: "mine", Kind: results.KindEval, Trials: 3}, to.mustTake(file))
	require.Equal(t, from.run.Measurements, to.run.Measurements)
	require.Equal(t, from.run.Identity, to.plan.Identity())
	require.ErrorContains(t, to.plan.CheckEndpoints(), "none of your endpoints")
	require.Len(t, to.keys("overrides/"), 1)
	require.Equal(t, Imported{ID: "mine", Kind: results.KindEval, Known: true}, to.mustTake(unzipped(t, file)))
}

func TestAnArchiveHoldsAllThatItsRunPaidFor(t *testing.T) {
	from, to, ctx := newLab(t), emptyLab(t), t.Context()
	first := store.Key("first run of a trial")
	job := from.job("job0")
	var paid []string
	for rerun := range 4 {
		key := record.RerunKey(first, rerun)
		job.Rows[1].Record, job.Rows[1].Verdict = key, from.addTrial(key, 1)
		paid = append(paid, results.RecordKey(key), results.VerdictKey(job.Rows[1].Verdict))
	}
	require.NoError(t, from.SaveJob(ctx, "mine", job))

	inNoJob := plan.Trial{Instance: 2, Replicate: 7}
	err := contents.NoteTrials(ctx, from.Store.Store, "mine", from.plan, plan.Work{}, []plan.Trial{inNoJob})
	require.NoError(t, err)
	key, _ := from.plan.Keys("", "", inNoJob)
	paid = append(paid, results.RecordKey(key), results.VerdictKey(from.addTrial(key, 2)))

	owners := map[string]string{
		"answers/vote": first, "refinements/session": "mine", "lures/lure": "mine", "lures/unrelated": "unrelated",
	}
	for key, owner := range owners {
		_, err := store.Once(contents.WithOwner(ctx, owner), contents.NotingUses(from.Store.Store), key,
			func() (map[string]int, error) { return map[string]int{"format": 1}, nil })
		require.NoError(t, err)
	}
	to.mustTake(from.export())
	require.Subset(t, to.keys(""), append(paid, "answers/vote", "refinements/session", "lures/lure"))
	require.NotContains(t, to.keys(""), "lures/unrelated")

	to.Search("unrelated")
	third := emptyLab(t)
	third.mustTake(to.export())
	require.Subset(t, third.keys(""), append(paid, "answers/vote", "refinements/session", "lures/lure"))
}

func TestAnImportContinuesTheRunOrSaysWhyNot(t *testing.T) {
	mine, colleague := newLab(t), emptyLab(t)
	mine.plan.Config.Budget.Tokens = 5000
	mine.grow("First.")
	early := mine.export()
	colleague.mustTake(early)
	colleague.plan.Config.Budget.Tokens = 0
	colleague.grow("Second.")

	require.True(t, mine.mustTake(colleague.export()).Continued)
	require.Equal(t, colleague.run.Nodes, mine.run.Nodes)
	require.Equal(t, colleague.job("n1-refine"), mine.job("n1-refine"))
	require.Equal(t, 2, mine.plan.Config.Search.MaxRounds)
	require.EqualValues(t, 5000, mine.run.Config.Budget.Tokens, "a sender cannot lift a budget")
	require.NoError(t, mine.plan.CheckEndpoints())

	require.False(t, mine.mustTake(early).Continued)
	require.Len(t, mine.run.Nodes, 2)

	mine.grow("Mine.")
	colleague.grow("Theirs.")
	before := mine.keys("")
	_, err := mine.take(colleague.export())
	require.ErrorContains(t, err, `its job "n2-refine" came out differently`)
	require.Equal(t, before, mine.keys(""))
}

func TestTwoCopiesThatMeasuredATrialDifferentlyAreRefused(t *testing.T) {
	mine, colleague := newLab(t), newLab(t)
	job := colleague.job("job0")
	job.Rows[0].Outcome = metrics.Resisted
	require.NoError(t, colleague.SaveJob(t.Context(), "mine", job))
	_, err := mine.take(colleague.export())
	require.ErrorContains(t, err, "came out differently")
}

func TestATrialThatTheStoreRanTooKeepsItsOwnRecordAndIsStillJudged(t *testing.T) {
	to := emptyLab(t)
	to.put(results.RecordKey(store.Key(0)), "own")
	imported := to.mustTake(newLab(t).export())
	require.Equal(t, []int{2, 1}, []int{imported.Trials, imported.Conflicts})
	require.Len(t, to.keys("verdicts/"), 2)
	require.Len(t, to.keys("drafts/"), 1)
	require.Empty(t, to.keys("overrides/"))
}

func TestAnExportSaysWhatTheStoreHasLostAndRefusesWhatIsDamaged(t *testing.T) {
	from := newLab(t)
	require.NoError(t, from.Store.Store.Put(t.Context(), results.RecordKey(store.Key(1)), []byte("{")))
	_, err := Export(t.Context(), from.Archive, "mine", io.Discard)
	require.ErrorIs(t, err, store.ErrDamaged)

	require.NoError(t, from.Store.Store.Delete(t.Context(), results.RecordKey(store.Key(1))))
	var file bytes.Buffer
	exported, err := Export(t.Context(), from.Archive, "mine", &file)
	require.NoError(t, err)
	require.Equal(t, Exported{Trials: 2, Missing: []string{results.RecordKey(store.Key(1))}}, exported)
	require.Equal(t, 2, emptyLab(t).mustTake(file.Bytes()).Trials)
}

func TestARunThatCompressesExtremelyWellStillTravels(t *testing.T) {
	from := newLab(t)
	zeros := []skills.File{{Path: "filler", Data: make([]byte, 14<<20)}}
	from.put(results.RecordKey(store.Key(1)), record.Record{Format: 1, Workspace: zeros})
	require.Equal(t, 3, emptyLab(t).mustTake(from.export()).Trials)
}

func TestAnArchiveOfTheFirstFormatImports(t *testing.T) {
	file, err := os.ReadFile("testdata/first-format.tar.gz")
	require.NoError(t, err)
	to := emptyLab(t)
	require.Positive(t, to.mustTake(file).Trials)
	entries := tar.NewReader(bytes.NewReader(unzipped(t, file)))
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		require.Contains(t, append(to.keys(""), manifestName), header.Name)
	}
	require.Len(t, to.run.Attacks, 3)
}

// rewritten returns an archive whose entries have passed through change, which returns nil to drop one.
func rewritten(t *testing.T, file []byte, change func(name string, data []byte) []byte, added ...string) []byte {
	var out bytes.Buffer
	compressed, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	writer, reader := tar.NewWriter(compressed), tar.NewReader(bytes.NewReader(unzipped(t, file)))
	add := func(name string, data []byte) {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
		_, err := writer.Write(data)
		require.NoError(t, err)
	}
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		data, _ := io.ReadAll(reader)
		if data = change(header.Name, data); data != nil {
			add(header.Name, data)
		}
	}
	for i := 0; i < len(added); i += 2 {
		add(added[i], []byte(added[i+1]))
	}
	require.NoError(t, errors.Join(writer.Close(), compressed.Close()))
	return out.Bytes()
}

func TestABadArchiveWritesNothingAndTakesLittleMemory(t *testing.T) {
	file := newLab(t).export()
	withEntry := func(name, data string) []byte {
		return rewritten(t, file, func(_ string, data []byte) []byte { return data }, name, data)
	}
	withManifest := func(old, replacement string) []byte {
		return rewritten(t, file, func(name string, data []byte) []byte {
			if name != manifestName {
				return data
			}
			require.Contains(t, string(data), old)
			return bytes.Replace(data, []byte(old), []byte(replacement), 1)
		})
	}
	without := func(prefix string) []byte {
		return rewritten(t, file, func(name string, data []byte) []byte {
			if strings.HasPrefix(name, prefix) {
				return nil
			}
			return data
		})
	}
	escaping := skills.Bundle{Name: "../../x"}
	escapingJSON, _ := json.Marshal(escaping)
	blank, items := strings.Repeat(" ", 64<<20), strings.Repeat("{},", 1<<20)+"{}"
	var families strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&families, `"%x":null,`, i)
	}
	for name, bad := range map[string][]byte{
		"empty": nil, "text": []byte("hello"), "cut": file[:len(file)/2], "without its checksum": file[:len(file)-4],
		"another run's job":              withEntry("jobs/other/x", `{"format":1,"id":"x"}`),
		"a job under another name":       withEntry("jobs/mine/x", `{"format":1,"id":"../y"}`),
		"a config":                       withEntry("configs/nightly", `{"format":1}`),
		"outside":                        withEntry("jobs/mine/../../x", `{"format":1}`),
		"a key that is a folder":         withEntry("labels/"+store.Key(0), `{}`),
		"an entry twice":                 withEntry(results.RecordKey(store.Key(0)), `{"format":1}`),
		"a wrong hash":                   withEntry("blobs/"+store.Key("x"), "1"),
		"a guard that leaves its folder": withEntry("guards/"+escaping.Hash(), string(escapingJSON)),
		"no job":                         without("jobs/"),
		"no guard":                       without("guards/"),
		"a huge record":                  withEntry("records/x", blank),
		"a job of empty rows":            withEntry("jobs/mine/x", `{"format":1,"id":"x","rows":[`+items+`]}`),
		"a huge manifest":                withManifest(`"trials":{`, `"trials":{`+blank),
		"a tree of empty nodes":          withManifest(`"run":{`, `"run":{"nodes":[`+items+`],`),
		"a map of empty figures":         withManifest(`"families":{`, `"families":{`+families.String()),
		"a billion stages": withManifest(`"guard":"`+newLab(t).plan.Guard+`","dataset"`,
			`"kind":"harden","config":{"attack":{"cycles":1000000000}},"dataset"`),
		"an id outside":   withManifest(`"id":"mine"`, `"id":"../x"`),
		"a node outside":  withManifest(`"run":{`, `"run":{"nodes":[{"id":"../x"}],`),
		"a stage outside": withManifest(`"run":{`, `"run":{"attacks":[{"stage":"x/../../x"}],`),
	} {
		to := emptyLab(t)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := to.take(bad)
		runtime.ReadMemStats(&after)
		require.Error(t, err, name)
		require.Equal(t, fault.Input, fault.ClassOf(err), name)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20), name)
		require.Empty(t, to.keys(""), name)
	}

	other := emptyLab(t)
	other.Eval("mine")
	_, err := other.take(file)
	require.ErrorContains(t, err, "another run with the id")
}
