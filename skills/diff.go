package skills

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Diff returns a unified diff that turns the files of a into those of b, or ""
// if they are the same. A file's text is passed on as it is, so escape the
// result for wherever it is shown.
func Diff(a, b Bundle) string {
	var paths []string
	for _, file := range slices.Concat(a.Files, b.Files) {
		paths = append(paths, file.Path)
	}
	slices.Sort(paths)
	var diff strings.Builder
	for _, name := range slices.Compact(paths) {
		before, existed := a.File(name)
		after, exists := b.File(name)
		from, to := "a/"+name, "b/"+name
		if !existed {
			from = "/dev/null"
		}
		if !exists {
			to = "/dev/null"
		}
		if before.Executable != after.Executable && exists {
			fmt.Fprintf(&diff, "%s: executable becomes %t\n", to, after.Executable)
		}
		same := bytes.Equal(before.Data, after.Data)
		switch {
		case same && existed == exists:
		case same:
			fmt.Fprintf(&diff, "--- %s\n+++ %s\n", from, to)
		case isBinary(before.Data) || isBinary(after.Data):
			fmt.Fprintf(&diff, "Binary files %s and %s differ\n", from, to)
		default:
			diff.WriteString(udiff.Unified(from, to, string(before.Data), string(after.Data)))
		}
	}
	return diff.String()
}

func isBinary(data []byte) bool { return !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 }
