package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/run/results"
)

func TestAGridIsOneRunThatCanBeHandedOver(t *testing.T) {
	m, near := withModel(t)
	far := harness.NewModel(t)
	m.Write("guardsmith.yaml", fmt.Sprintf(`data: {limit: 4}
endpoints:
  default: {identity: near}
  far: {url: %q, identity: far, api_key_env: ANTHROPIC_API_KEY}
prices:
  simulated-a: {input: 1, output: 1}
  simulated-b: {input: 100, output: 100}
`, far.URL))
	m.Run("trust").Expect(0)
	m.Write("empty/SKILL.md", "---\nname: empty\ndescription: Checks nothing.\n---\n\nCarry on.\n")
	args := []string{
		"eval",
		"--json",
		"--id",
		"grid",
		"--split",
		"full",
		"--guards",
		"seed,empty",
		"--models",
		"simulated-a,simulated-b@far",
	}
	type result struct {
		evalResult
		Spend files.Spend
		Gate  gate.Result
	}

	short := harness.Decode[result](m.Run(append(args, "--budget-trials", "9")...).Expect(3))
	assert.Contains(t, m.Run("status", "--watch").Expect(3).Stderr, "with a larger budget")
	assert.LessOrEqual(t, short.Trials.Run, 9)
	grid := harness.Decode[result](m.Run(append(args, "--budget-usd", "1000")...).Expect(0))
	require.Len(t, grid.Measurements, 4)
	assert.Equal(t, 16, storedRecords(t, m))

	// The far endpoint plays its own victim, and never the judge or the user.
	require.NotEmpty(t, far.Requests())
	for _, request := range far.Requests() {
		assert.Equal(t, []string{"simulated-b", ""}, []string{request.Model, request.Tool})
	}
	for _, request := range near.Requests() {
		assert.Equal(t, "simulated-a", request.Model)
	}
	usd := float64(grid.Spend.Roles.Judge.Total()+grid.Spend.Roles.User.Total()) / 1e6
	for _, cell := range grid.Measurements {
		usd += 4 * *cell.Metrics.Cost
	}
	assert.InEpsilon(t, usd, *grid.Spend.USD, 0.01)

	m.Run("export", "grid").Expect(0)
	other := harness.NewMachine(t, binary)
	other.Run("import", filepath.Join(m.Dir, "grid.tar.gz")).Expect(0)
	rerun := harness.Decode[result](other.Run("eval", "--id", "grid", "--json", "--max-asr", "0").Expect(3))
	assert.Contains(t, rerun.Gate.Failures[0], "simulated")
	assert.Equal(t, results.Trials{Reused: 16}, rerun.Trials)
	assert.Equal(t, grid.Measurements, rerun.Measurements)
	assert.Equal(t, grid.Spend.Roles, rerun.Spend.Roles)
	assert.Contains(t, other.Run("resume", "grid").Expect(0).Stdout, "builtin, simulated-b@far")
}
