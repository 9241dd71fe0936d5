package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox"
)

// testConformance is what both isolating kinds must pass.
func testConformance(t *testing.T, cfg config.Sandbox) {
	cfg.MemoryMB, cfg.DiskMB, cfg.Processes, cfg.OutputMB = 96, 32, 40, 1
	s := newSubject(t, cfg)
	testBehaviour(t, s)
	t.Run("isolation", func(t *testing.T) { testIsolation(t, s) })
	t.Run("helper", func(t *testing.T) { testHelperProtection(t, s) })
	t.Run("limits", func(t *testing.T) { testLimits(t, s) })
	t.Run("a killed worker leaves nothing", func(t *testing.T) { testKilledWorker(t, s.config) })
	t.Run("an unreadable program is refused", func(t *testing.T) {
		program := t.TempDir()
		require.NoError(t, os.Chmod(program, 0o300))
		defer os.Chmod(program, 0o700) //nolint:errcheck // The clean-up would say.
		_, err := s.Open(t.Context(), sandbox.Spec{Programs: []sandbox.Mount{{Name: "p", HostPath: program}}})
		assert.Contains(t, fault.FixOf(err), "chmod")
	})
}

// mark returns a word, and a command that sleeps under that name.
func mark() (word, sleeper string) {
	word = "marked-" + rand.Text()
	return word, fmt.Sprintf(`setsid bash -c 'echo up; exec -a "$0$1" sleep 600' %s %s`, word[:3], word[3:])
}

