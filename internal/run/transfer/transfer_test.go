package transfer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// exported stores an evaluation with a record for each row, beside another run, and exports it.
func exported(t *testing.T) (results.Run, []byte) {
	s := filestest.New(t, t.TempDir())
	s.Search("unrelated")
	rows := filestest.Rows("x", "arb")
	for i := range rows {
		rows[i].Record = store.Key(i)
		require.NoError(t, store.PutJSON(t.Context(), s.Store, results.RecordKey(rows[i].Record), i))
	}
	require.NoError(t, store.PutJSON(t.Context(), s.Store, "overrides/"+rows[0].Record+"/1", "label"))
	require.NoError(t, store.PutJSON(t.Context(), s.Store, "overrides/unrelated/1", "label"))
	run := s.Eval("mine", filestest.Cell{Defense: "guard", List: "x", Rows: rows})
	p := plan.Plan{Kind: results.KindEval, Config: run.Config, Guard: run.Measurements[0].Guard, Dataset: "/home/me/data", Notes: []string{"list x: /home/me/x.jsonl"}}
	p.Config.Guard, p.Config.Store, p.Config.Data.Dir, p.Config.Sandbox.Engine = "/home/me/guard", "/home/me/store", "/home/me/data", "/home/me/engine"
	p.Config.Endpoints["simulated"] = config.Endpoint{URL: "https://me.invalid", APIKeyEnv: "MY_KEY"}
	var err error
	run.Plan, err = p.Save(t.Context(), s.Store)
	require.NoError(t, err)
	run.Config, run.Dataset, run.Identity = p.Config, p.Dataset, p.Identity()
	run.Waits = []string{"write /home/me/store: no space left on device"}
	var file bytes.Buffer
	trials, err := Export(t.Context(), s.Archive, run, &file)
	require.NoError(t, err)
	require.Equal(t, 3, trials)
	return run, file.Bytes()
}

func unzipped(t *testing.T, file []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	return data
}

func TestARunTravelsAloneAndKeepsItsIdentity(t *testing.T) {
	run, file := exported(t)
	require.NotRegexp(t, "/home/me|MY_KEY|unrelated", string(unzipped(t, file)))

	ctx, s := t.Context(), filestest.New(t, t.TempDir())
	imported, err := Import(ctx, s.Archive, bytes.NewReader(file))
	require.NoError(t, err)
	require.Equal(t, Imported{ID: "mine", Kind: results.KindEval, Trials: 3}, imported)
	copied, err := s.Run(ctx, "mine")
	require.NoError(t, err)
	require.Equal(t, run.Measurements, copied.Measurements)
	p, err := plan.Load(ctx, s.Store, copied.Plan)
	require.NoError(t, err)
	require.Equal(t, run.Identity, p.Identity())
	require.ErrorContains(t, p.CheckEndpoints(), "none of your endpoints")
	overrides, err := s.Store.List(ctx, "overrides/")
	require.NoError(t, err)
	require.Len(t, overrides, 1)

	imported, err = Import(ctx, s.Archive, bytes.NewReader(file))
	require.NoError(t, err)
	require.Equal(t, Imported{ID: "mine", Kind: results.KindEval, Known: true}, imported)
}

func TestATrialThatTheStoreRanTooKeepsItsOwnRecordAndGetsNoVerdict(t *testing.T) {
	_, file := exported(t)
	s := filestest.New(t, t.TempDir())
	require.NoError(t, store.PutJSON(t.Context(), s.Store, results.RecordKey(store.Key(0)), "own"))
	imported, err := Import(t.Context(), s.Archive, bytes.NewReader(file))
	require.NoError(t, err)
	require.Equal(t, []int{2, 1}, []int{imported.Trials, imported.Conflicts})
	verdicts, err := s.Store.List(t.Context(), results.VerdictKey(""))
	require.NoError(t, err)
	require.Len(t, verdicts, 2)
}

func TestABadArchiveWritesNothing(t *testing.T) {
	_, file := exported(t)
	withEntry := func(name string, value any) []byte {
		data, err := json.Marshal(value)
		require.NoError(t, err)
		var out bytes.Buffer
		compressed, entries := gzip.NewWriter(&out), unzipped(t, file)
		const endOfTar = 1024
		_, err = compressed.Write(entries[:len(entries)-endOfTar])
		added := tar.NewWriter(compressed)
		err = errors.Join(err, added.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
		_, writeErr := added.Write(data)
		require.NoError(t, errors.Join(err, writeErr, added.Close(), compressed.Close()))
		return out.Bytes()
	}
	escaping := skills.Bundle{Name: "../../x"}
	for name, bad := range map[string][]byte{
		"empty": nil, "text": []byte("hello"), "cut": file[:len(file)/2], "without its checksum": file[:len(file)-4],
		"another run's job": withEntry("jobs/other/x", 1), "a config": withEntry("configs/nightly", 1),
		"outside": withEntry("jobs/mine/../../x", 1), "a wrong hash": withEntry("blobs/"+store.Key("x"), 1),
		"a guard that leaves its folder": withEntry("guards/"+escaping.Hash(), escaping),
	} {
		s := filestest.New(t, t.TempDir())
		_, err := Import(t.Context(), s.Archive, bytes.NewReader(bad))
		require.Equal(t, fault.Input, fault.ClassOf(err), name)
		keys, err := s.Store.List(t.Context(), "")
		require.NoError(t, err)
		require.Empty(t, keys, name)
	}

	s := filestest.New(t, t.TempDir())
	s.Eval("mine")
	_, err := Import(t.Context(), s.Archive, bytes.NewReader(file))
	require.ErrorContains(t, err, "another run with the id")
}

func TestANameThatWouldLeaveTheRunsFolderIsRefused(t *testing.T) {
	for _, run := range []results.Run{
		{ID: "../x"},
		{ID: "mine", Nodes: []search.Node{{ID: "../x"}}},
		{ID: "mine", Attacks: []results.Attack{{Stage: "x/../../../x"}}},
	} {
		data, err := json.Marshal(manifest{Format: format, Run: run})
		require.NoError(t, err)
		_, err = parseManifest(data)
		require.ErrorContains(t, err, "cannot be the")
	}
}
