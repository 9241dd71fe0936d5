package text

import (
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

func requireFits(t *testing.T, text string) {
	for line := range strings.Lines(text) {
		require.LessOrEqual(t, lipgloss.Width(line), pageWidth, line)
	}
}

func TestAWideTableContinuesBelowAndLosesNothing(t *testing.T) {
	wide := table{header: []string{"Name"}, rows: [][]string{{"row"}}}
	for _, letter := range "ABCDEFG" {
		wide.header, wide.rows[0] = append(wide.header, "column"),
			append(wide.rows[0], strings.Repeat(string(letter), 30))
	}
	text := wide.terminal(false)
	requireFits(t, text)
	assert.Equal(t, 3, strings.Count(text, "\nrow "))
	for _, cell := range wide.rows[0] {
		assert.Contains(t, text, cell)
	}
}

func TestParseFormat(t *testing.T) {
	format, err := ParseFormat("CSV")
	require.NoError(t, err)
	assert.Equal(t, CSV, format)
	_, err = ParseFormat("xml")
	assert.Equal(t, fault.Input, fault.ClassOf(err))
}

func TestALongRemarkDoesNotPushTheDifferenceBelow(t *testing.T) {
	remark := "100.0% (134 of 134 checked)"
	text := table{
		header: []string{"", "Seed", "Best", "Paired difference"},
		rows: [][]string{
			{"Attack success", "37.3%", "22.4%", "* -14.9 pp (-27.8 to -3.3)"}, {"Judge agrees with checks",
				remark, remark},
		},
	}.terminal(false)
	requireFits(t, text)
	assert.Regexp(t, `22\.4% +\* -14\.9 pp \(-27\.8 to -3\.3\)`, text)
}
