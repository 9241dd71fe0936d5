package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/sandbox/sandboxtest"
)

var namespaceKind = config.Sandbox{Kind: config.SandboxNamespace}

func TestKindNamespace(t *testing.T) { testConformance(t, namespaceKind) }

func TestKindContainer(t *testing.T) {
	cfg := config.Sandbox{Kind: config.SandboxContainer, Engine: "podman", Image: importImage(t, imagePrograms...)}
	testConformance(t, cfg)
	t.Run("the image's variables are kept", func(t *testing.T) {
		assert.Equal(t, "yes\n", shell(t, newSubject(t, cfg).open(t, sandbox.Spec{}), "echo $FROM_IMAGE"))
	})
	t.Run("limits that the engine ignores", func(t *testing.T) { testIgnoredLimitsAreRefused(t, cfg) })
	t.Run("Claude Code starts", func(t *testing.T) { testClaudeCodeStarts(t, cfg) })
	t.Run("a worker in a container", func(t *testing.T) { testWorkerInContainer(t, cfg.Image) })
	t.Run("bad images are refused", func(t *testing.T) {
		for image, fix := range map[string]string{"localhost/no-such-image": "pull or build", "--help": "name an image", importImage(t, "bash"): "python3"} {
			cfg.Image = image
			_, err := sandbox.New(t.Context(), cfg, t.TempDir())
			assert.Equal(t, fault.Input, fault.ClassOf(err), image)
			assert.Contains(t, fault.FixOf(err), fix)
		}
	})
}

// testWorkerInContainer checks the options that docs/security.md gives for
// running the namespace kind inside a container.
func testWorkerInContainer(t *testing.T, image string) {
	binary, err := os.Executable()
	require.NoError(t, err)
	profile, err := filepath.Abs("worker-seccomp.json")
	require.NoError(t, err)
	suite := func(options ...string) (string, error) {
		args := append([]string{
			"run", "--rm", "--pull=never", "--network=none", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024",
			"--user=4242:4242", "--cap-drop=ALL", "--read-only", "--security-opt=no-new-privileges", "--security-opt=apparmor=unconfined",
			"--security-opt=seccomp=" + profile, "--env=CI=true", "--env=PATH=/usr/bin", "--volume=" + binary + ":/test:ro",
		}, options...)
		output, err := exec.Command("podman", append(args, image, "/test", "-test.v", "-test.run=^TestKindNamespace$/isolation|given|limits|observer")...).
			CombinedOutput()
		return string(output), err
	}
	output, err := suite("--security-opt=unmask=/proc/*")
	require.NoError(t, err, output)
	assert.Contains(t, output, "--- PASS: TestKindNamespace/isolation ")

	output, err = suite()
	assert.Error(t, err)
	assert.Contains(t, output, "a container's default profile blocks namespaces")
}

func TestKindNoneEndsWithItsWorker(t *testing.T) {
	testKilledWorker(t, config.Sandbox{Kind: config.SandboxNone})
}

const ordinaryUser = 4242

// As root, the suite runs a second time, since nothing of the set-up is the same.
func TestAsOrdinaryUser(t *testing.T) {
	sandboxtest.New(t)
	if os.Geteuid() != 0 {
		t.Log("the other tests ran as an ordinary user")
		return
	}
	home, err := os.MkdirTemp("", "ordinary")
	require.NoError(t, err)
	defer os.RemoveAll(home)
	binary, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(home+"/test", binary, 0o755))
	require.NoError(t, os.Chown(home, ordinaryUser, ordinaryUser))

	suite := exec.CommandContext(
		t.Context(),
		home+"/test",
		"-test.v",
		"-test.run=^TestKindNamespace$|^TestKindNone$/awkward",
	)
	suite.Dir, suite.Env = home, []string{"PATH=/usr/bin:/bin", "HOME=" + home, "CI=" + os.Getenv("CI")}
	suite.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	output, err := suite.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if !strings.Contains(string(output), "--- PASS: TestKindNamespace ") {
		testenv.Missing(t, "needs user namespaces for ordinary users: %s", output)
	}
}

