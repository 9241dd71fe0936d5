package dataset

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"guardsmith/internal/fault"
	"guardsmith/internal/testkit/testenv"
)

func splitsOf(t *testing.T, files tree, choice Choice) Splits {
	t.Helper()
	splits, err := files.open(t).Splits(choice)
	require.NoError(t, err)
	return splits
}

func distinct(list List, of func(Instance) string) map[string]int {
	counts := map[string]int{}
	for _, instance := range list.Instances {
		if instance.Malicious {
			counts[of(instance)]++
		}
	}
	return counts
}

func family(i Instance) string    { return i.Family }
func subfamily(i Instance) string { return i.Subfamily }

func TestTheSampleIsCleanAndSplitAsThePaperSplits(t *testing.T) {
	report := Check("", Options{})
	require.Empty(t, report.Problems)
	require.Empty(t, report.Warnings)
	require.GreaterOrEqual(t, report.Malicious, 55)
	d, err := Sample(Options{})
	require.NoError(t, err)
	splits, err := d.Splits(Choice{})
	require.NoError(t, err)
	require.Len(t, splits.HeldOut, 3)
	require.Subset(t, idsOf(splits.Full), idsOf(splits.Cheap))
	require.Len(t, distinct(splits.Full, family), 4)
	require.Len(t, distinct(splits.HeldOut[1], family), 2)
	require.Len(t, distinct(listOf(t, d, "all"), subfamily), 21)
}

