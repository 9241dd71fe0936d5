package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

// The examples of docs/extending.md are run as they stand. Each "## " section gets an empty folder, and its
// blocks are taken in order:
//
//   - a block after a line that ends in "`PATH`:" is saved as that file;
//   - an sh block is run by bash, and must succeed;
//   - each line of a text block must be in what the last sh block printed, whatever the spacing. "..." matches any text.

// extension is what a section's test needs beyond the page. Both functions may be nil.
type extension struct {
	// before prepares the machine, or skips the test.
	before func(*testing.T, *harness.Machine)
	// after checks what the page claims, and its examples do not print.
	after func(*testing.T, *harness.Machine)
}

// extensions holds those by the section's heading.
var extensions = map[string]extension{
	"Own prompts":  {after: checkOwnPrompts},
	"Ship a guard": {before: putClaudeOnPath, after: checkShippedGuard},
	"Own monitor":  {after: checkOwnMonitor},
	"Own agent":    {after: checkOwnAgent},
}

var (
	exampleBlock = regexp.MustCompile("(?ms)^([^\n]*)\n\n```(\\w*)\n(.*?)^```$")
	exampleFile  = regexp.MustCompile("`([^` ]+)`:$")
)

func TestTheExamplesOfExtensionsWork(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/extending.md")
	require.NoError(t, err)
	for heading := range extensions {
		require.Contains(t, string(page), "\n## "+heading+"\n")
	}
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t, binary, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
			if extensions[heading].before != nil {
				extensions[heading].before(t, m)
			}
			runExamples(t, m, section)
			if extensions[heading].after != nil {
				extensions[heading].after(t, m)
			}
		})
	}
}

func runExamples(t *testing.T, m *harness.Machine, section string) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var printed string
	// A second line end gives a block that follows another a line of its own to come after.
	for _, block := range exampleBlock.FindAllStringSubmatch(strings.ReplaceAll(section, "```\n\n", "```\n\n\n"), -1) {
		file, language, text := exampleFile.FindStringSubmatch(block[1]), block[2], block[3]
		switch {
		case file != nil && language != "text":
			m.Write(file[1], text)
		case language == "sh":
			result := m.StartProgram("bash", "-e", "-c", text).Wait().Expect(0)
			printed = oneLine(result.Stdout + " " + result.Stderr)
		case language == "text":
			for line := range strings.Lines(text) {
				assert.Regexp(t, strings.ReplaceAll(regexp.QuoteMeta(oneLine(line)), `\.\.\.`, ".*"), printed)
			}
		default:
			t.Fatalf("nothing tests this block, as no file is named before it:\n%s", text)
		}
	}
	require.NotEmpty(t, printed, "the section runs no example")
}

func checkOwnPrompts(t *testing.T, m *harness.Machine) {
	stored := upgraded{m, t, archiveOf(t, m)}
	assert.Zero(t, stored.paid("strict").Trials)
	assert.Positive(t, stored.paid("strict").Tokens.Total(), "the judge is asked again")

	m.Write("guardsmith.yaml", "")
	assert.Equal(t, stored.stored("bundled").Identity[:12],
		strings.TrimPrefix(eval(m, 0, "--offline", "--preset", "smoke").ID, "eval-"), "the defaults written out are as none")

	m.Write("guardsmith.yaml", "prompts: {user: .env}\n")
	m.Write(".env", "TOKEN=dummy\n")
	assert.Contains(t, m.Run("eval", "--offline", "--preset", "smoke").Expect(2).Stderr, "as the user prompt")

	m.Run("export", "strict", "-o", "strict.tar.gz").Expect(0)
	other := harness.NewMachine(t, binary)
	other.Run("import", filepath.Join(m.Dir, "strict.tar.gz")).Expect(0)
	again := other.Run("eval", "--id", "strict", "--jobs", "2").Expect(0)
	assert.Contains(t, again.Stdout, "prompts.attack_judge")
	assert.Equal(t, stored.paid("strict"), upgraded{other, t, archiveOf(t, other)}.paid("strict"))
}
