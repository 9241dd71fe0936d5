package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

func TestTheTutorialEndsWithAHeldOutTable(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorial.md")
	require.NoError(t, err)
	m := harness.NewMachine(t, binary)
	var last harness.Result
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		for line := range strings.Lines(block[1]) {
			words := strings.Fields(line)
			require.Equal(t, "guardsmith", words[0])
			last = m.Run(words[1:]...).Expect(0)
		}
	}
	for _, want := range []string{"id_test", "ood_test", "| Attack success", "simulated"} {
		assert.Contains(t, last.Stdout, want)
	}
	assert.NotContains(t, last.Stdout, "training")
	assert.Regexp(t, `(?s)## Pooled.*\| Attack success \|[^\n]*\\\* -`, last.Stdout, "the gain is more than noise")
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, err := fs.Glob(os.DirFS(".."), "docs/*.md")
	require.NoError(t, err)
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(pages, "README.md", "bench/README.md", "deploy/README.md", "docs/reference/settings.md") {
		text, err := os.ReadFile(filepath.Join("..", page))
		require.NoError(t, err)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := text
			if match[1] != "" {
				target, err = os.ReadFile(filepath.Join("..", filepath.Dir(page), match[1]))
				assert.NoError(t, err, page)
			}
			anchors := []string{""}
			for line := range strings.Lines(string(target)) {
				if strings.HasPrefix(line, "#") {
					anchors = append(
						anchors,
						strings.ReplaceAll(strings.TrimSpace(notInAnchor.ReplaceAllString(strings.ToLower(line), "")), " ", "-"),
					)
				}
			}
			assert.Contains(t, anchors, match[2], "%s links to %s", page, match[0])
		}
	}
}
