package store

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

const writerVariable = "STORE_TEST_WRITER_DIR"

// TestMain lets a test run this binary as another process that writes to a folder.
func TestMain(m *testing.M) {
	if dir := os.Getenv(writerVariable); dir != "" {
		if err := runWriter(dir, os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

const racedKeys = 50

// runWriter waits for its input to close, then prints each key that it wins.
func runWriter(dir, name string) error {
	s, err := openFolder(dir)
	if err != nil {
		return err
	}
	if name == "stalled" {
		s.(*folder).link = func(*os.Root, string, string) error {
			fmt.Println("staged")
			time.Sleep(time.Hour)
			return nil
		}
	}
	if _, err := io.ReadAll(os.Stdin); err != nil {
		return err
	}
	for i := range racedKeys {
		key := fmt.Sprint("records/", i)
		if created, err := s.Create(context.Background(), key, []byte(name)); err != nil {
			return err
		} else if created {
			fmt.Println(key)
		}
	}
	return nil
}

func writer(t *testing.T, dir, name string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, name)
	cmd.Env, cmd.Stderr = []string{writerVariable + "=" + dir}, os.Stderr
	return cmd
}

func open(t testing.TB, location string) Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	require.NoError(t, err)
	return s
}

func TestFolder(t *testing.T) {
	conform(t, func(t *testing.T) Store { return open(t, filepath.Join(t.TempDir(), "new", "store")) })
}

func TestFolderWithoutHardLinks(t *testing.T) {
	conform(t, func(t *testing.T) Store {
		return &folder{dir: t.TempDir(), link: func(*os.Root, string, string) error { return syscall.EPERM }}
	})
}

func TestCreateTakesAKeyThatIsDeletedAsItLooks(t *testing.T) {
	s := &folder{dir: t.TempDir()}
	s.link = func(*os.Root, string, string) error {
		s.link = (*os.Root).Link
		return syscall.EEXIST
	}
	created, err := s.Create(t.Context(), "claims/a", []byte("mine"))
	require.NoError(t, err)
	require.True(t, created)
}

func TestOneProcessWinsEachKey(t *testing.T) {
	dir := t.TempDir()
	gate, release, err := os.Pipe()
	require.NoError(t, err)
	defer gate.Close()
	var writers []*exec.Cmd
	for _, name := range []string{"a", "b", "c", "d"} {
		cmd := writer(t, dir, name)
		cmd.Stdin, cmd.Stdout = gate, &strings.Builder{}
		require.NoError(t, cmd.Start())
		writers = append(writers, cmd)
	}
	require.NoError(t, release.Close())
	wins := 0
	for _, cmd := range writers {
		require.NoError(t, cmd.Wait())
		for _, key := range strings.Fields(fmt.Sprint(cmd.Stdout)) {
			requireHolds(t, open(t, dir), key, cmd.Args[1])
			wins++
		}
	}
	require.Equal(t, racedKeys, wins)
}

func TestAKilledWriterLeavesNoKey(t *testing.T) {
	dir := t.TempDir()
	cmd := writer(t, dir, "stalled")
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	s := open(t, dir)
	requireList(t, s, "")
	requireMissing(t, s, "records/0")
	staged, err := filepath.Glob(filepath.Join(dir, stagingDir, "*"))
	require.NoError(t, err)
	require.Len(t, staged, 1, "a young staged file may belong to a live writer")

	require.NoError(t, os.Chtimes(staged[0], time.Time{}, time.Now().Add(-2*abandonedAfter)))
	open(t, dir)
	require.NoFileExists(t, staged[0])
}

func TestALinkCannotLeadOutOfTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "file"), []byte("outside"), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link")))
	s := open(t, dir)

	_, err := s.Get(t.Context(), "link/file")
	require.Error(t, err)
	_, err = s.List(t.Context(), "link/")
	require.Error(t, err)
	require.Error(t, s.Put(t.Context(), "link/new", nil))
	require.Error(t, s.Delete(t.Context(), "link/file"))
	requireList(t, s, "")
	requireList(t, open(t, outside), "", "file")
}

func TestAVanishedFolderIsAnOutage(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	s := open(t, dir)
	require.NoError(t, s.Put(t.Context(), "key", []byte("paid for")))
	require.NoError(t, os.Rename(dir, dir+"-away"))
	_, err := s.Get(t.Context(), "key")
	requireFault(t, err, fault.Passing, "")
	require.NoError(t, os.Rename(dir+"-away", dir))
	requireHolds(t, s, "key", "paid for")
}

func TestAFileIsNoFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := Open(t.Context(), file)
	requireFault(t, err, fault.Input, "a folder that you can write to")
}

func BenchmarkFolderOf100000Keys(b *testing.B) {
	const keys = 100_000
	dir := b.TempDir()
	require.NoError(b, os.Mkdir(filepath.Join(dir, "records"), 0o700))
	for i := range keys {
		require.NoError(b, os.WriteFile(filepath.Join(dir, "records", Key(i)), nil, 0o600))
	}
	s := open(b, dir)
	b.Run("Get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			_, err := s.Get(b.Context(), "records/"+Key(i%keys))
			require.NoError(b, err)
		}
	})
	b.Run("List", func(b *testing.B) {
		for b.Loop() {
			_, err := s.List(b.Context(), "records/")
			require.NoError(b, err)
		}
	})
	b.Run("Create", func(b *testing.B) {
		for i := keys; b.Loop(); i++ {
			_, err := s.Create(b.Context(), "records/"+Key(i), make([]byte, 20_000))
			require.NoError(b, err)
		}
	})
}
