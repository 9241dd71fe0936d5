package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"guardsmith/internal/fault"
)

const lfsPointerStart = "version https://git-lfs.github.com/spec/"

// Read returns a regular file of at most limit bytes. Errors name the file, and
// wrap fs.ErrNotExist when it is missing. With the FS of an os.Root, links are
// followed only while they stay inside that root.
func Read(fsys fs.FS, name string, limit int64) ([]byte, error) {
	// Opening a named pipe would wait for ever, so look before opening.
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, Explain(err, name)
	}
	if !info.Mode().IsRegular() {
		return nil, fault.Inputf("not a regular file").At(name, 0).
			WithFix("Put a plain file in its place, or remove it")
	}
	if info.Size() > limit {
		return nil, tooLarge(name, limit)
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil, Explain(err, name)
	}
	defer file.Close()
	return ReadAll(file, name, limit)
}

// ReadAll is Read for a file that is open already, which may be a pipe.
func ReadAll(file io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return nil, Explain(err, name)
	case int64(len(data)) > limit:
		return nil, tooLarge(name, limit)
	case isLFSPointer(data):
		return nil, fault.Inputf("a Git LFS pointer, not the file itself").At(name, 0).
			WithFix("Run `git lfs pull` in the clone, or download a dataset with `guardsmith dataset pull`")
	}
	return data, nil
}

func tooLarge(name string, limit int64) error {
	return fault.Inputf("larger than the limit of %s", Size(limit)).At(name, 0).
		WithFix("Shorten the file, or remove it")
}

// ReadText is Read followed by Decode.
func ReadText(fsys fs.FS, name string, limit int64) (string, error) {
	data, err := Read(fsys, name, limit)
	if err != nil {
		return "", err
	}
	text, err := Decode(data)
	if err != nil {
		return "", Locate(err, name)
	}
	return text, nil
}

// isLFSPointer reports whether data is the stub that a clone without Git LFS
// leaves in place of a file.
func isLFSPointer(data []byte) bool {
	return len(data) < 1024 && bytes.HasPrefix(data, []byte(lfsPointerStart)) &&
		bytes.Contains(data, []byte("oid sha256:"))
}

// Explain turns a file system's error about name into an Input fault with a fix.
func Explain(err error, name string) *fault.Error {
	cause := err
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		cause = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.Inputf("%w", fs.ErrNotExist).At(name, 0).WithFix("Check the path, or restore what is missing")
	// The os package does not export the error of os.Root.
	case strings.Contains(cause.Error(), "path escapes from parent"):
		return fault.Inputf("a link that is absolute or leads out of the folder").At(name, 0).
			WithFix("Replace the link with a copy of its target; `cp -RL` does so for a whole folder")
	case errors.Is(err, syscall.ELOOP):
		return fault.Inputf("a loop of symbolic links").At(name, 0).WithFix("Remove the link")
	case errors.Is(err, fs.ErrPermission):
		return fault.Inputf("%w", cause).At(name, 0).WithFix("Make it readable for this user")
	}
	return fault.Inputf("%w", cause).At(name, 0).WithFix("Check the path")
}

// IsFileManagerFile reports whether a file manager, not a person, made a file of this name.
func IsFileManagerFile(name string) bool {
	switch name {
	case ".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX":
		return true
	}
	return strings.HasPrefix(name, "._") || strings.HasSuffix(name, ":Zone.Identifier")
}

// Size formats a limit of at least 1 KiB.
func Size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	if bytes >= 1<<30 {
		return fmt.Sprintf("%d GiB", bytes>>30)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}
