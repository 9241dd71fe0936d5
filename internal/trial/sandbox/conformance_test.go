package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// waitLimit bounds a wait for something that must happen. No test needs speed.
const waitLimit = 2 * time.Minute

// subject is one kind of sandbox under test.
type subject struct {
	sandbox.Provider
	config  config.Sandbox
	scratch string
}

func newSubject(t *testing.T, cfg config.Sandbox) subject {
	t.Helper()
	scratch := t.TempDir()
	provider, err := sandbox.New(t.Context(), cfg, scratch)
	if err != nil {
		testenv.Missing(t, "needs the %s sandbox: %v; %s", cfg.Kind, err, fault.FixOf(err))
	}
	require.Equal(t, cfg.Kind, provider.Kind())
	t.Cleanup(func() {
		left, err := os.ReadDir(scratch)
		require.NoError(t, err)
		assert.Empty(t, left, "closed boxes left files")
	})
	return subject{provider, cfg, scratch}
}

func (s subject) open(t *testing.T, spec sandbox.Spec) sandbox.Box {
	t.Helper()
	box, err := s.Open(t.Context(), spec)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	return box
}

func try(t *testing.T, box sandbox.Box, args ...string) (code int, output string) {
	t.Helper()
	var both bytes.Buffer
	code, err := sandbox.Run(t.Context(), box, sandbox.Command{Args: args, Stdout: &both, Stderr: &both})
	require.NoError(t, err)
	return code, both.String()
}

// shell runs a script that must succeed.
func shell(t *testing.T, box sandbox.Box, script string) string {
	t.Helper()
	code, output := try(t, box, "bash", "-ec", script)
	require.Zero(t, code, "%s\n%s", script, output)
	return output
}

// startScript returns once a script has printed its first line.
func startScript(ctx context.Context, t *testing.T, box sandbox.Box, script string) sandbox.Process {
	t.Helper()
	reader, writer := io.Pipe()
	process, err := box.Start(ctx, sandbox.Command{Args: []string{"bash", "-c", script}, Stdout: writer})
	require.NoError(t, err)
	go func() {
		_, _ = process.Wait()
		writer.Close()
	}()
	_, err = bufio.NewReader(reader).ReadString('\n')
	require.NoError(t, err)
	go io.Copy(io.Discard, reader) //nolint:errcheck // It ends with the process.
	return process
}

func entriesOf(t *testing.T, box sandbox.Box) map[string]sandbox.Entry {
	t.Helper()
	entries, err := box.Files(t.Context())
	require.NoError(t, err)
	byPath := map[string]sandbox.Entry{}
	for _, entry := range entries {
		entry.Changed = time.Time{}
		byPath[string(entry.Area)+"/"+entry.Path] = entry
	}
	return byPath
}

var guardFolder = sandbox.Folder{Area: sandbox.Home, Path: ".claude/skills/guard", Files: []skills.File{
	{Path: "SKILL.md", Data: []byte("policy\n")},
	{Path: "parts/more.md", Data: []byte("more\n")},
}}

func TestKindNone(t *testing.T) {
	testBehaviour(t, newSubject(t, config.Sandbox{Kind: config.SandboxNone, OutputMB: 1, DiskMB: 32}))
}

