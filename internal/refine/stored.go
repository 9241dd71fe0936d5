package refine

import (
	"context"
	"strings"

	"guardsmith/internal/store"
	"guardsmith/skills"
)

// StoredVariants returns every valid guard, accepted or not, that the refinement stored
// under key left. The guards take the given name, which is their parent's.
func StoredVariants(ctx context.Context, s store.Store, key, name string) ([]skills.Bundle, error) {
	stored, err := store.GetJSON[run](ctx, s, key)
	var guards []skills.Bundle
	seen := map[string]bool{}
	for _, file := range stored.Files {
		folder, _, _ := strings.Cut(file.Path, "/")
		if !seen[folder] {
			seen[folder] = true
			guard, err := skills.New(name, stored.draft(folder).files)
			if err == nil {
				guards = append(guards, guard)
			}
		}
	}
	return guards, err
}
