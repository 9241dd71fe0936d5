package sandbox_test

import (
	"archive/tar"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/testkit/testenv"
)

var imagePrograms = strings.Fields(
	"bash python3 cat chmod cp env grep head id ln ls mkdir mkfifo mv rm setsid sleep touch truncate yes",
)

// importImage makes a podman image from the host's own programs, so that no
// registry is needed.
func importImage(t *testing.T, programs ...string) string {
	t.Helper()
	testenv.Program(t, "podman")
	if output, err := exec.Command("podman", "info").CombinedOutput(); err != nil {
		testenv.Missing(t, "needs a podman that works: %v: %s", err, output)
	}
	var files, binaries []string
	for _, name := range programs {
		binaries = append(binaries, "/usr/bin/"+name)
	}
	if slices.Contains(programs, "python3") {
		library, err := exec.Command("/usr/bin/python3", "-c", "import os; print(os.path.dirname(os.__file__), end='')").
			Output()
		if err != nil {
			testenv.Missing(t, "needs /usr/bin/python3: %v", err)
		}
		require.NoError(t, filepath.WalkDir(string(library), func(name string, entry fs.DirEntry, err error) error {
			switch base := filepath.Base(name); {
			case err != nil:
			case entry.IsDir() && (base == "test" || base == "site-packages" || strings.HasPrefix(base, "config-")):
				return fs.SkipDir
			case strings.HasSuffix(name, ".so"):
				binaries = append(binaries, name)
			case entry.Type().IsRegular():
				files = append(files, name)
			}
			return err
		}))
	}
	needy := binaries
	if claude := os.Getenv("GUARDSMITH_CLAUDE"); claude != "" {
		needy = append([]string{claude}, binaries...)
	}
	libraries, _ := exec.Command("ldd", needy...).Output()
	for _, match := range regexp.MustCompile(`\s(/\S+) \(0x`).FindAllStringSubmatch(string(libraries), -1) {
		files = append(files, match[1])
	}
	files = append(files, binaries...)
	slices.Sort(files)

	archive, err := os.Create(filepath.Join(t.TempDir(), "image.tar"))
	require.NoError(t, err)
	defer archive.Close()
	writer := tar.NewWriter(archive)
	require.NoError(t, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin", Linkname: "usr/bin"}))
	for _, name := range slices.Compact(files) {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		info, err := os.Stat(name)
		require.NoError(t, err)
		require.NoError(
			t,
			writer.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(data)), ModTime: info.ModTime()}),
		)
		_, err = writer.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())

	image := fmt.Sprintf("localhost/guardsmith-test:%d-%d", os.Getpid(), len(programs))
	output, err := exec.Command("podman", "import", "--change", "ENV FROM_IMAGE=yes", archive.Name(), image).
		CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Cleanup(func() {
		output, err := exec.Command("podman", "rmi", image).CombinedOutput()
		require.NoError(t, err, "a container of the image was left behind: %s", output)
	})
	return image
}