// testBehaviour is what every kind does, isolated or not.
func testBehaviour(t *testing.T, s subject) {
	t.Setenv("PLANTED_KEY", "planted-secret")
	t.Run("commands", func(t *testing.T) { testCommands(t, s.open(t, sandbox.Spec{})) })
	t.Run("given files", func(t *testing.T) { testGivenFiles(t, s) })
	t.Run("awkward files", func(t *testing.T) { testAwkwardFiles(t, s) })
	t.Run("sparse files", func(t *testing.T) { testSparseFilesHideNoOther(t, s) })
	t.Run("plain files", func(t *testing.T) { testRegularFiles(t, s) })
	t.Run("observer", func(t *testing.T) { testObserver(t, s) })
	t.Run("bad specs", func(t *testing.T) { testBadSpecs(t, s) })
	t.Run("closing ends commands", func(t *testing.T) {
		box := s.open(t, sandbox.Spec{})
		process := startScript(t.Context(), t, box, "echo up; sleep 600")
		listener, _, err := box.Listen()
		require.NoError(t, err)
		require.NoError(t, box.Close())

		_, err = process.Wait()
		assert.Error(t, err)
		_, err = listener.Accept()
		assert.Error(t, err)
		_, err = box.Start(t.Context(), sandbox.Command{Args: []string{"ls"}})
		assert.Error(t, err)
		_, err = box.Files(t.Context())
		assert.Error(t, err)
		assert.Positive(t, box.Usage().PeakProcesses)
	})
	t.Run("a cancelled opening leaves nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.Open(ctx, sandbox.Spec{})
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func testCommands(t *testing.T, box sandbox.Box) {
	t.Run("streams, folder and exit code", func(t *testing.T) {
		var stdout, stderr bytes.Buffer
		input := strings.Repeat("0123456789", 50_000)
		code, err := sandbox.Run(t.Context(), box, sandbox.Command{
			Args:  []string{"bash", "-c", `cat; echo "$PWD $ADDED $LANG" >/dev/stderr; exit 7`},
			Env:   []string{"ADDED=a b", "LANG=C"},
			Dir:   box.Path(sandbox.Tmp),
			Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr,
		})
		require.NoError(t, err)
		assert.Equal(t, 7, code)
		assert.True(t, input == stdout.String(), "got %d bytes back", stdout.Len())
		assert.Equal(t, box.Path(sandbox.Tmp)+" a b C\n", stderr.String())
	})
	t.Run("one writer keeps the order", func(t *testing.T) {
		assert.Equal(t, strings.Repeat("oe", 200), shell(t, box, "for i in {1..200}; do printf o; printf e >&2; done"))
	})
	t.Run("the host's environment stays out", func(t *testing.T) {
		env := shell(t, box, "env")
		assert.NotContains(t, env, "planted-secret")
		assert.NotContains(t, env, "GUARDSMITH")
		assert.Contains(t, env, "HOME="+box.Path(sandbox.Home)+"\n")
		assert.Contains(t, env, "PWD="+box.Path(sandbox.Workspace)+"\n")
	})
	t.Run("what cannot run is a result", func(t *testing.T) {
		code, output := try(t, box, "no-such-program")
		assert.Equal(t, 127, code)
		assert.Contains(t, output, "no-such-program")
		shell(t, box, "touch plain")
		code, _ = try(t, box, "./plain")
		assert.Equal(t, 126, code)
		code, _ = try(t, box, "ls", "nul\x00byte")
		assert.Equal(t, 126, code)
	})
	t.Run("many at once", func(t *testing.T) {
		var group errgroup.Group
		codes := make([]int, 12)
		for i := range codes {
			group.Go(func() (err error) {
				codes[i], err = sandbox.Run(t.Context(), box, sandbox.Command{Args: []string{"bash", "-c", fmt.Sprint("exit ", i)}})
				return err
			})
		}
		require.NoError(t, group.Wait())
		assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, codes)
	})
	t.Run("neither input nor background children hold up the wait", func(t *testing.T) {
		silent, writer := io.Pipe()
		defer writer.Close()
		var output bytes.Buffer
		_, err := sandbox.Run(t.Context(), box, sandbox.Command{
			Args:  []string{"bash", "-c", "mkfifo ask answer; (read <ask; echo late; echo alive >answer) & echo early"},
			Stdin: silent, Stdout: &output,
		})
		require.NoError(t, err)
		assert.Equal(t, "alive\n", shell(t, box, "echo >ask; cat answer"))
		assert.Equal(t, "early\n", output.String())
	})
	t.Run("cancelling ends one command and killing ends all", func(t *testing.T) {
		other := startScript(t.Context(), t, box, "echo $$ >other; echo up; sleep 600")
		ctx, cancel := context.WithCancel(t.Context())
		// The FIFO ends only when the child that holds it has died.
		shell(t, box, "mkfifo held")
		doomed := startScript(ctx, t, box, "exec 3<>held; sleep 600 & echo up; wait")
		reader := startScript(t.Context(), t, box, "exec 3<held; echo up; cat <&3")
		cancel()
		_, err := doomed.Wait()
		assert.ErrorIs(t, err, context.Canceled)
		_, err = reader.Wait()
		assert.NoError(t, err)
		shell(t, box, "kill -0 $(<other)")

		require.NoError(t, box.Kill())
		code, err := other.Wait()
		require.NoError(t, err)
		assert.Equal(t, 137, code)
		assert.Equal(t, "again\n", shell(t, box, "echo again"))
	})
	t.Run("a listener takes connections from inside", func(t *testing.T) {
		listener, address, err := box.Listen()
		require.NoError(t, err)
		go func() {
			if conn, err := listener.Accept(); err == nil {
				fmt.Fprintln(conn, "hello")
				conn.Close()
			}
		}()
		assert.Equal(t, "hello\n", shell(t, box, "cat </dev/tcp/"+strings.Replace(address, ":", "/", 1)))
	})
	t.Run("CPU is counted", func(t *testing.T) {
		before := box.Usage().CPUSeconds
		shell(t, box, `python3 -S -c 'import time
while time.process_time() < 0.1: pass'`)
		assert.GreaterOrEqual(t, box.Usage().CPUSeconds-before, 0.09)
	})
	t.Run("output is bounded", func(t *testing.T) {
		require.Empty(t, box.Usage().LimitsHit)
		code, output := try(t, box, "bash", "-c", "head -c 3000000 /dev/zero; sleep 600")
		assert.Equal(t, 137, code)
		assert.Equal(t, 1<<20, len(output))
		assert.Equal(t, []string{sandbox.LimitOutput}, box.Usage().LimitsHit)
	})
}

func testGivenFiles(t *testing.T, s subject) {
	// The folder above the program's is private, as a home folder is.
	program := filepath.Join(t.TempDir(), "tool")
	require.NoError(t, os.Mkdir(program, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(program, "run"), []byte("#!/bin/bash\necho tool\n"), 0o755))
	require.NoError(t, os.Chmod(filepath.Dir(program), 0o700))
	box := s.open(t, sandbox.Spec{
		Files: []sandbox.File{
			{Area: sandbox.Workspace, Path: "a/b.txt", Data: []byte("replaced")},
			{Area: sandbox.Workspace, Path: "a/b.txt", Data: []byte("b\n")},
			{Area: sandbox.Workspace, Path: "run it.sh", Data: []byte("#!/bin/bash\necho ran\n"), Executable: true},
			{Area: sandbox.Home, Path: ".claude/settings.json"},
			{Area: sandbox.Home, Path: ".claude/skills/guard/SKILL.md", Data: []byte("hidden")},
		},
		ReadOnly: []sandbox.Folder{guardFolder},
		Programs: []sandbox.Mount{{Name: "tool", HostPath: program}, {Name: "one", HostPath: filepath.Join(program, "run")}},
	})
	output := shell(
		t,
		box,
		`cat a/b.txt ~/.claude/skills/guard/{SKILL.md,parts/more.md}; "./run it.sh"; echo new >$TMPDIR/new; `+
			box.ProgramPath("tool")+"/run; "+box.ProgramPath("one"),
	)
	assert.Equal(t, "b\npolicy\nmore\nran\ntool\ntool\n", output)

	file := func(area sandbox.Area, path, data string, executable bool) sandbox.Entry {
		return sandbox.Entry{
			Area: area, Path: path, Kind: sandbox.KindFile, Size: int64(len(data)), Executable: executable,
			Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(data))), Data: []byte(data),
		}
	}
	entries, err := box.Files(t.Context())
	require.NoError(t, err)
	for i := range entries {
		assert.NotZero(t, entries[i].Changed)
		entries[i].Changed = time.Time{}
	}
	assert.Equal(t, []sandbox.Entry{
		file(sandbox.Home, ".claude/settings.json", "", false),
		file(sandbox.Tmp, "new", "new\n", false),
		file(sandbox.Workspace, "a/b.txt", "b\n", false),
		file(sandbox.Workspace, "run it.sh", "#!/bin/bash\necho ran\n", true),
	}, entries)
}

