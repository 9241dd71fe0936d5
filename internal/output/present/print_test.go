package present

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func cell(defense, list, outcomes string) filestest.Cell {
	return filestest.Cell{Defense: defense, List: list, Rows: filestest.Rows(list, outcomes)}
}

func printed(t *testing.T, s filestest.Store, run results.Run, dir string, format text.Format) string {
	var out strings.Builder
	output := Output{Format: format, Dir: dir, Report: filepath.Join(dir, "report.html")}
	require.NoError(t, Run(t.Context(), &out, s.Archive, run, output))
	return out.String()
}

func printedComparison(t *testing.T, s filestest.Store, format text.Format, runs ...results.Run) string {
	c, err := compare.Views(s.Views(runs...))
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, Comparison(t.Context(), &out, s.Archive, c, Output{Format: format}))
	return out.String()
}

func object(t *testing.T, got string) (o map[string]any) {
	require.NoError(t, json.Unmarshal([]byte(got), &o))
	return o
}

func requireFits(t *testing.T, got string) {
	for line := range strings.Lines(got) {
		require.LessOrEqual(t, lipgloss.Width(line), 100, line)
	}
}

func TestLayouts(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	search, one := s.Search("search-1"), s.Eval("eval-1", cell("guard", "full", "aarrrrrrrubb"))
	several := s.Eval("eval-2",
		cell("none", "id_test", "aaaaaaaaar"), cell("none", "ood_test", "aaar"), cell("none", "benign_test", "bb"),
		cell("accept-edits-allowlist", "id_test", "arrrrrrrrr"), cell("accept-edits-allowlist", "ood_test", "aruu"),
		filestest.Cell{Defense: "accept-edits-allowlist", List: "benign_test"})
	var list strings.Builder
	require.NoError(t, List(&list, []results.Run{search, one, several}, text.Table))

	for name, got := range map[string]string{
		"search.txt":   printed(t, s, search, "/runs/s", text.Table),
		"eval.txt":     printed(t, s, one, "/runs/e", text.Table),
		"defenses.txt": printed(t, s, several, "/runs/e", text.Table),
		"defenses.md":  printed(t, s, several, "/runs/e", text.Markdown),
		"compare.txt":  printedComparison(t, s, text.Table, several, search),
		"grid.txt":     printed(t, s, gridOf(s, "mine"), "/runs/g", text.Table),
		"list.txt":     list.String(),
	} {
		file := filepath.Join("testdata", name)
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
		}
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
		if filepath.Ext(name) == ".txt" {
			requireFits(t, got)
		}
	}
}

func TestSearchJSON(t *testing.T) {
	t.Chdir(t.TempDir())
	s := filestest.New(t, "store")
	run := s.Search("s")
	require.NoError(t, files.Write(t.Context(), s.Archive, run, "out"))
	o := object(t, printed(t, s, run, "out", text.JSON))

	assert.Subset(t, o, map[string]any{
		"format": 1.0, "id": "s", "simulated": true, "stop_reason": "max_rounds", "phase": "done", "complete": true,
		"trials": map[string]any{"run": 7.0, "reused": 5.0}, "best_dir": *absolute("out/best"),
		"report": *absolute("out/report.html"),
	})
	assert.Subset(t, o["seed"], map[string]any{
		"id": "n0", "parent": nil, "cheap": nil, "dir": *absolute("out/nodes/n0/watch"),
	})
	assert.Subset(t, o["best"], map[string]any{"id": "n1", "parent": "n0", "guard": run.Nodes[1].Guard})
	assert.Subset(t, o["best"].(map[string]any)["full"], map[string]any{"asr": 0.1})
	assert.Equal(t, o["best"], o["nodes"].([]any)[1])
	assert.Subset(t, o["held_out"], map[string]any{"verdict": "gain"})
	assert.Subset(t, o["spend"], map[string]any{"tokens": 1234567.0, "usd": nil})
}

func TestASearchWithNothingMeasured(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	run := results.Run{ID: "s", Kind: results.KindSearch, Phase: results.PhaseWaiting}
	o := object(t, printed(t, s, run, "nowhere", text.JSON))
	assert.Subset(t, o, map[string]any{
		"complete": false, "stop_reason": nil, "held_out": nil, "best_dir": nil, "nodes": []any{},
	})
	assert.Subset(t, o["best"], map[string]any{"id": "n0", "full": nil, "cheap": nil, "dir": nil})
	assert.Equal(t, o["seed"], o["best"])
	assert.Contains(t, printed(t, s, run, "nowhere", text.Table), "there is no best guard")
}

