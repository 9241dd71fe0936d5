//go:build unix

package helper

import (
	"io/fs"
	"os"
	"path"
	"syscall"
)

func writeFile(name string, mode os.FileMode, data string) error {
	if err := os.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	fd, err := syscall.Open(name, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL|syscall.O_CLOEXEC, uint32(mode))
	if err != nil {
		return wrap("create", name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	if _, err := file.WriteString(data); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}

func openFolders(names []string) ([]int, error) {
	var opened Frame
	for _, name := range names {
		fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			opened.CloseFDs()
			return nil, wrap("open", name, err)
		}
		opened.FDs = append(opened.FDs, fd)
	}
	return opened.FDs, nil
}

// RemoveTree is os.RemoveAll for a tree whose folders may have lost their
// permissions.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		root.Close()
	}
	return os.RemoveAll(dir)
}
