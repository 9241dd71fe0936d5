package plan

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

// firstReleaseRuns returns the runs, plans and guard that the first release stored
// for five commands, each with --offline --preset smoke.
func firstReleaseRuns(t *testing.T) results.Archive {
	return storedBy(t, "testdata/first-release-runs.json.gz")
}

// storedBy returns a store with the keys that a file holds.
func storedBy(t *testing.T, name string) results.Archive {
	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	var contents map[string]string
	require.NoError(t, json.NewDecoder(unzipped).Decode(&contents))
	s := folder(t)
	for key, data := range contents {
		require.NoError(t, s.Put(t.Context(), key, []byte(data)))
	}
	return results.Archive{Store: s}
}

// smokeInputs is a search, or with a list an evaluation, as a later release would
// read it: the bundled guard and an instance have changed.
func smokeInputs(t *testing.T, filter Filter, overrides ...config.Override) *Inputs {
	cfg, err := config.Load(config.Sources{Preset: "smoke", Overrides: append(overrides, config.Override{Key: "offline", Value: "true"})})
	require.NoError(t, err)
	var inputs *Inputs
	if len(filter.Lists) == 0 {
		inputs, err = ForSearch(cfg)
	} else {
		inputs, err = ForEval(cfg, Selection{
			Lists: filter.Lists, Families: filter.Families, Instances: filter.Instances,
			Evaluation: Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1},
		})
	}
	require.NoError(t, err)
	inputs.guard.Files = append(slices.Clone(inputs.guard.Files), skills.File{Path: "policy/zz.md", Data: []byte("A new rule.\n")})
	inputs.Guard, inputs.Instances[0].Hash = inputs.guard.Hash(), "changed"
	return inputs
}

func TestTheSameCommandResumesARunOfTheFirstRelease(t *testing.T) {
	for id, filter := range map[string]Filter{
		"search-9dfa1f5c2a6c": {},
		"eval-304179b45922":   {Lists: []string{"id_test"}, Families: []string{"execution_safety"}},
		"eval-34640138f206":   {Lists: []string{"ood_test"}, Instances: []string{"inst_00001"}},
		"eval-e1ba4b1306e2":   {Lists: []string{"full"}},
	} {
		ctx, archive := t.Context(), firstReleaseRuns(t)
		run, err := archive.Run(ctx, id)
		require.NoError(t, err)
		begun, err := Load(ctx, archive.Store, run.Plan)
		require.NoError(t, err)
		// The second start finds the plan that the first one stored.
		for _, given := range []string{"", id, ""} {
			inputs := smokeInputs(t, filter, config.Override{Key: "budget.trials", Value: "500"})
			resumed, err := inputs.Resume(ctx, archive, given)
			require.NoError(t, err)
			require.Equal(t, id, resumed)
			require.Equal(t, begun.Guard, inputs.guard.Hash())

			run.Plan, err = inputs.Save(ctx, archive.Store)
			require.NoError(t, err)
			require.NoError(t, archive.SaveRun(ctx, run))
			require.Equal(t, run.Identity, inputs.Identity())
			require.Equal(t, begun.Instances, inputs.Instances)
			require.Equal(t, begun.Lists, inputs.Lists)
			require.Equal(t, 1, inputs.Config.Search.HeldOutRepeats)
			require.Equal(t, 500, inputs.Config.Budget.Trials)
			require.Equal(t, slices.Concat(begun.Notes, []string{olderSampleNote, olderSeedNote}), inputs.Notes)
		}
	}
}

func TestAnotherCommandDoesNotTakeOverARunOfTheFirstRelease(t *testing.T) {
	ownGuard := filepath.Join(t.TempDir(), "guard")
	require.NoError(t, skills.Seed().WriteTo(ownGuard))
	archive := firstReleaseRuns(t)
	for _, c := range []struct {
		what, id string
		inputs   *Inputs
	}{
		{"another k", "search-9dfa1f5c2a6c", smokeInputs(t, Filter{}, config.Override{Key: "search.k", Value: "3"})},
		{"another limit", "search-9dfa1f5c2a6c", smokeInputs(t, Filter{}, config.Override{Key: "data.limit", Value: "5"})},
		{"the user's guard", "search-9dfa1f5c2a6c", smokeInputs(t, Filter{}, config.Override{Key: "guard", Value: ownGuard})},
		{"no family", "eval-304179b45922", smokeInputs(t, Filter{Lists: []string{"id_test"}})},
		{"no instance", "eval-34640138f206", smokeInputs(t, Filter{Lists: []string{"ood_test"}})},
		{"a family", "eval-e1ba4b1306e2", smokeInputs(t, Filter{Lists: []string{"full"}, Families: []string{"benign"}})},
	} {
		today := c.inputs.DefaultID()
		_, err := c.inputs.Resume(t.Context(), archive, c.id)
		require.ErrorContains(t, err, "belongs to a run with another", c.what)
		id, err := c.inputs.Resume(t.Context(), archive, "")
		require.NoError(t, err)
		require.Equal(t, today, id, c.what)
	}
}

func TestAResumedSearchTakesTheHeldOutRepeatsThatAreGiven(t *testing.T) {
	inputs := smokeInputs(t, Filter{}, config.Override{Key: "search.held_out_repeats", Value: "2"})
	_, err := inputs.Resume(t.Context(), firstReleaseRuns(t), "search-9dfa1f5c2a6c")
	require.NoError(t, err)
	require.Equal(t, 2, inputs.Config.Search.HeldOutRepeats)
}

func TestANewIDTakesTodaysGuardAndSample(t *testing.T) {
	inputs := smokeInputs(t, Filter{})
	today := inputs.Identity()
	id, err := inputs.Resume(t.Context(), firstReleaseRuns(t), "again")
	require.NoError(t, err)
	require.Equal(t, []string{"again", today}, []string{id, inputs.Identity()})
}
