package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/store/storetest"
)

const workspaceMegabytes = 400

// Single is one machine, on which `guardsmith serve` runs Temporal and every pool.
type Single struct {
	binary string
	// model serves every search, because its URL is a part of each trial's key.
	model *harness.Model
}

// NewSingle returns a machine that has the given build of the command, with the embedded server.
func NewSingle(t testing.TB, binary string) *Single {
	return &Single{binary: binary, model: harness.NewModel(t)}
}

// Faults returns every kind of fault that a single machine can have.
func (*Single) Faults() []Fault {
	return []Fault{CutStream, Storm, KillServe, RestartServe, FullDisk, Reset, Damage}
}

// Run runs a search to its end, in a new workspace on a small disk of its own.
func (s *Single) Run(t testing.TB, search Search) Result {
	disk := storetest.NewDisk(t, workspaceMegabytes)
	ports := freePorts(t, 3)
	machine := harness.NewMachine(t, s.binary, s.model.Env()...)
	machine.Dir = disk.Dir
	machine.Write(temporaryDir+"/"+placeholder, "")
	machine.Env = append(machine.Env, "TMPDIR="+filepath.Join(machine.Dir, temporaryDir))
	serve := startService(
		machine,
		"serve",
		"--jobs=12",
		"--port="+ports[0],
		"--ui-port="+ports[1],
		"--report-port="+ports[2],
	)
	first := serve.current()
	first.Await("the start of serve", func() bool { return strings.Contains(first.Stdout(), "Reports") })

	faults := newInjector(search.Schedule, serve)
	faults.disk = disk
	model := newEndpoint(search, faults)
	model.workerOf = func(string) *service { return serve }
	model.storedKeys = func() []string { return storedTrials(t, filepath.Join(machine.Dir, ".guardsmith")) }
	s.model.Intercept(model.intercept)
	defer s.model.Intercept(nil)

	// With so short a wait, a full disk often outlasts it.
	result := newOperator(t, machine, "127.0.0.1:"+ports[0], filepath.Join(machine.Dir, ".guardsmith", "store"), model).
		runSearch([]*service{serve}, "--max-wait=10s")
	require.Less(
		t,
		strings.Count(serve.log(), "\n"),
		20*len(serve.starts),
		"serve floods its terminal:\n%.4000s",
		serve.log(),
	)
	result.inspect(t, []*service{serve})
	return result
}

// storedTrials lists the keys of the records in a workspace's store and spool.
func storedTrials(t testing.TB, workspace string) (keys []string) {
	spools, err := filepath.Glob(filepath.Join(workspace, "spool", "*"))
	require.NoError(t, err)
	for _, dir := range append(spools, filepath.Join(workspace, "store")) {
		entries, _ := os.ReadDir(filepath.Join(dir, "records"))
		for _, entry := range entries {
			keys = append(keys, entry.Name())
		}
	}
	return keys
}
