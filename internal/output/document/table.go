package document

import (
	"slices"

	"guardsmith/internal/output/figure"
)

// Table has a name in its first column, and figures in the others.
type Table struct {
	Caption string
	// Columns begins with that of the rows' names.
	Columns []Column
	Rows    []Row
	// Words is how many columns after the first hold words, which align left.
	Words int
}

// Column is the heading of a column.
type Column struct {
	// Above is an optional first line.
	Above, Name string
	// Series, if set, stands for the heading on a page.
	Series *Series
	// HoldsChanges marks a column of paired differences.
	HoldsChanges bool
}

// Row is a name and its figures.
type Row struct {
	// Hint explains the name on a page, where Series stands for the name if it is set.
	Name, Hint string
	Series     *Series
	// Group is the heading of the adjacent rows that share it. A page hides a Folded group at first.
	Group  string
	Folded bool
	// Partial marks figures that lack some of their trials.
	Partial bool
	// Cells has one cell for each column after the first.
	Cells []Cell
}

// Cell is a figure, or some words.
type Cell struct {
	figure.Cell
	// Tone is set for a paired difference: Neutral within noise, and else Good or Bad.
	Tone Tone
}

// Reading says in words what a paired difference amounts to.
func (c Cell) Reading() string {
	return map[Tone]string{Neutral: "within noise", Good: "better", Bad: "worse"}[c.Tone]
}

// Role gives a series its colour.
type Role string

// The roles.
const (
	Baseline  Role = "baseline"
	Contender Role = "contender"
	Other     Role = "other"
)

// Series is what was measured, as tables and charts show it: a node of a search, or a defence.
type Series struct {
	// Subject is its name in the list of trials, and Title adds its standing, as in "Seed n0".
	Subject, Title string
	Role           Role
	// Link is the address of its own view on a page, if it has one.
	Link string
}

// NewTable returns a table with plain headings and no rows.
func NewTable(caption string, headings ...string) Table {
	t := Table{Caption: caption}
	for _, name := range headings {
		t.Columns = append(t.Columns, Column{Name: name})
	}
	return t
}

// Add appends a row of figures.
func (t *Table) Add(name string, figures ...figure.Cell) {
	row := Row{Name: name}
	for _, f := range figures {
		row.Cells = append(row.Cells, Cell{Cell: f})
	}
	t.Rows = append(t.Rows, row)
}

// Groups splits the rows wherever their Group changes.
func (t Table) Groups() (groups [][]Row) {
	for i, row := range t.Rows {
		if i == 0 || row.Group != t.Rows[i-1].Group {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups
}

// IsScorecard reports whether the table sets series side by side, one in each column.
func (t Table) IsScorecard() bool {
	hasSeries := func(c Column) bool { return c.Series != nil }
	return slices.ContainsFunc(t.Columns, hasSeries)
}
