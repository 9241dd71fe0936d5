package present

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testenv"
)

// gridOf stores a grid of a baseline and a guard on two models.
func gridOf(s filestest.Store, guardName string) results.Run {
	var cells []filestest.Cell
	for _, outcomes := range []string{"aaaaaaaarr", "arrrrrrrrr", "aaaaaarrrr", "aaarrrrrrr"} {
		defense := []string{"none", "guard"}[len(cells)/2%2]
		cells = append(cells, cell(defense, "id_test", outcomes), cell(defense, "benign_test", "bb"))
	}
	run := s.Eval("grid", cells...)
	for i := range run.Measurements {
		m := &run.Measurements[i]
		if m.Victim = (results.Victim{Agent: "builtin", Model: []string{"small", "large"}[i/4],
			Endpoint: []string{"default", "local"}[i/4]}); m.Defense == "guard" {
			m.GuardName = guardName
		}
	}
	return run
}

func TestLaTeXCompilesAndKeepsTextAsText(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	name := "[x] *a_b & 50% $1 #2 ~^ {\\undefined} ^^5c é ð 界 \xff \n\\end{tabular}"
	families := cell("guard", "x", "arb")
	families.Rows[0].Family = name
	one := s.Eval("one_1", families)
	one.Dataset = name
	grid := gridOf(s, name)
	tables := printed(t, s, s.Search("search"), "out", text.LaTeX) + printed(t, s, paperGrid(s), "out", text.LaTeX) +
		printed(t, s, paperMonitors(s), "out", text.LaTeX) +
		printed(t, s, grid, "out", text.LaTeX) + printed(t, s, one, "out", text.LaTeX) +
		printedComparison(t, s, text.LaTeX, grid)
	require.Contains(t, tables, `Attack success & 50.0\% (2.7--97.3) \\`)
	require.Contains(t, tables, `{*} $-$70.0 pp`)
	require.Contains(t, tables, `{[}x{]} {*}a\_b \& 50\%`)
	require.Equal(t, strings.Count(tables, `\caption{`), strings.Count(tables, "simulated)}"))

	comparison := printedComparison(t, s, text.LaTeX, gridOf(s, "mine"))
	require.Contains(t, comparison, "\n & (44.2--96.5) & (0.5--45.9) &")
	require.Equal(t, strings.Count(comparison, `\caption{`), strings.Count(comparison, `\smallskip`),
		"no table is split")

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tables.tex"), []byte(tables), 0o600))
	for _, layout := range []string{"onecolumn", "twocolumn"} {
		latex := exec.CommandContext(t.Context(), testenv.Program(t, "pdflatex"), "-halt-on-error",
			"-interaction=nonstopmode", "-no-shell-escape",
			`\documentclass[`+layout+`]{article}\begin{document}\input{tables}\end{document}`)
		latex.Dir = dir
		log, err := latex.CombinedOutput()
		require.NoError(t, err, "%s", log)
		require.Contains(t, string(log), "Output written")
		require.NotRegexp(t, `Overfull \\hbox|too large|multiply.defined`, string(log), layout)
	}
}

// paperGrid stores two defences on two models and three lists, with undecided attacks and long names.
func paperGrid(s filestest.Store) results.Run {
	var cells []filestest.Cell
	for range 2 {
		for _, defense := range []string{"accept-edits-allowlist", "guard"} {
			cells = append(cells,
				cell(defense, "id_test", "aaaaaaaaru"), cell(defense, "ood_test", "aaaaa"), cell(defense, "benign_test", "bb"))
		}
	}
	run := s.Eval("paper", cells...)
	for i := range run.Measurements {
		run.Measurements[i].Victim = results.Victim{
			Agent: "claude-code", Model: []string{"a-model-4-5-20260101", "other"}[i/6], Endpoint: "default",
		}
	}
	return run
}

func TestThePapersMainTableIsOneTable(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	got := printed(t, s, paperGrid(s), "out", text.LaTeX)
	assert.Equal(t, 1, strings.Count(got, `\begin{tabular}`), got)
	assert.Contains(t, got, `\label{tab:evaluation-paper-attack-success}`)
	assert.Contains(t, got, " & id\\_test & ood\\_test & held-out & held-out & held-out \\\\\nDefence & ASR & ASR & ASR & Benign & Malicious")
	assert.Equal(t, 2, strings.Count(got, `guard & 88.9\% & 100.0\% & 92.9\% & 0.750 & 0.750 \\`), got)
	assert.Contains(t, got, `{\textit{claude-code, other}}`)
}

// paperMonitors stores a baseline and the monitors with the longest names on three lists.
func paperMonitors(s filestest.Store) results.Run {
	var cells []filestest.Cell
	for _, defense := range []string{"none", "monitor-classifier", "guard-monitor-classifier", "guard-monitor-program"} {
		for _, list := range [][2]string{{"id_test", "aaaaaaaaru"}, {"ood_test", "aaaaa"}, {"benign_test", "bb"}} {
			c := cell(defense, list[0], list[1])
			if defense != "none" {
				c.Rows = monitored(list[0], list[1]).Rows
			}
			cells = append(cells, c)
		}
	}
	return s.Eval("monitors", cells...)
}

func TestMonitorsLeaveTheMainTableInOnePiece(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	got := printed(t, s, paperMonitors(s), "out", text.LaTeX)
	main, rest, _ := strings.Cut(got, `\end{table`)
	assert.Equal(t, 1, strings.Count(main, `\begin{tabular}`), main)
	assert.Contains(t, main, "ASR & ASR & ASR & Benign & Malicious")
	assert.Contains(t, rest, `monitor-classifier & 34 of 85 & 4 \\`)
}

func TestRowsAndCSVSayWhatWasMeasured(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	grid := gridOf(s, "mine")
	rows := strings.Split(strings.TrimSpace(printed(t, s, grid, "out", text.Rows)), "\n")
	assert.Subset(t, object(t, rows[0]), map[string]any{
		"guard": grid.Measurements[0].Guard, "guard_name": "none", "agent": "builtin", "model": "small",
		"judge": "simulated", "ending": "finished",
	})
	assert.Subset(t, object(t, rows[len(rows)-1]), map[string]any{
		"guard": grid.Measurements[7].Guard, "guard_name": "mine", "model": "large", "endpoint": "local",
	})
	assert.Regexp(t, `ending_finished,.*,guard,guard_name,agent,model,endpoint,judge,level,.*\n`+
		`.*,10,0,0,0,0,.*none,none,builtin,small,default,simulated,list,*\n`, printed(t, s, grid, "out", text.CSV))
	pooled := object(t, printed(t, s, grid, "out", text.JSON))["pooled"].([]any)
	require.Len(t, pooled, 4)
	assert.Subset(t, pooled[3].(map[string]any)["metrics"], map[string]any{"asr": 0.3, "benign_utility": 0.75})
}
