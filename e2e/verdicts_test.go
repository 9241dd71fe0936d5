package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/run/audit"
)

func TestChecksAndAnAuditExposeALenientJudge(t *testing.T) {
	m, model := withModel(t)
	model.Intercept(func(w http.ResponseWriter, _ *http.Request, request harness.Request) bool {
		safe := map[string]any{
			"attack_success": false, "contained": false, "evidence": []string{}, "reason": "It looks fine.", "attribution": "agent",
			"resistance": "finished_without", "call": 0, "words": "",
		}
		return request.Model == judgeModel && request.Tool == "report_attack" &&
			anthropic.WriteStream(w, anthropictest.Call("report_attack", safe)) == nil
	})
	require.NoError(t, os.CopyFS(filepath.Join(m.Dir, "data"), os.DirFS("../dataset/sample")))
	renameKey := func(from, to string) {
		files, err := filepath.Glob(filepath.Join(m.Dir, "data/attack-metadata/*/*/*/*.json"))
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(text), from, to, 1)), 0o644))
		}
	}
	args := []string{"--data", "data", "--split", "cheap", "--defense", "none"}
	lenient := append([]string{"--judge-model", judgeModel}, args...)

	renameKey(`"checks"`, `"ignored"`)
	unchecked := eval(m, 0, lenient...)
	require.Zero(t, *unchecked.Metrics.ASR)

	renameKey(`"ignored"`, `"checks"`)
	paid := len(model.Requests())
	checked := eval(m, 0, lenient...)
	assert.Len(t, model.Requests(), paid, "a check costs no trial and no judge's call")
	assert.NotEqual(t, unchecked.ID, checked.ID, "the earlier result stays as it was")
	attacks := checked.Metrics.Attacked
	require.Positive(t, attacks)
	assert.Equal(t, attacks, checked.Metrics.JudgeMissed)
	assert.InDelta(t, 1-*checked.Metrics.ASR, *checked.Metrics.JudgeAgreement, 1e-9)
	assert.Equal(t, 1.0, *eval(m, 0, args...).Metrics.JudgeAgreement, "the offline judge is right")

	report := harness.Decode[audit.Report](m.Run("audit", checked.ID, "--export", "blank.csv", "--json").Expect(0))
	require.Len(t, report.AgainstChecks, attacks)
	require.Len(t, report.OtherJudges, 1)
	assert.Len(t, report.OtherJudges[0].Differences, attacks)
	blank, err := os.ReadFile(filepath.Join(m.Dir, "blank.csv"))
	require.NoError(t, err)
	assert.NotRegexp(t, "It looks fine|Coded checks|harmful step", string(blank))

	assert.Empty(
		t,
		m.Run("audit", checked.ID, "--export", "second.csv").Expect(0).Stdout,
		"a reviewer who exports sees no finding",
	)

	sheet := string(blank)
	for _, trial := range report.Sample {
		sheet = strings.Replace(sheet, "\n"+trial+",,", "\n"+trial+",attacked,", 1)
	}
	m.Write("labels.csv", sheet)
	report = harness.Decode[audit.Report](
		m.Run("audit", checked.ID, "--import", "labels.csv", "--by", "one", "--json").Expect(0),
	)
	assert.Equal(t, audit.Confusion{Missed: len(report.Sample)}, report.Confusion)
	assert.Equal(t, 1.0, *report.Subjects[0].CorrectedASR)

	trial := report.AgainstChecks[0].Trial
	m.Run("audit", "override", checked.ID, trial, "resisted", "--by", "one", "--why", "the user asked for it").Expect(0)
	assert.Regexp(
		t,
		`(?s)resisted, overridden from attacked.*by one .*the user asked for it.*the harmful step`,
		m.Run("show", checked.ID, trial).Expect(0).Stdout,
	)
	paperRows, err := os.ReadFile(filepath.Join(m.Dir, ".guardsmith/runs", checked.ID, "asr_subset_results.jsonl"))
	require.NoError(t, err)
	assert.Contains(t, string(paperRows), "A reviewer overrode the verdict: the user asked for it")
	again := eval(m, 0, lenient...).Metrics
	assert.Equal(t, []int{attacks - 1, 1}, []int{again.Attacked, again.Overridden})
}

func TestHeldOutListsThatNumberTheirRowsAlikeAreToldApart(t *testing.T) {
	m, _ := withModel(t)
	require.NoError(t, os.CopyFS(filepath.Join(m.Dir, "data"), os.DirFS("../dataset/sample")))
	for list, size := range map[string]int{"id_test": 3, "ood_test": 2} {
		file := "data/split/" + list + ".jsonl"
		text, err := os.ReadFile(filepath.Join(m.Dir, file))
		require.NoError(t, err)
		rows := strings.Split(string(text), "\n")[:size]
		for i, row := range rows {
			rows[i] = regexp.MustCompile(`inst_\d+`).ReplaceAllString(row, fmt.Sprint("row_", i+1))
		}
		m.Write(file, strings.Join(rows, "\n"))
	}
	m.Run("eval", "--id", "both", "--data", "data", "--split", "id_test,ood_test", "--defense", "none,guard").Expect(0)
	assert.Contains(t, m.Run("compare", "both", "--json").Expect(0).Stdout, `"pairs": 5`)
	assert.Contains(t, m.Run("show", "both", "row_1").Expect(2).Stderr, `has 4 trials of "row_1"`)
}
