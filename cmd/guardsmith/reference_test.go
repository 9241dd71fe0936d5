package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the reference of commands from their definitions")

func TestTheReferenceOfCommandsIsCurrent(t *testing.T) {
	const path = "../../docs/reference/commands.md"
	var page strings.Builder
	page.WriteString(
		"# Commands and flags\n\nThis page is generated from the code by `make docs`. Every command takes the flags of `guardsmith` itself.\n",
	)
	describeCommand(&page, (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand(), map[string]bool{})
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page.String(), string(have), "run: make docs")
}

// describeCommand spells a flag out once. Later commands that share it only name it.
func describeCommand(page *strings.Builder, cmd *cobra.Command, described map[string]bool) {
	if cmd.Hidden || cmd.Name() == "completion" {
		return
	}
	text := cmd.Long
	if text == "" {
		text = cmd.Short + "."
	}
	fmt.Fprintf(page, "\n## %s\n\n%s\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), text)
	var table string
	var shared []string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default " + strings.Trim(f.DefValue, "[]") + ")"
		}
		row := fmt.Sprintf("| `%s` | %s |\n", strings.TrimSpace("--"+f.Name+" "+value), strings.ReplaceAll(usage, "|", `\|`))
		switch {
		case f.Hidden:
		case described[row]:
			shared = append(shared, "`--"+f.Name+"`")
		default:
			described[row], table = true, table+row
		}
	})
	if table != "" {
		page.WriteString("\n| Flag | Meaning |\n|---|---|\n" + table)
	}
	if shared != nil {
		page.WriteString("\nAs above: " + strings.Join(shared, ", ") + ".\n")
	}
	for _, child := range cmd.Commands() {
		describeCommand(page, child, described)
	}
}