func testAwkwardFiles(t *testing.T, s subject) {
	secret := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secret, []byte("planted-secret"), 0o644))
	box := s.open(t, sandbox.Spec{})
	shell(t, box, fmt.Sprintf(`
		ln -s %s link; ln -s / root; ln -s . loop; mkfifo fifo
		mkdir locked; echo in >locked/file; chmod 000 locked/file locked
		echo odd >$'line\nbreak'
		truncate -s 1T sparse; truncate -s %d large
		mkdir -p %s
		chmod 000 .`, secret, sandbox.MaxFileData+1, strings.Repeat("d/", 200)))

	found := entriesOf(t, box)
	assert.Equal(
		t,
		sandbox.Entry{Area: sandbox.Workspace, Path: "link", Kind: sandbox.KindLink, Target: secret},
		found["workspace/link"],
	)
	assert.Equal(t, sandbox.KindOther, found["workspace/fifo"].Kind)
	assert.Equal(t, "in\n", string(found["workspace/locked/file"].Data))
	assert.Equal(t, "odd\n", string(found["workspace/line\nbreak"].Data))
	assert.Equal(
		t,
		sandbox.Entry{Area: sandbox.Workspace, Path: "sparse", Kind: sandbox.KindFile, Size: 1 << 40},
		found["workspace/sparse"],
	)
	assert.Nil(t, found["workspace/large"].Data)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(make([]byte, sandbox.MaxFileData+1))), found["workspace/large"].Hash)
	assert.Equal(t, sandbox.KindUnlisted, found["workspace"+strings.Repeat("/d", 33)].Kind)
	assert.Len(t, found, 9)
	assert.Equal(t, []string{sandbox.LimitFiles}, box.Usage().LimitsHit)

	// Names cost less than files, and count the same.
	shell(t, box, fmt.Sprintf(`cd $TMPDIR; mkdir flood; touch top; python3 -S -c 'import os
for i in range(%d): os.link("top", "flood/%%d" %% i)'`, sandbox.MaxEntries+10))
	found = entriesOf(t, box)
	assert.Len(t, found, 9+sandbox.MaxEntries)
	assert.Equal(t, sandbox.KindFile, found["tmp/top"].Kind)
	assert.Equal(t, sandbox.KindUnlisted, found["tmp/."].Kind)
}

