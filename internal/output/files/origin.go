package files

import (
	"os"
	"path/filepath"
	"slices"

	"guardsmith/skills"
)

// Origin returns the search that a guard comes from: the one in whose folder guardDir
// lies, or else, for a copy, a search of the workspace that made a guard with that hash.
func Origin(workspace, guardDir, hash string) (Tree, bool) {
	if guardDir == "" {
		return Tree{}, false
	}
	if tree, ok := enclosingSearch(guardDir); ok {
		return tree, true
	}
	runs, _ := os.ReadDir(Dir(workspace, ""))
	for _, run := range runs {
		tree, err := ReadTree(Dir(workspace, run.Name()))
		madeIt := func(n Node) bool { return n.Parent != nil && n.Guard == hash }
		if err == nil && slices.ContainsFunc(tree.Nodes, madeIt) {
			return tree, true
		}
	}
	return Tree{}, false
}

func enclosingSearch(guardDir string) (Tree, bool) {
	dir, err := filepath.Abs(guardDir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Tree{}, false
	}
	if filepath.Base(dir) == skills.MainFile {
		dir = filepath.Dir(dir)
	}
	// A guard lies at best/, at edited/NAME/ or at nodes/ID/NAME/.
	for _, top := range []string{bestDir, editedDir, nodesDir} {
		if filepath.Base(dir) == top {
			tree, err := ReadTree(filepath.Dir(dir))
			if err == nil && tree.Instruction != "" {
				return tree, true
			}
		}
		dir = filepath.Dir(dir)
	}
	return Tree{}, false
}