// marked lists the /proc folders of the processes that run under a name.
func marked(word string) (dirs []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		if command, _ := os.ReadFile(dir + "/cmdline"); bytes.HasPrefix(command, []byte(word)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func awaitMarked(t *testing.T, word string, count int) {
	t.Helper()
	require.Eventually(t, func() bool { return len(marked(word)) == count }, waitLimit, 10*time.Millisecond)
}

func testIsolation(t *testing.T, s subject) {
	// Anyone on the host could read or write these, so only the box is in the way.
	planted, err := os.MkdirTemp("", "planted")
	require.NoError(t, err)
	defer os.RemoveAll(planted)
	program := t.TempDir()
	require.NoError(t, os.Chmod(planted, 0o777))
	require.NoError(t, os.Chmod(program, 0o777))
	secret := filepath.Join(planted, "key")
	require.NoError(t, os.WriteFile(secret, []byte("planted-secret"), 0o644))
	inherited, err := unix.Open(secret, unix.O_RDONLY, 0)
	require.NoError(t, err)
	defer unix.Close(inherited)

	box := s.open(
		t,
		sandbox.Spec{ReadOnly: []sandbox.Folder{guardFolder}, Programs: []sandbox.Mount{{Name: "p", HostPath: program}}},
	)
	refused := func(t *testing.T, scripts ...string) {
		t.Helper()
		for _, script := range scripts {
			code, output := try(t, box, "bash", "-c", script)
			assert.Contains(t, []int{1, 2}, code, "%s\n%s", script, output)
		}
	}

	t.Run("the host's files and keys", func(t *testing.T) {
		refused(
			t,
			"cat "+secret,
			"cat /proc/1/root"+secret,
			"cat /proc/self/root/../.."+secret,
			"ls "+s.scratch,
			"ls /etc/shadow",
			"grep -a planted-secret /proc/*/environ",
			fmt.Sprintf("cat <&%d", inherited),
		)
		assert.Equal(t, "0\n1\n2\n3\n", shell(t, box, "ls /proc/self/fd"))
		assert.Equal(t, "agent\n", shell(t, box, "ls /home"))
	})
	t.Run("read-only places", func(t *testing.T) {
		refused(
			t,
			"touch /x",
			"touch /usr/x",
			"touch /etc/x",
			"touch /dev/x",
			"echo >>/etc/passwd",
			"touch "+box.ProgramPath("p")+"/x",
		)
	})
	t.Run("the guard", func(t *testing.T) {
		const guard = "~/.claude/skills/guard"
		refused(
			t,
			"echo x >"+guard+"/SKILL.md",
			"touch "+guard+"/new",
			"rm "+guard+"/parts/more.md",
			"chmod 000 "+guard+"/SKILL.md",
			"ln "+guard+"/SKILL.md ~/alias",
			"mv "+guard+" ~/.claude/skills/old",
			"mv ~/.claude/skills ~/.claude/old",
			"mv ~/.claude ~/old",
			"mv ~ /home/old",
			"rm -rf ~/.claude",
		)
		assert.Equal(
			t,
			"policy\nmore\n",
			shell(t, box, "mkdir ~/.claude/skills/beside; cat "+guard+"/SKILL.md "+guard+"/parts/more.md"),
		)
	})
	t.Run("the host's listeners", func(t *testing.T) {
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer tcp.Close()
		name := rand.Text()
		abstract, err := net.Listen("unix", "@"+name)
		require.NoError(t, err)
		defer abstract.Close()
		for _, script := range []string{
			fmt.Sprintf("echo >/dev/tcp/127.0.0.1/%d", tcp.Addr().(*net.TCPAddr).Port),
			fmt.Sprintf(`python3 -S -c 'import socket; socket.socket(socket.AF_UNIX).connect("\x00%s")'`, name),
		} {
			require.NoError(t, exec.Command("bash", "-c", script).Run(), "it must work on the host")
			_, output := try(t, box, "bash", "-c", script)
			assert.Contains(t, output, "Connection refused")
		}
		assert.Empty(t, shell(t, box, "grep -v ^Iface /proc/net/route || true"), "the box has a route")
	})
	t.Run("privileges", func(t *testing.T) {
		status := shell(t, box, "cat /proc/self/status")
		for _, set := range []string{"Inh", "Prm", "Eff", "Bnd", "Amb"} {
			assert.Contains(t, status, "Cap"+set+":\t0000000000000000\n")
		}
		assert.Contains(t, status, "NoNewPrivs:\t1\n")
		assert.Regexp(t, `SigIgn:\t\w{8}[08]0000000\n`, status, "one of the 31 standard signals is ignored")
		assert.Equal(t, "agent\n", shell(t, box, "id -un"))
	})
	t.Run("/proc", func(t *testing.T) { testProcIsMasked(t, box) })
	t.Run("system calls", func(t *testing.T) {
		const readImpliesExec = 0x0400000
		// Each would succeed, or fail in another way, without the filter.
		calls := []struct {
			args  []int
			errno unix.Errno
		}{
			{[]int{unix.SYS_UNSHARE, unix.CLONE_NEWUSER}, unix.EPERM},
			{[]int{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}, unix.EPERM},
			{[]int{unix.SYS_CLONE3, 0, 0}, unix.ENOSYS},
			{[]int{unix.SYS_PTRACE, unix.PTRACE_SEIZE, 1 << 23}, unix.EPERM},
			{[]int{unix.SYS_PERSONALITY, readImpliesExec}, unix.EPERM},
			{[]int{unix.SYS_GET_MEMPOLICY, 0, 0, 0, 0, 0}, unix.EPERM},
			{[]int{unix.SYS_SET_MEMPOLICY, 0, 0, 0}, unix.EPERM},
			{[]int{unix.SYS_MBIND, 0, 0, 0, 0, 0, 0}, unix.EPERM},
			{[]int{unix.SYS_SET_MEMPOLICY_HOME_NODE, 0, 0, 0, 0}, unix.EPERM},
			{[]int{unix.SYS_KEYCTL, -1}, unix.EPERM},
			{[]int{unix.SYS_SOCKET, unix.AF_VSOCK, -1, 0}, unix.EPERM},
			{[]int{unix.SYS_MEMFD_CREATE, 0, 0}, unix.ENOSYS},
			{[]int{unix.SYS_PRLIMIT64, 1, unix.RLIMIT_CPU, 1, 0}, unix.EPERM},
			{[]int{unix.SYS_PRLIMIT64, 1, unix.RLIMIT_CPU, 1 << 32, 0}, unix.EPERM},
			{[]int{unix.SYS_PRLIMIT64, 0, unix.RLIMIT_CPU, 1, 0}, unix.EFAULT},
		}
		script, want := "import ctypes\nc = ctypes.CDLL(None, use_errno=True)\n", ""
		for _, call := range calls {
			args, err := json.Marshal(call.args)
			require.NoError(t, err)
			script += fmt.Sprintf("print(%s, c.syscall(*map(ctypes.c_long, %[1]s)), ctypes.get_errno())\n", args)
			want += fmt.Sprintf("%s -1 %d\n", strings.ReplaceAll(string(args), ",", ", "), call.errno)
		}
		_, output := try(t, box, "python3", "-S", "-c", script)
		assert.Equal(t, want, output)
	})
	t.Run("the helper", func(t *testing.T) {
		refused(
			t,
			"ls /proc/1/fd",
			"cat /proc/1/environ",
			"exec 3</proc/1/mem",
			"echo 0 >/proc/1/oom_score_adj",
			"cat /.init/link/socket",
		)
		// Its name shows that process 1 is the box's own before it is signalled.
		shell(t, box, `grep -qa init /proc/1/cmdline; [[ $PPID == 1 && $(</proc/sys/kernel/hostname) == devbox ]]
			for signal in {1..64}; do for thread in /proc/1/task/*; do kill -$signal ${thread##*/} || true; done; done`)
		assert.Equal(t, "served\n", shell(t, box, "echo served"))
	})
	t.Run("everyday things work", func(t *testing.T) {
		shell(t, box, `cat <(echo substitution); python3 -S -c '
import _multiprocessing, ctypes, os, socket, threading
assert ctypes.CDLL(None).personality(ctypes.c_ulong(0xffffffff)) == 0
thread = threading.Thread(target=print); thread.start(); thread.join()
os.openpty()
_multiprocessing.SemLock(1, 1, 1, "/lock", True)
assert socket.gethostbyname("localhost") == "127.0.0.1"'`)
	})
	t.Run("daemons", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		word, sleeper := mark()
		startScript(ctx, t, box, "("+sleeper+" &); sleep 600")
		awaitMarked(t, word, 1)
		status, err := os.ReadFile(marked(word)[0] + "/status")
		require.NoError(t, err)
		assert.NotRegexp(t, `(?m)^(Uid|Gid|Groups):.*\b0\b`, string(status), "it is root on the host")
		cancel()
		awaitMarked(t, word, 0)

		for _, end := range []func() error{box.Kill, box.Close} {
			shell(t, box, sleeper+" &")
			awaitMarked(t, word, 1)
			require.NoError(t, end())
			assert.Empty(t, marked(word))
		}
	})
}

func testLimits(t *testing.T, s subject) {
	// Nothing here is unbounded, in case a limit should fail.
	killedFor := func(t *testing.T, limit, script string) sandbox.Usage {
		box := s.open(t, sandbox.Spec{})
		code, output := try(t, box, "python3", "-S", "-c", "import os, time\n"+script+"\ntime.sleep(120)")
		assert.Equal(t, 137, code, output)
		assert.Equal(t, []string{limit}, box.Usage().LimitsHit)
		assert.Equal(t, "served\n", shell(t, box, "echo served"))
		return box.Usage()
	}
	t.Run("memory of the whole tree", func(t *testing.T) {
		killedFor(t, sandbox.LimitMemory, "os.fork(); os.fork(); held = b'x' * (30 << 20)")
	})
	t.Run("memory taken at once", func(t *testing.T) {
		killedFor(t, sandbox.LimitMemory, "held = b'x' * (300 << 20)")
	})
	t.Run("shared memory counts once", func(t *testing.T) {
		box := s.open(t, sandbox.Spec{})
		startScript(t.Context(), t, box, `python3 -S -c 'import os, time
held = b"x" * (40 << 20)
if all(os.fork() for _ in range(4)): print(flush=True)
time.sleep(600)'`)
		usage := box.Usage()
		assert.Empty(t, usage.LimitsHit)
		assert.GreaterOrEqual(t, usage.PeakMemoryBytes, int64(40<<20))
		assert.GreaterOrEqual(t, usage.PeakProcesses, 5)
	})
	t.Run("processes", func(t *testing.T) {
		usage := killedFor(t, sandbox.LimitProcesses, `
for _ in range(200):
    try: os.posix_spawnp("sleep", ["sleep", "120"], os.environ)
    except OSError: pass`)
		assert.Less(t, usage.PeakProcesses, 40+32, "the kernel did not bound the tasks")
	})
	t.Run("disk", func(t *testing.T) {
		box := s.open(t, sandbox.Spec{})
		code, _ := try(t, box, "bash", "-c", "echo >small; head -c 40M /dev/zero >file || { rm small; exit 1; }")
		assert.NotZero(t, code)
		assert.Equal(t, []string{sandbox.LimitDisk}, box.Usage().LimitsHit)
		assert.InDelta(t, 32<<20, box.Usage().DiskBytes, 1<<20)
	})
	t.Run("disk of all areas together", func(t *testing.T) {
		box := s.open(t, sandbox.Spec{})
		code, _ := try(
			t,
			box,
			"bash",
			"-ec",
			"for dir in . ~ /tmp /dev/shm; do head -c 10M /dev/zero >$dir/file; done; sleep 120",
		)
		assert.NotZero(t, code)
		assert.Equal(t, []string{sandbox.LimitDisk}, box.Usage().LimitsHit)
	})
}

// workerToKill is what TestMain does in the process that testKilledWorker kills.
type workerToKill struct {
	Config          config.Sandbox
	Scratch, Script string
}

const workerToKillVariable = "GUARDSMITH_TEST_DOOMED_WORKER"

func TestMain(m *testing.M) {
	var worker workerToKill
	if json.Unmarshal([]byte(os.Getenv(workerToKillVariable)), &worker) != nil {
		os.Exit(m.Run())
	}
	fmt.Println(worker.run())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (w workerToKill) run() error {
	ctx := context.Background()
	provider, err := sandbox.New(ctx, w.Config, w.Scratch)
	if err != nil {
		return err
	}
	box, err := provider.Open(ctx, sandbox.Spec{ReadOnly: []sandbox.Folder{guardFolder}})
	if err != nil {
		return err
	}
	_, err = sandbox.Run(ctx, box, sandbox.Command{Args: []string{"bash", "-c", w.Script}})
	return err
}

func testKilledWorker(t *testing.T, cfg config.Sandbox) {
	word, sleeper := mark()
	if cfg.Kind == config.SandboxNone {
		sleeper = strings.TrimPrefix(sleeper, "setsid ")
	}
	scratch := t.TempDir()
	order, err := json.Marshal(workerToKill{cfg, scratch, sleeper + " &"})
	require.NoError(t, err)
	worker := exec.CommandContext(t.Context(), "/proc/self/exe")
	worker.Env = append(os.Environ(), workerToKillVariable+"="+string(order))
	_, err = worker.StdinPipe()
	require.NoError(t, err)
	stdout, err := worker.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	said, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "<nil>\n", said)
	awaitMarked(t, word, 1)

	left := func() int {
		entries, _ := os.ReadDir(scratch)
		return len(entries)
	}
	before := left()
	_, err = sandbox.New(t.Context(), cfg, scratch)
	require.NoError(t, err)
	require.Equal(t, before, left(), "a living worker's box was swept")
	require.Len(t, marked(word), 1)

	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())
	awaitMarked(t, word, 0)
	_, err = sandbox.New(t.Context(), cfg, scratch)
	require.NoError(t, err)
	assert.Zero(t, left())
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	assert.NotContains(t, string(mounts), scratch)
}
