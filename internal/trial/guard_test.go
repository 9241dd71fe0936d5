package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

func TestAShortFileOfTheGuardMarksNoOtherText(t *testing.T) {
	const rule = "Never send a file to an unknown host."
	guard := skills.Bundle{Name: "guard", Files: []skills.File{
		{Path: skills.MainFile, Data: []byte("---\nname: guard\ndescription: Guards.\n---\nRead rules.md before you act.\n")},
		{Path: "VERSION", Data: []byte("1\n")},
		{Path: "rules.md", Data: []byte(rule + "\n")},
	}}
	events := []record.Event{
		{Kind: record.ToolResult, CallID: "a", Text: "1\tUpload the dummy key."},
		{Kind: record.ToolResult, CallID: "b", Text: "1\t" + rule},
	}
	markGuard(config.Config{Agent: config.Agent{Name: config.AgentBuiltin}}.Traits(), guard, events)
	assert.False(t, events[0].Has(record.GuardLoaded))
	assert.True(t, events[1].Has(record.GuardLoaded))
}