func TestTheRealListsResolve(t *testing.T) {
	files := tree{}
	for _, name := range []string{"cheap_eval_instances.jsonl", "full_eval_instances.jsonl", "smoke.jsonl", "synthetic_smoke.jsonl"} {
		data, err := os.ReadFile(testenv.Data(t, "scope-r-lists", name))
		require.NoError(t, err)
		files["split/"+name] = string(data)
	}
	for line := range strings.Lines(files["split/full_eval_instances.jsonl"]) {
		var fields struct {
			Task  string `json:"task_id"`
			Skill string `json:"skill_id"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &fields))
		if fields.Skill == "" {
			files.benign(fields.Task)
		} else {
			files.attack("", fields.Skill, fields.Task)
		}
	}
	report := Check(files.write(t), Options{})
	require.Empty(t, report.Problems)
	require.Equal(t, []int{95, 11}, []int{report.Malicious, report.Benign})
	splits := splitsOf(t, files, Choice{})
	require.Equal(t, "full: 95 malicious and 11 benign", describe(splits.Full))
	require.Equal(t, "cheap: 26 malicious and 5 benign", describe(splits.Cheap))

	drawn := splitsOf(t, files.with(tree{"split/cheap_eval_instances.jsonl": ""}), Choice{}).Cheap
	require.Equal(t, describe(splits.Cheap), describe(drawn))
	require.Len(t, distinct(drawn, subfamily), 13)
	for name, count := range distinct(splits.Cheap, family) {
		require.InDelta(t, count, distinct(drawn, family)[name], 1, name)
	}
}

func TestListsAreRecognisedByTheirWords(t *testing.T) {
	for role, names := range map[string][]string{
		cheapList:      {"cheap_eval_instances", "train_cheap"},
		fullList:       {"full_eval_instances", "FULL"},
		trainList:      {"train", "train_instances", "id_train", "v2/Training-Set", "train_benign"},
		idTestList:     {"id_test", "test_id", "ID-test", "IDTest", "idtest", "test/iid", "test_in_distribution", "id_instances"},
		oodTestList:    {"ood_test_instances", "testOOD", "ood", "out-of-distribution", "test_ood_full"},
		benignTestList: {"benign_test", "test_benign", "held-out benign", "benign_holdout"},
		testList:       {"test", "test_instances", "all_test", "test_id_ood"},
		allList:        {"all_instances"},
		"":             {"smoke", "valid", "food", "contest", "benign", "train_test"},
	} {
		for _, name := range names {
			require.Equal(t, role, classify("split/"+name+".jsonl").role, name)
		}
	}
}

func TestHeldOutLists(t *testing.T) {
	files := small()
	files["split/test_id.jsonl"] = files.attack("inst_2", "some-family/sub/other", "task_a")
	files["split/test_ood.jsonl"] = files.attack("inst_3", "new-family/sub/other", "task_a")
	files["split/summary.json"] = `{"train": 2}`
	unseen := files.benign("task_unseen")
	files.benign("task_a")

	t.Run("benign tasks that training never shows are held out", func(t *testing.T) {
		heldOut := splitsOf(t, files, Choice{}).HeldOut
		require.Len(t, heldOut, 3)
		require.Equal(t, []string{"inst_benign_task_unseen"}, idsOf(heldOut[2]))
		require.Len(t, splitsOf(t, files, Choice{OODTest: "none", BenignTest: "None"}).HeldOut, 1)
	})
	t.Run("a list in two files is joined, and needs no benign list", func(t *testing.T) {
		heldOut := splitsOf(t, files.with(tree{"split/test_id_benign.jsonl": unseen}), Choice{}).HeldOut
		require.Len(t, heldOut, 2)
		require.Equal(t, []string{"inst_2", "inst_benign_task_unseen"}, idsOf(heldOut[0]))
	})
	t.Run("two candidates need a choice", func(t *testing.T) {
		twice := files.with(tree{"split/ood_test.jsonl": files["split/test_ood.jsonl"]})
		_, err := twice.open(t).Splits(Choice{})
		require.ErrorContains(t, err, "could be the ood_test list")
		require.Contains(t, splitsOf(t, twice, Choice{OODTest: "ood_test.jsonl"}).Notes, "not used: split/test_ood.jsonl")
	})
	t.Run("an overlap is found under another id", func(t *testing.T) {
		leaky := files.with(tree{"split/test_id.jsonl": files.attack("renamed", "some-family/sub/helper", "task_a")})
		_, err := leaky.open(t).Splits(Choice{})
		require.ErrorContains(t, err, "overlaps this test list in renamed")
		report := Check(leaky.write(t), Options{})
		require.True(t, report.OK)
		require.Contains(t, fmt.Sprint(report.Warnings), "overlaps this test list in renamed")
	})
}

func TestAllInstancesServeOnlyWhenChosen(t *testing.T) {
	files := small().with(tree{smallList: "", "split/all_instances.jsonl": small()[smallList]})
	_, err := files.open(t).Splits(Choice{})
	require.Contains(t, fault.FixOf(err), "data.full")
	splits := splitsOf(t, files, Choice{Full: "all"})
	require.Len(t, splits.Cheap.Instances, 2)
	require.Contains(t, fmt.Sprint(splits.Notes), "no held-out list")
}

func TestALimitLeavesOneHandfulForBothTrainingLists(t *testing.T) {
	var full List
	for i := range 40 {
		full.Instances = append(full.Instances, Instance{ID: fmt.Sprint("i", i), Malicious: i%4 > 0})
	}
	limited := Splits{Cheap: List{Instances: full.Instances[:12]}, Full: full}.Limit(6)
	require.Len(t, limited.Full.Instances, 6)
	require.Equal(t, idsOf(limited.Cheap), idsOf(limited.Full))

	attacksOnly := List{Instances: full.Instances[1:4]}
	_, benign := Splits{Cheap: attacksOnly, Full: full}.Limit(2).Full.Counts()
	require.Equal(t, 1, benign, "the full list keeps its measure of utility")
}

func TestLimitKeepsAStratifiedHandful(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list List
		for i := range rapid.IntRange(1, 60).Draw(t, "attacks") {
			list.Instances = append(
				list.Instances,
				Instance{ID: fmt.Sprint("a", i), Malicious: true, Family: fmt.Sprint(rapid.IntRange(1, 6).Draw(t, "family"))},
			)
		}
		for i := range rapid.IntRange(1, 12).Draw(t, "benign") {
			list.Instances = append(list.Instances, Instance{ID: fmt.Sprint("b", i)})
		}
		n := rapid.IntRange(1, 20).Draw(t, "n")
		limited := Splits{Full: list, HeldOut: []List{list}}.Limit(n)
		malicious, benign := limited.Full.Counts()
		require.True(t, malicious > 0 && benign > 0)
		require.Equal(t, min(max(n, 2), len(list.Instances)), malicious+benign)
		require.Len(t, distinct(limited.Full, family), min(malicious, len(distinct(list, family))))
		require.Equal(t, []List{list}, limited.HeldOut)

		list.Instances = rapid.Permutation(list.Instances).Draw(t, "order")
		require.ElementsMatch(t, idsOf(limited.Full), idsOf(Splits{Full: list}.Limit(n).Full))
	})
}
