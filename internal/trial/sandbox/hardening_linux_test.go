package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox"
)

// testHelperProtection checks that commands cannot end the helper, and so the trial's record.
func testHelperProtection(t *testing.T, s subject) {
	box := s.open(t, sandbox.Spec{})
	// The host name and the parent show that process 1 is the box's own.
	shell(t, box, `[[ $PPID == 1 && $(</proc/sys/kernel/hostname) == devbox ]]`)

	t.Run("signals that arrive while it starts a command", func(t *testing.T) {
		flood := startScript(t.Context(), t, box, `python3 -S -c 'import os
print(flush=True)
for _ in range(100000):
    if os.path.exists("enough"): break
    for signal in 1, 10, 15, 23, 32, 33, 34, 64: os.kill(1, signal)'`)
		for range 40 {
			shell(t, box, ":")
		}
		shell(t, box, "touch enough")
		code, err := flood.Wait()
		require.NoError(t, err)
		assert.Zero(t, code)
		// Whether a default action can kill process 1 depends on the kernel, so none may be left.
		assert.Contains(t, shell(t, box, "cat /proc/1/status"), "SigIgn:\tffffffffffc0feff\n")
	})
	t.Run("no thread has a capability", func(t *testing.T) {
		sets := shell(t, box, "grep -hE '^Cap(Inh|Prm|Eff|Amb)' /proc/1/task/*/status")
		assert.Greater(t, strings.Count(sets, "CapEff"), 1)
		assert.NotRegexp(t, `\t0*[1-9a-f]`, sets)
	})
	t.Run("the kernel prefers a command when memory is short", func(t *testing.T) {
		// The helper's score is raised for the moment in which it starts a command.
		code, output := try(t, box, "bash", "-c", `cat /proc/self/oom_score_adj
			for _ in {1..300}; do (($(</proc/1/oom_score_adj) < 1000)) && exit 0; sleep 0.1; done; exit 1`)
		assert.Zero(t, code)
		assert.Equal(t, "1000\n", output)
	})
	t.Run("both agents can still raise their commands' score", func(t *testing.T) {
		shell(t, box, "echo 1000 >/proc/self/oom_score_adj")
	})
}

func testProcIsMasked(t *testing.T, box sandbox.Box) {
	for _, name := range strings.Fields("acpi asound interrupts kcore keys latency_stats sched_debug scsi timer_list timer_stats") {
		shell(t, box, fmt.Sprintf(`p=/proc/%s; [[ ! -e $p || -c $p || -d $p && -z $(ls -A $p) ]]`, name))
	}
	mounts := shell(t, box, "cat /proc/self/mounts")
	for _, name := range strings.Fields("bus fs irq sys sysrq-trigger") {
		if _, err := os.Stat("/proc/" + name); err == nil {
			assert.Contains(t, mounts, " /proc/"+name+" proc ro,")
		}
	}
}

// unmappedSharedPages fills 200 MB of shared memory, of which a process shows only 1 MB at a time.
const unmappedSharedPages = `
import mmap
shared = mmap.mmap(-1, 200 << 20)
for _ in range(200):
    shared.write(b"x" * (1 << 20))
    shared.madvise(mmap.MADV_DONTNEED)`

// pageTables reads one page in each 2 MB, which takes 120 MB of page tables and no other memory.
const pageTables = `
import mmap
for _ in range(60):
    area = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
    area.madvise(mmap.MADV_NOHUGEPAGE)
    globals().setdefault("areas", []).append(area)
    area[::2 << 20]`

func TestWithoutACgroup(t *testing.T) {
	t.Setenv(sandbox.CgroupVariable, "")
	s := newSubject(t, config.Sandbox{Kind: config.SandboxNamespace, MemoryMB: 96})
	assert.Contains(t, fault.FixOf(sandbox.Warning(s.Provider)), sandbox.CgroupVariable)
	for name, script := range map[string]string{"shared mappings count": unmappedSharedPages, "page tables count": pageTables} {
		t.Run(name, func(t *testing.T) {
			box := s.open(t, sandbox.Spec{})
			code, output := try(t, box, "python3", "-S", "-c", script+"\nimport time; time.sleep(30)")
			assert.Equal(t, 137, code, output)
			assert.Equal(t, []string{sandbox.LimitMemory}, box.Usage().LimitsHit)
		})
	}
}