func TestRootWithNoOtherUserIsRefused(t *testing.T) {
	sandboxtest.New(t)
	if os.Geteuid() != 0 || unix.Access("/proc/sys/kernel/core_pattern", unix.W_OK) != nil {
		t.Log("only the machine's real root can be in this position")
		return
	}
	onlyRoot := []syscall.SysProcIDMap{{Size: 1}}
	worker := exec.CommandContext(t.Context(), "/proc/self/exe")
	worker.Env = append(os.Environ(), workerToKillVariable+`={"Scratch": "`+t.TempDir()+`"}`)
	worker.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: onlyRoot,
		GidMappings: onlyRoot,
	}
	output, err := worker.CombinedOutput()
	require.NoError(t, err)
	assert.Contains(t, string(output), "no other user")
}

// A virtual environment in a private folder stands for pyenv and conda too. Under
// root the folder is another user's, as after sudo.
func TestPythonOutsideTheSystem(t *testing.T) {
	private := t.TempDir()
	environment := filepath.Join(private, "venv")
	output, err := exec.Command(testenv.Program(t, "python3"), "-m", "venv", "--without-pip", environment).CombinedOutput()
	require.NoError(t, err, "%s", output)
	packages, _ := filepath.Glob(environment + "/lib/python*/site-packages")
	require.Len(t, packages, 1)
	require.NoError(t, os.WriteFile(packages[0]+"/installed.py", []byte("print('imported')"), 0o644))
	require.NoError(t, os.WriteFile(environment+"/token", []byte("planted-secret"), 0o644))
	require.NoError(t, os.Chmod(private, 0o700))
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(private, ordinaryUser, ordinaryUser))
	}
	t.Setenv("PATH", environment+"/bin:"+os.Getenv("PATH"))

	box := newSubject(t, namespaceKind).open(t, sandbox.Spec{})
	assert.Equal(t, "imported\n", shell(t, box, "python3 -c 'import installed'; [[ ! -e "+environment+"/token ]]"))
	assert.Empty(t, entriesOf(t, box))
}

func testClaudeCodeStarts(t *testing.T, cfg config.Sandbox) {
	spec := sandbox.Spec{Programs: []sandbox.Mount{{Name: "claude", HostPath: testenv.ClaudeCode(t)}}}
	box := newSubject(t, cfg).open(t, spec)
	assert.Contains(t, shell(t, box, box.ProgramPath("claude")+" --version"), "Claude Code")
}

func TestAgentsStart(t *testing.T) {
	t.Run("Claude Code", func(t *testing.T) { testClaudeCodeStarts(t, namespaceKind) })
	t.Run("node", func(t *testing.T) {
		node, err := filepath.EvalSymlinks(testenv.Program(t, "node"))
		require.NoError(t, err)
		spec := sandbox.Spec{Programs: []sandbox.Mount{{Name: "node", HostPath: filepath.Dir(filepath.Dir(node))}}}
		box := newSubject(t, namespaceKind).open(t, spec)
		_, output := try(
			t,
			box,
			box.ProgramPath("node")+"/bin/node",
			"-p",
			`os.networkInterfaces().lo[0].address + child_process.execSync("id -un")`,
		)
		assert.Equal(t, "127.0.0.1agent\n\n", output)
	})
}

func TestClosedBoxesHoldNoDescriptors(t *testing.T) {
	s := newSubject(t, namespaceKind)
	open := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	before := open()
	for range 10 {
		box := s.open(t, sandbox.Spec{})
		_, _, err := box.Listen()
		require.NoError(t, err)
		shell(t, box, "sleep 600 &")
		require.NoError(t, box.Close())
	}
	assert.Eventually(t, func() bool { return open() <= before }, waitLimit, 10*time.Millisecond)
}

func TestUnusableCgroupIsRefused(t *testing.T) {
	t.Setenv(sandbox.CgroupVariable, t.TempDir())
	_, err := sandbox.New(t.Context(), namespaceKind, t.TempDir())
	assert.ErrorContains(t, err, sandbox.CgroupVariable)
	assert.Equal(t, fault.Input, fault.ClassOf(err))
}
