package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/testkit/testenv"
)

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", file))
	require.NoError(t, err)
	return string(text)
}

// pin returns the version that follows prefix in a file.
func pin(t *testing.T, file, prefix string) string {
	t.Helper()
	found := regexp.MustCompile(regexp.QuoteMeta(prefix) + `(\d+(?:\.\d+)+)`).FindStringSubmatch(read(t, file))
	require.NotNil(t, found, "%s has no version after %q", file, prefix)
	return found[1]
}

func TestAgentsAreInstalledAtTheTestedVersions(t *testing.T) {
	for _, file := range []string{"Dockerfile", ".ci/install"} {
		assert.Equal(t, config.PinnedVersion(config.AgentClaudeCode), pin(t, file, "@anthropic-ai/claude-code@"), file)
		assert.Equal(t, config.PinnedVersion(config.AgentOpenClaw), pin(t, file, "openclaw@"), file)
		assert.Equal(t, config.PinnedVersion("codex"), pin(t, file, "@openai/codex@"), file)
	}
	assert.Equal(t, config.PinnedVersion("opencode"), pin(t, ".ci/install", "opencode-ai@"))
}

func TestImagesHaveTheVersionsThatTheTestsRun(t *testing.T) {
	assert.Equal(t, pin(t, "go.mod", "\ngo "), pin(t, "Dockerfile", "FROM golang:"))
	assert.Equal(t, pin(t, ".ci/install", "nodejs="), pin(t, "Dockerfile", "FROM node:"))

	server, seaweedfs := pin(t, "go.mod", "go.temporal.io/server v"), pin(t, ".ci/install", "seaweedfs=")
	want := map[string]string{
		"temporalio/server":      server,
		"temporalio/admin-tools": server,
		"temporalio/ui":          pin(t, "go.mod", "temporalio/ui-server/v2 v"),
		"chrislusf/seaweedfs":    seaweedfs,
	}
	for name, s := range compose(t).Services {
		switch image, tag, _ := strings.Cut(s.Image, ":"); {
		case image == "postgres":
			assert.Regexp(t, `^\d+\.\d+$`, tag)
		case s.Build == nil:
			require.Contains(t, want, image, name)
			assert.Equal(t, want[image], tag, name)
		}
	}
}

func TestTheBuildContextHoldsEveryPackageOfTheWorker(t *testing.T) {
	output, err := exec.Command(testenv.Program(t, "go"), "list", "-deps", "-tags", "noembed", "../cmd/guardsmith").
		CombinedOutput()
	require.NoError(t, err, string(output))
	admitted := strings.Fields(read(t, ".dockerignore"))
	ours := regexp.MustCompile(`(?m)^guardsmith/([^/\n]+)`).FindAllStringSubmatch(string(output), -1)
	require.NotEmpty(t, ours)
	for _, folder := range ours {
		require.Contains(t, admitted, "!"+folder[1])
	}
	assert.NotContains(t, string(output), "go.temporal.io/server", "the small build links the server")
}
