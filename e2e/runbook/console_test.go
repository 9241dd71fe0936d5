package runbook

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testenv"
)

// The page's ports. A site puts free ones in their place.
const (
	temporalPort = "7233"
	uiPort       = "8233"
	reportPort   = "8234"
	metricsPort  = "9464"
)

// skipped means that a program is missing, so that some commands cannot be run.
var skipped atomic.Bool

// site is a working folder with its own ports and model.
type site struct {
	dir   string
	bin   string
	env   []string
	ports map[string]string
	model *harness.Model
}

func newSite(t *testing.T) *site {
	t.Cleanup(func() { skipped.CompareAndSwap(false, t.Skipped()) })
	testenv.Program(t, "temporal")
	testenv.Program(t, "curl")
	s := &site{dir: t.TempDir(), bin: filepath.Dir(binary), model: harness.NewModel(t), ports: map[string]string{}}
	// serve looks for the agents' CLIs, and must not find a developer's own.
	absent := filepath.Join(s.dir, "absent")
	s.env = append(
		s.model.Env(),
		"GUARDSMITH_CLAUDE="+absent,
		"GUARDSMITH_OPENCLAW="+absent,
		"GUARDSMITH_CODEX="+absent,
		"TEMPORAL_VERSION_CHECK_DISABLED=1",
	)
	for _, usual := range []string{temporalPort, uiPort, reportPort, metricsPort} {
		s.ports[usual] = freePort(t)
	}
	return s
}

// nextPort starts below the ports that the kernel hands out, since a site's ports
// lie unused for a while, and between two servers.
var nextPort atomic.Int32

func freePort(t *testing.T) string {
	for range 1000 {
		port := strconv.Itoa(20000 + (os.Getpid()*16+int(nextPort.Add(1)))%10000)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

func (s *site) address(port string) string { return "127.0.0.1:" + s.ports[port] }

// console is an operator's shell at a site, with $ID set.
type console struct {
	*site
	t    *testing.T
	id   string
	vars []string
}

func (s *site) console(t *testing.T, id string) console {
	return console{site: s, t: t, id: id, vars: []string{"ID=" + id}}
}

// with sets variables for the commands of the console that it returns.
func (c console) with(vars ...string) console {
	c.vars = slices.Concat(c.vars, vars)
	return c
}

// spawn starts a command line that need not be on the page.
func (c console) spawn(line string) *harness.Process {
	c.t.Helper()
	m := harness.NewMachine(c.t, "", slices.Concat(c.env, c.vars)...)
	m.Dir, m.Env = c.dir, append(m.Env, "PATH="+c.bin+":"+os.Getenv("PATH"))
	if strings.HasPrefix(line, "temporal ") && !strings.HasPrefix(line, "temporal server") {
		line += " --address " + c.address(temporalPort)
	}
	p := m.StartProgram("sh", "-c", "exec "+line)
	c.t.Cleanup(func() {
		if c.t.Failed() && p.Stderr() != "" {
			c.t.Logf("%s printed:\n%.3000s", line, p.Stderr())
		}
	})
	return p
}

// start starts the page's command that holds text, with more arguments.
func (c console) start(text string, more ...string) *harness.Process {
	c.t.Helper()
	var swaps []string
	for usual, free := range c.ports {
		swaps = append(swaps, usual, free)
	}
	return c.spawn(
		strings.Join(append([]string{strings.NewReplacer(swaps...).Replace(documented(c.t, text))}, more...), " "),
	)
}

// run runs the page's command that holds text, which must succeed.
func (c console) run(text string, more ...string) harness.Result {
	c.t.Helper()
	return c.start(text, more...).Wait().Expect(0)
}

// status is what `guardsmith status --json` prints.
type status struct {
	Running bool `json:"running"`
	operator.View
}

func (c console) status() status {
	c.t.Helper()
	return harness.Decode[status](c.run(`guardsmith status "$ID"`, "--json"))
}

func (c console) awaitStatus(what string, condition func(status) bool) (last status) {
	c.t.Helper()
	eventually(c.t, what, func() (bool, any) {
		last = c.status()
		return condition(last), last
	})
	return last
}

// finish follows the run to its end.
func (c console) finish() status {
	c.t.Helper()
	final := harness.Decode[status](c.run("--watch", "--json"))
	require.Equal(c.t, results.PhaseDone, final.Phase)
	return final
}

// awaitOutput repeats one of the page's commands until it prints text.
func (c console) awaitOutput(command, text string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%q from %s", text, command), func() (bool, any) {
		result := c.start(command).Wait()
		return strings.Contains(result.Stdout, text), result.Stdout + result.Stderr
	})
}

// eventually polls gently, since each look starts a process.
func eventually(t *testing.T, what string, look func() (done bool, seen any)) {
	t.Helper()
	deadline := time.Now().Add(harness.Patience / 3)
	for pause := 200 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		done, seen := look()
		if done {
			return
		}
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s; last seen: %+v", what, seen)
		time.Sleep(pause)
	}
}

func (c console) write(name, content string) {
	c.t.Helper()
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o644))
}

// config writes the settings of a search of a few trials, one at a time. Runs with
// different seeds share no trial. Without an identity, the model's port would seed its noise.
func (c console) config(name string, seed int, search string) {
	c.t.Helper()
	c.write(name, fmt.Sprintf(`preset: smoke
seed: %d
jobs: 1
data: {limit: 3}
judge: {max_unassessed: 0.5}
endpoints: {default: {identity: simulated}}
models: {refiner: {model: %s}}
search: {%s}
`, seed, refinerModel, search))
}

// launch pushes a small search, and starts it with Temporal's CLI.
func (c console) launch(seed int, search string) {
	c.t.Helper()
	c.config("nightly.yaml", seed, search)
	c.run("guardsmith push")
	c.run(`"config": "nightly"`)
}

func (c console) get(port, path string) string {
	c.t.Helper()
	response, err := http.Get("http://" + c.address(port) + path)
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode, "%s: %s", path, body)
	return string(body)
}
