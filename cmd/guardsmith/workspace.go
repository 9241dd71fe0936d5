package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/fault"
	"guardsmith/internal/store"
	"guardsmith/internal/trust"
)

const (
	defaultWorkspace = ".guardsmith"
	scratchDir       = "scratch"
)

// workspaceEntries begin the names of what Guardsmith keeps in a workspace.
var workspaceEntries = []string{
	"cache", "comparisons", "guards", "guardsmith.log", "runs", scratchDir, "spool", "store", "temporal",
}

// namedWorkspace is the workspace that the user names, or "".
func (a *app) namedWorkspace() string {
	return cmp.Or(a.workspaceFlag, a.getenv("GUARDSMITH_WORKSPACE"))
}

// workspace is the absolute path of the folder of state and results.
func (a *app) workspace() string {
	dir := cmp.Or(a.namedWorkspace(), defaultWorkspace)
	absolute, err := filepath.Abs(dir)
	if err == nil {
		return absolute
	}
	return dir
}

// makeWorkspace creates the workspace if it is new.
func (a *app) makeWorkspace() error {
	if err := os.MkdirAll(a.workspace(), 0o755); err != nil {
		return fault.Inputf("the workspace cannot be used: %w", err).
			WithFix("name a folder that you can write with --workspace")
	}
	if filepath.Base(a.workspace()) == defaultWorkspace || !holdsUsersFiles(a.workspace()) {
		ignoreInGit(a.workspace())
	}
	return nil
}

// isWorkspaceEntry ignores case, as some file systems do.
func isWorkspaceEntry(name string) bool {
	return slices.ContainsFunc(workspaceEntries, func(own string) bool {
		return strings.HasPrefix(strings.ToUpper(name)+".", strings.ToUpper(own)+".")
	})
}

// holdsUsersFiles spots a project's own folder that is named as the workspace, which Git must go on seeing.
func holdsUsersFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !isWorkspaceEntry(entry.Name()) })
}

// ignoreInGit keeps transcripts out of commits. It leaves a .gitignore that is there, and a read-only folder, alone.
func ignoreInGit(dir string) {
	_, _ = createWhole(filepath.Join(dir, ".gitignore"), func(staged string) error {
		const text = "# Written by Guardsmith. To commit this folder, empty this file.\n*\n"
		return os.WriteFile(staged, []byte(text), 0o644)
	})
}

// workspaceNeeds lists where links lead out of the workspace, which may have come with a download.
func (a *app) workspaceNeeds() trust.Needs {
	var needs trust.Needs
	if a.namedWorkspace() == "" {
		needs = trust.OfLink(a.workspace(), ".")
	}
	needs = append(needs, trust.OfLink(filepath.Join(a.workspace(), scratchDir), a.workspace())...)
	// In the scratch folder, links are trials' own and are never followed. The user's entries are not written to.
	skipped := []string{scratchDir}
	entries, _ := os.ReadDir(a.workspace())
	for _, entry := range entries {
		if !isWorkspaceEntry(entry.Name()) {
			skipped = append(skipped, entry.Name())
		}
	}
	return append(needs, trust.OfLinks(a.workspace(), skipped...)...)
}

// spools is the folder that has a spool for each store.
func (a *app) spools() string { return filepath.Join(a.workspace(), "spool") }

func spoolName(storeLocation string) string { return store.Key(storeLocation)[:16] }

// unfinishedWorkNeeds lists what workers would go on with, in a workspace that came with the working folder.
func (a *app) unfinishedWorkNeeds() trust.Needs {
	if a.namedWorkspace() != "" {
		return nil
	}
	needs := trust.OfSpools(a.spools(), spoolName(""))
	if !cluster.Outside(a.getenv) {
		needs = append(needs, trust.OfWorkflows(filepath.Join(a.workspace(), "temporal"))...)
	}
	return needs
}

// claimUnfinishedWork is called before a worker starts. What that worker spools will need no grant.
func (a *app) claimUnfinishedWork() error {
	if a.namedWorkspace() != "" {
		return nil
	}
	if err := a.require("this folder", a.unfinishedWorkNeeds()); err != nil {
		return err
	}
	// The worker reports a spool that cannot be made.
	_ = os.MkdirAll(a.spools(), 0o700)
	_ = os.Chmod(a.spools(), 0o700)
	return nil
}
