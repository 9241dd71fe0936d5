package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

const maxFileBytes = 256 << 10

// readFile returns what a config file sets, with its paths made absolute.
func readFile(path, home string) (layer, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readAtMost(path, maxFileBytes+1)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fault.Inputf("cannot read the config: %w", err).At(path, 0).
			WithFix("Name a config file that you can read, or write one with `guardsmith init`")
	}
	if len(data) > maxFileBytes {
		return nil, fault.Inputf("the config is larger than %d KB", maxFileBytes>>10).At(path, 0).
			WithFix("Check that this is the config file and not the data")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, textfile.Locate(err, path)
	}
	changes, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fault.Inputf("cannot find the config's folder: %w", err).At(path, 0).
			WithFix("Name the file by its absolute path")
	}
	for i, change := range changes {
		if text, ok := change.value.(string); ok && isPath(change.key.setting().format, text, dir) {
			changes[i].value = absolutePath(text, dir, home)
		}
	}
	return changes, nil
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

func isPath(f format, text, dir string) bool {
	switch {
	case text == "":
		return false
	case f == formatGuard:
		_, err := os.Stat(filepath.Join(dir, text))
		_, _, isNode := SplitGuardName(text)
		return err == nil || !isNode && text != SeedGuard
	case f == formatAgent:
		return catalog.IsFile(text)
	case f == formatStore:
		return !strings.Contains(text, "://")
	case f == formatListName && !strings.Contains(text, "/"):
		// A bare name is a list of the dataset's, unless it is a file beside the config.
		_, err := os.Stat(filepath.Join(dir, text))
		return err == nil && filepath.Ext(text) != ""
	default:
		return f == formatPath || f == formatListName
	}
}

func absolutePath(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
