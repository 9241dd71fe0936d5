package dataset

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// HubToken returns the token that Hugging Face's own tools would send, or "".
func HubToken(getenv func(string) string) string {
	token := cmp.Or(getenv("HF_TOKEN"), getenv("HUGGING_FACE_HUB_TOKEN"))
	if token != "" {
		return token
	}
	if slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
		return ""
	}
	cache := cmp.Or(getenv("XDG_CACHE_HOME"), "~/.cache")
	file := cmp.Or(getenv("HF_TOKEN_PATH"), cmp.Or(getenv("HF_HOME"), cache+"/huggingface")+"/token")
	if inHome, ok := strings.CutPrefix(file, "~/"); ok {
		file = filepath.Join(cmp.Or(getenv("HOME"), "/"), inHome)
	}
	saved, _ := os.ReadFile(file) // A public dataset needs none, and the Hub says if another does.
	return strings.TrimSpace(string(saved))
}
