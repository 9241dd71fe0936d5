package trust

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Salt returns a text that stays the same for a user, and that no download can know. A key that
// hashes it names nothing in a store that came with one. Where it cannot be kept, it is new each time.
func Salt(getenv func(string) string) string {
	dir := recordsDir(getenv)
	if dir == "" {
		return rand.Text()
	}
	file := filepath.Join(dir, "salt")
	kept, _ := os.ReadFile(file) // What cannot be read is made anew.
	if len(kept) > 0 {
		return string(kept)
	}
	salt := rand.Text()
	if os.MkdirAll(dir, 0o700) == nil {
		_ = renameio.WriteFile(file, []byte(salt), 0o600, renameio.WithTempDir(dir))
	}
	return salt
}
