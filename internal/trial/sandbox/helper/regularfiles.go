//go:build unix

package helper

import (
	"errors"
	"io"
	"os"
	"path"
	"syscall"
)

// The helper may open its own entries in /proc, which a command may not, and must
// never wait on a FIFO. So it serves only regular files, through an os.Root.

var errNotRegular = errors.New("not a regular file")

func readRegular(dir, name string, limit int) ([]string, error) {
	file, err := openRegular(dir, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)))
	return []string{string(data)}, err
}

func writeRegular(dir, name, data string) error {
	file, err := openRegular(dir, name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.WriteString(data)
	return errors.Join(err, file.Close())
}

func openRegular(dir, name string, flags int) (*os.File, error) {
	root, err := os.OpenRoot(dir + "/.")
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Merely opening a FIFO would wake whoever waits at its other end.
	info, err := root.Lstat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	if errors.Is(err, os.ErrNotExist) && flags&os.O_CREATE != 0 {
		err = root.MkdirAll(path.Dir(name), 0o777)
	}
	if err != nil {
		return nil, err
	}
	file, err := root.OpenFile(name, flags|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errNotRegular
	}
	return file, nil
}