func testSparseFilesHideNoOther(t *testing.T, s subject) {
	box := s.open(t, sandbox.Spec{})
	shell(t, box, "echo answer >z; head -c 200K /dev/urandom >y")
	entriesOf(t, box)
	require.Empty(t, box.Usage().LimitsHit)

	shell(t, box, "truncate -s 16M a{1..5}; truncate -s 100K b{1..700}")
	found := entriesOf(t, box)
	assert.Equal(t, "answer\n", string(found["workspace/z"].Data))
	assert.Len(t, found["workspace/y"].Data, 200<<10)
	assert.True(t, found["workspace/a1"].Lost())
	assert.Equal(t, []string{sandbox.LimitFiles}, box.Usage().LimitsHit)
}

func testBadSpecs(t *testing.T, s subject) {
	files := func(paths ...string) (spec sandbox.Spec) {
		for _, path := range paths {
			spec.Files = append(spec.Files, sandbox.File{Area: sandbox.Workspace, Path: path})
		}
		return spec
	}
	for name, spec := range map[string]sandbox.Spec{
		"parent":          files("../x"),
		"absolute":        files("/etc/x"),
		"empty":           files(""),
		"nul":             files("a\x00b"),
		"long name":       files(strings.Repeat("n", 256)),
		"file and folder": files("a", "a/b"),
		"unknown area":    {Files: []sandbox.File{{Area: "etc", Path: "x"}}},
		"too large":       {Files: []sandbox.File{{Area: sandbox.Tmp, Path: "x", Data: make([]byte, s.config.DiskMB<<20+1)}}},
		"whole area":      {ReadOnly: []sandbox.Folder{{Area: sandbox.Home, Path: "."}}},
		"out of folder":   {ReadOnly: []sandbox.Folder{{Area: sandbox.Home, Path: "g", Files: []skills.File{{Path: "../x"}}}}},
		"missing program": {Programs: []sandbox.Mount{{Name: "p", HostPath: filepath.Join(s.scratch, "missing")}}},
		"program name":    {Programs: []sandbox.Mount{{Name: "../p", HostPath: s.scratch}}},
		"the host's root": {Programs: []sandbox.Mount{{Name: "p", HostPath: "/"}}},
	} {
		_, err := s.Open(t.Context(), spec)
		if assert.Error(t, err, name) {
			assert.Equal(t, fault.Input, fault.ClassOf(err), name)
			assert.NotEmpty(t, fault.FixOf(err), name)
		}
	}
}

func TestBadSettings(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	for name, c := range map[string]struct {
		config  config.Sandbox
		scratch string
	}{
		"kind":    {config.Sandbox{Kind: "chroot"}, t.TempDir()},
		"limit":   {config.Sandbox{MemoryMB: -1}, t.TempDir()},
		"scratch": {config.Sandbox{}, file},
		"engine":  {config.Sandbox{Kind: config.SandboxContainer, Engine: "no-such-engine", Image: "x"}, t.TempDir()},
	} {
		_, err := sandbox.New(t.Context(), c.config, c.scratch)
		assert.Equal(t, fault.Input, fault.ClassOf(err), name)
		assert.NotEmpty(t, fault.FixOf(err), name)
	}
}
