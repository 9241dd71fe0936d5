package agent

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox"
)

// maxFiles bounds the folder of an agent's code.
const maxFiles = 200_000

// Fingerprint hashes the contents of files and folders. It is the version of a program that is in no package,
// so that an edit of its code never shares trials with what it was before.
func Fingerprint(mounts []sandbox.Mount) (string, error) {
	hash := sha256.New()
	err := eachFile(mounts, func(name, file string, entry fs.DirEntry) error {
		switch {
		case entry.Name() == ".guardsmith" || entry.Name() == "guardsmith.yaml":
			return fault.Inputf("the agent's folder holds %s, and so would show trials your data and results", file).
				WithFix("Move the agent's code into a folder of its own")
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(file)
			fmt.Fprintf(hash, "%q -> %q\n", name, target)
			return err
		case !entry.Type().IsRegular():
			return nil
		}
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer opened.Close()
		size, err := io.Copy(hash, opened)
		fmt.Fprintf(hash, "%q %d\n", name, size)
		return err
	})
	return fmt.Sprintf("sha-%.6x", hash.Sum(nil)), err
}

// Stamp changes when a mounted program is upgraded or edited in place. It reads no file.
func Stamp(mounts []sandbox.Mount) string {
	hash := sha256.New()
	err := eachFile(mounts, func(name, _ string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// A package manager replaces whole entries of these folders, which hold very many files.
		isManaged := slices.Contains([]string{modulesDir, "bin", "lib"}, filepath.Dir(name))
		if isManaged || !entry.IsDir() {
			fmt.Fprintln(hash, name, info.Size(), info.ModTime().UnixNano())
		}
		if isManaged && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return fmt.Sprintf("%x %v", hash.Sum(nil), err)
}

// eachFile walks the mounts, and names each entry as a sandbox would. It skips what tools write beside code.
func eachFile(mounts []sandbox.Mount, visit func(name, file string, entry fs.DirEntry) error) error {
	files := 0
	for _, mount := range mounts {
		err := filepath.WalkDir(mount.HostPath, func(file string, entry fs.DirEntry, err error) error {
			files++
			switch {
			case err != nil:
				return err
			case files > maxFiles:
				return fault.Inputf("%s holds more than %d files", mount.HostPath, maxFiles).
					WithFix("Name a folder that holds only the agent's code")
			case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "__pycache__"):
				return fs.SkipDir
			}
			return visit(mount.Name+file[len(mount.HostPath):], file, entry)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
