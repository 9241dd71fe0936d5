package files

import (
	"context"
	"fmt"

	"guardsmith/skills"
)

const (
	guardsDir  = "guards"
	activeDir  = "active"
	backupsDir = "backups"
)

// Active is where a workspace's active guard is, and its backup.
type Active struct{ Dir, Backup string }

// Activate backs a guard up into the workspace and makes it the active one. Every
// guard that was active keeps its backup, and one that was edited is moved aside.
func Activate(ctx context.Context, workspace string, guard skills.Bundle, origin skills.Origin) (Active, error) {
	dir := folder(folder(workspace).path(guardsDir))
	release, err := dir.claim(ctx)
	if err != nil {
		return Active{}, err
	}
	defer release()

	backupOf := func(hash string) string { return fmt.Sprintf("%s/%.12s", backupsDir, hash) }
	current := hashOf(dir.path(activeDir))
	isBackedUp := current != "" && hashOf(dir.path(backupOf(current))) == current
	guards := guardFolders{folder: dir, exported: map[string]bool{current: isBackedUp}}
	for _, name := range []string{backupOf(guard.Hash()), activeDir} {
		if err := guards.place(name, guard, origin); err != nil {
			return Active{}, err
		}
	}
	return Active{Dir: dir.path(activeDir), Backup: dir.path(backupOf(guard.Hash()))}, nil
}
