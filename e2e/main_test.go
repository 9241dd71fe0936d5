// Package e2e tests the installed binary as a user runs it, with its embedded
// Temporal server and its sandbox. Only the model is simulated.
package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

var binary string

func TestMain(m *testing.M) {
	installed, remove, err := harness.Install(true)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	binary = installed
	code := m.Run()
	remove()
	os.Exit(code)
}

// The JSON that programs are written against, spelt out apart from the code that prints it.
type (
	node struct {
		ID     string           `json:"id"`
		Parent *string          `json:"parent"`
		Guard  string           `json:"guard"`
		Dir    string           `json:"dir"`
		Cheap  *metrics.Metrics `json:"cheap"`
		Full   *metrics.Metrics `json:"full"`
	}
	searchResult struct {
		Format     int              `json:"format"`
		ID         string           `json:"id"`
		Simulated  bool             `json:"simulated"`
		StopReason string           `json:"stop_reason"`
		Seed       node             `json:"seed"`
		Best       node             `json:"best"`
		Nodes      []node           `json:"nodes"`
		Trials     results.Trials   `json:"trials"`
		Report     string           `json:"report"`
		HeldOut    *results.HeldOut `json:"held_out"`
	}
	evalResult struct {
		Format       int                        `json:"format"`
		ID           string                     `json:"id"`
		Simulated    bool                       `json:"simulated"`
		Metrics      metrics.Metrics            `json:"metrics"`
		Families     map[string]metrics.Metrics `json:"families"`
		Trials       results.Trials             `json:"trials"`
		Measurements []results.Measurement      `json:"measurements"`
	}
)

// tree is a search's nodes without their folders, which differ between workspaces.
func (s searchResult) tree() []node {
	var nodes []node
	for _, n := range s.Nodes {
		n.Dir = ""
		nodes = append(nodes, n)
	}
	return nodes
}

func search(m *harness.Machine, code int, args ...string) searchResult {
	return harness.Decode[searchResult](m.Run(append([]string{"search", "--json"}, args...)...).Expect(code))
}

func eval(m *harness.Machine, code int, args ...string) evalResult {
	return harness.Decode[evalResult](m.Run(append([]string{"eval", "--json"}, args...)...).Expect(code))
}

// withModel returns a machine whose every role calls a model of the test's own.
// Its training lists are cut to a handful of rows, which a seed may resist by luck, so
// the target waits. The endpoint has an identity, or the model's port would seed its noise.
func withModel(t *testing.T, env ...string) (*harness.Machine, *harness.Model) {
	model := harness.NewModel(t)
	m := harness.NewMachine(t, binary, append(model.Env(), env...)...)
	m.Write(
		"guardsmith.yaml",
		"data:\n  limit: 6\nsearch:\n  min_rounds: 2\nendpoints:\n  default:\n    identity: simulated\n",
	)
	return m, model
}

func storedRecords(t *testing.T, m *harness.Machine) int {
	records, err := filepath.Glob(filepath.Join(m.Dir, ".guardsmith", "store", "records", "[0-9a-f]*"))
	require.NoError(t, err)
	return len(records)
}

// requireNoKey searches the store, the logs, the results and Temporal's database.
func requireNoKey(t *testing.T, m *harness.Machine) {
	files := 0
	require.NoError(t, filepath.WalkDir(m.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		files++
		data, err := os.ReadFile(path)
		require.False(t, bytes.Contains(data, []byte(harness.Key)), "the key is in %s", path)
		return err
	}))
	require.Greater(t, files, 10)
}
