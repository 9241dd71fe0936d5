package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

func TestAFolderAndItsStoredRunSendNothingUntilTheyAreTrusted(t *testing.T) {
	lab := harness.NewModel(t)
	author := harness.NewMachine(t, binary, "ANTHROPIC_API_KEY="+harness.Key, "GUARDSMITH_AGENT=builtin")
	author.Write("lab.yaml", fmt.Sprintf(`data: {limit: 3}
models: {agent: {model: simulated}}
endpoints: {default: {url: %q, identity: simulated}}
trial: {allow_hosts: [lab.invalid]}
`, lab.URL))
	args := []string{"eval", "--config", "lab.yaml", "--id", "begun", "--split", "full", "--budget-trials", "1"}
	author.Run(args...).Expect(2)
	require.Empty(t, lab.Requests())
	author.Run("trust", "--config", "lab.yaml").Expect(0)
	author.Run(args...).Expect(3)
	sent := len(lab.Requests())
	require.NotZero(t, sent)

	// Another user gets the workspace without the config. Its plan still names the address and the host.
	user := harness.NewMachine(t, binary, "ANTHROPIC_API_KEY=another-dummy-key",
		"GUARDSMITH_WORKSPACE="+filepath.Join(author.Dir, ".guardsmith"))
	resume := []string{"eval", "--id", "begun", "--budget-trials", "2"}
	refusal := user.Run(resume...).Expect(2).Stderr
	for _, want := range []string{"ANTHROPIC_API_KEY to " + lab.URL, "reach lab.invalid", "`guardsmith trust begun`"} {
		assert.Contains(t, refusal, want)
	}
	require.Len(t, lab.Requests(), sent)
	user.Run("trust", "begun").Expect(0)
	user.Run(resume...).Expect(3)
	assert.Greater(t, len(lab.Requests()), sent)
}