// withCgroup returns a provider whose boxes get cgroups, and the folder that holds those.
func withCgroup(t *testing.T) (s subject, parent string) {
	hierarchy := "/sys/fs/cgroup"
	if _, err := os.Stat(hierarchy + "/memory/memory.limit_in_bytes"); err == nil {
		hierarchy += "/memory"
	}
	parent, err := os.MkdirTemp(hierarchy, "guardsmith-test-")
	if err != nil {
		testenv.Missing(t, "needs to make a memory cgroup, as root can: %v", err)
	}
	t.Cleanup(func() { assert.NoError(t, os.Remove(parent), "a box's cgroup was left") })
	t.Setenv(sandbox.CgroupVariable, parent)
	require.NoError(t, os.Mkdir(parent+"/guardsmith-box-abandoned", 0o755))
	return newSubject(t, config.Sandbox{Kind: config.SandboxNamespace, MemoryMB: 32, DiskMB: 8}), parent
}

func TestCgroupBoundsWhatTheWatchdogCannotSee(t *testing.T) {
	s, _ := withCgroup(t)
	assert.NoError(t, sandbox.Warning(s.Provider))
	box := s.open(t, sandbox.Spec{})
	code, output := try(t, box, "python3", "-S", "-c", unmappedSharedPages)
	assert.Equal(t, 137, code, output)
	assert.Equal(t, []string{sandbox.LimitMemory}, box.Usage().LimitsHit)
	assert.Less(t, box.Usage().PeakMemoryBytes, int64(32<<20))
	assert.Equal(t, "served\n", shell(t, box, "echo served"))
}

func TestAHelperKilledForTheBoxsMemoryIsAResult(t *testing.T) {
	s, parent := withCgroup(t)
	box := s.open(t, sandbox.Spec{})
	members, _ := filepath.Glob(parent + "/*/cgroup.procs")
	require.Len(t, members, 1)
	helper, err := os.ReadFile(members[0])
	require.NoError(t, err)

	process := startScript(t.Context(), t, box, `echo 0 >/proc/self/oom_score_adj; echo up
		for _ in {1..1200}; do [[ -e go ]] && break; sleep 0.1; done; exec python3 -S -c '`+unmappedSharedPages+"'")
	// Which of two small processes the kernel picks varies, so the test decides it.
	require.NoError(t, box.WriteFile(t.Context(), "/workspace/started", nil))
	require.NoError(t, os.WriteFile("/proc/"+strings.TrimSpace(string(helper))+"/oom_score_adj", []byte("1000"), 0))
	require.NoError(t, box.WriteFile(t.Context(), "/workspace/go", nil))

	code, err := process.Wait()
	require.NoError(t, err)
	assert.Equal(t, 137, code)
	code, _ = try(t, box, "bash", "-c", ":")
	assert.Equal(t, 137, code)
	assert.ErrorIs(t, box.WriteFile(t.Context(), "/workspace/late", nil), sandbox.ErrDeclined)
	require.NoError(t, box.Kill())
	assert.Equal(t, sandbox.KindUnlisted, entriesOf(t, box)["workspace/."].Kind)
	assert.Contains(t, box.Usage().LimitsHit, sandbox.LimitMemory)
}

// testIgnoredLimitsAreRefused stands in for a rootless engine, which accepts limits that it cannot set.
func testIgnoredLimitsAreRefused(t *testing.T, cfg config.Sandbox) {
	for option, limit := range map[string]string{"--memory": "memory", "--pids-limit": "processes"} {
		cfg.Engine = filepath.Join(t.TempDir(), "podman")
		script := "#!/bin/bash\nfor arg; do [[ $arg == " + option + "* ]] || kept+=(\"$arg\"); done\nexec podman \"${kept[@]}\"\n"
		require.NoError(t, os.WriteFile(cfg.Engine, []byte(script), 0o755))
		_, err := sandbox.New(t.Context(), cfg, t.TempDir())
		assert.ErrorContains(t, err, "limit on "+limit)
		assert.Equal(t, fault.Input, fault.ClassOf(err))
	}
}

func TestAProgramFolderThatHoldsALinkedHomeIsRefused(t *testing.T) {
	disk, link := t.TempDir(), filepath.Join(t.TempDir(), "home")
	require.NoError(t, os.Mkdir(disk+"/user", 0o755))
	require.NoError(t, os.Symlink(disk+"/user", link))
	s := newSubject(t, namespaceKind)
	t.Setenv("HOME", link)
	for _, program := range []string{link, disk} {
		_, err := s.Open(t.Context(), sandbox.Spec{Programs: []sandbox.Mount{{Name: "p", HostPath: program}}})
		assert.ErrorContains(t, err, "would show all of")
	}
}