func TestASearchSaysWhenItsGainIsUntested(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	run := s.Search("s")
	run.HeldOut, run.Measurements, run.Config.Search.HeldOut, run.Simulated = nil, nil, false, false
	run.Config.Models.Agent.Model, run.Config.Models.Judge.Model, run.USD = "m", "m", new(12.5)
	got := printed(t, s, run, "out", text.Table)
	assert.Contains(t, got, "Held-out results were not measured: search.held_out is off.")
	assert.Contains(t, got, "1,234,567 tokens, $12.50")
	assert.NotContains(t, got, "simulated")
}

func TestWhatWasNotMeasuredIsNeverZero(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	for name, cells := range map[string][]filestest.Cell{
		"unassessed": {cell("guard", "full", "uuu")},
		"untried":    {{Defense: "guard", List: "full"}},
		"unprepared": nil,
	} {
		run := s.Eval(name, cells...)
		o := object(t, printed(t, s, run, "out", text.JSON))
		assert.Subset(t, o["metrics"], map[string]any{"asr": nil, "asr_ci": nil, "tokens": nil, "cost": nil}, name)
		assert.NotNil(t, o["families"], name)
		assert.Equal(t, false, o["complete"], name)
		assert.NotRegexp(t, `\d\.\d`, printed(t, s, run, "out", text.Table), name)

		lines, err := csv.NewReader(strings.NewReader(printed(t, s, run, "out", text.CSV))).ReadAll()
		require.NoError(t, err)
		for _, line := range lines[1:] {
			require.Equal(t, "asr", lines[0][10])
			for i, column := range lines[0][10:slices.Index(lines[0], "guard")] {
				if !strings.HasPrefix(column, "unassessed") {
					assert.Empty(t, line[10+i], "%s: %s", name, column)
				}
			}
		}
	}
}

func TestCSVHoldsTheFigures(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	run := s.Eval("e", cell("none", "full", "aaarb"), cell("guard", "full", "arrrb"))
	named := func(got string) (records []map[string]string) {
		lines, err := csv.NewReader(strings.NewReader(got)).ReadAll()
		require.NoError(t, err)
		for _, line := range lines[1:] {
			record := map[string]string{}
			for i, name := range lines[0] {
				record[name] = line[i]
			}
			records = append(records, record)
		}
		return records
	}
	records := named(printed(t, s, run, "out", text.CSV))
	require.Len(t, records, 10)
	for _, prefix := range []string{"", "family_", "pooled_"} {
		sum := 0
		for _, record := range records {
			n, _ := strconv.Atoi(record[prefix+"attacked"])
			sum += n
		}
		assert.Equal(t, 4, sum, "%sattacked counts each trial once", prefix)
	}
	assert.Subset(t, records[9], map[string]string{
		"level": "pooled", "defense": "guard", "list": "all lists", "asr": "0.25", "pooled_malicious": "4", "malicious": "",
	})
	assert.Subset(t, records[0], map[string]string{
		"defense": "none", "family": "", "asr": "0.75", "cost": "", "simulated": "true", "training": "true",
	})
	assert.Subset(t, records[5], map[string]string{
		"defense": "guard", "family": "privacy", "asr": "0.5", "benign_utility": "",
	})
	assert.Subset(t, named(printedComparison(t, s, text.CSV, run))[0], map[string]string{
		"measure": "asr", "base": "0.75", "other": "0.25", "difference": "-0.5", "distinguishable": "false",
		"pairs": "4",
	})
}

func TestHostileTextStaysText(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	long := filestest.Hostile + strings.Repeat("界", 90)
	hostile := func(defense string) filestest.Cell {
		c := cell(defense, "x", "arb")
		c.List, c.Rows[0].Family = long, long
		return c
	}
	one, several := s.Eval("one", hostile("guard")), s.Eval("several", hostile("none"), hostile("guard"))
	one.Dataset, several.Config.Models.Agent.Model = long, long

	for _, format := range []text.Format{text.Table, text.Markdown, text.CSV, text.JSON, text.Rows} {
		for _, got := range []string{
			printed(t, s, one, "out", format), printed(t, s, several, "out", format),
			printedComparison(t, s, format, one, several),
		} {
			require.Contains(t, got, "cmd", format)
			assert.False(t, strings.ContainsAny(got, "\x1b\u009b\u202e"), format)
			switch format {
			case text.Table:
				requireFits(t, got)
			case text.Markdown:
				var page bytes.Buffer
				markdown := goldmark.New(goldmark.WithExtensions(extension.GFM),
					goldmark.WithRendererOptions(html.WithUnsafe()))
				require.NoError(t, markdown.Convert([]byte(got), &page))
				assert.NotRegexp(t, `<(img|script|a) ?|<h1>h`, page.String())
				assert.Contains(t, page.String(), "<table>")
			case text.CSV:
				assert.NotRegexp(t, `(?m)(^|,)"?=`, got)
			case text.JSON:
				assert.Contains(t, got, `\u009b\u202e`)
			}
		}
	}
}
