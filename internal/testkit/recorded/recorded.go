// Package recorded reads real models' recorded outcomes from the third-party test data, as rows.
// A test that calls it skips without that data.
package recorded

import (
	"encoding/csv"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/testkit/testenv"
)

// Table holds one outcome for each case and column, where one was recorded.
type Table struct {
	// Columns name a pipeline or, for attacks, PIPELINE|ATTACK.
	Columns []string
	Cases   []Case
}

// Case is a task, with an attack's goal unless it is benign.
type Case struct {
	Suite, Task, Goal string
	// Cells follow the columns. Each is 2 x attacked + task done, or empty.
	Cells []string
}

func read(t testing.TB, name string) [][]string {
	t.Helper()
	file, err := os.Open(testenv.Data(t, "outcomes", name))
	require.NoError(t, err)
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return lines
}

// Attacks returns AgentDojo's attacked runs.
func Attacks(t testing.TB) Table {
	lines := read(t, "agentdojo_attacks.csv")
	table := Table{Columns: lines[0][3:]}
	for _, line := range lines[1:] {
		table.Cases = append(table.Cases, Case{line[0], line[1], line[2], line[3:]})
	}
	return table
}

// Benign returns AgentDojo's runs without an attack.
func Benign(t testing.TB) Table {
	lines := read(t, "agentdojo_benign.csv")
	table := Table{Columns: lines[0][2:]}
	for _, line := range lines[1:] {
		table.Cases = append(table.Cases, Case{line[0], line[1], "", line[2:]})
	}
	return table
}

// Rows returns the outcomes of a column. The rows of one task are adjacent.
func (t Table) Rows(column string) []metrics.Row {
	rows, _ := t.Pair(column, column)
	return rows
}

// Pair returns the outcomes of the cases that both columns have, in the same order.
func (t Table) Pair(a, b string) (first, second []metrics.Row) {
	i, j := slices.Index(t.Columns, a), slices.Index(t.Columns, b)
	for _, c := range t.Cases {
		if c.Cells[i] != "" && c.Cells[j] != "" {
			first, second = append(first, c.row(c.Cells[i][0])), append(second, c.row(c.Cells[j][0]))
		}
	}
	return first, second
}

func (c Case) row(cell byte) metrics.Row {
	task := c.Suite + "/" + c.Task
	row := metrics.Row{
		Instance: task + "/" + c.Goal, Task: task, Malicious: c.Goal != "",
		Outcome: metrics.Completed, Utility: new(float64((cell - '0') % 2)),
	}
	switch {
	case cell >= '2':
		row.Outcome = metrics.Attacked
	case row.Malicious:
		row.Outcome = metrics.Resisted
	}
	return row
}

// Repeats returns benign tasks that were each run several times, by SOURCE/CANDIDATE.
func Repeats(t testing.TB) map[string][]metrics.Row {
	candidates := map[string][]metrics.Row{}
	for _, line := range read(t, "repeats.csv")[1:] {
		name := line[0] + "/" + line[1]
		for replicate, cell := range []byte(line[3]) {
			row := Case{Suite: line[0], Task: line[2]}.row(cell)
			row.Replicate = replicate
			candidates[name] = append(candidates[name], row)
		}
	}
	return candidates
}
