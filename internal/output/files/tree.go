package files

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

const (
	nodesDir  = "nodes"
	bestDir   = "best"
	notesFile = "notes.md"
)

// Tree is a search, as tree.json holds it.
type Tree struct {
	Header
	// Instruction is the invocation instruction of the search's trials, with
	// {{name}} for the guard's name.
	Instruction string `json:"instruction"`
	// Best is a node's id. It is nil until the seed has been measured.
	Best    *string          `json:"best"`
	Nodes   []Node           `json:"nodes"`
	HeldOut *results.HeldOut `json:"held_out"`
}

// Node is a node with the place of its guard.
type Node struct {
	search.Node
	// Parent is nil for the seed.
	Parent *string `json:"parent"`
	// Dir is the guard's folder, which in tree.json is relative to that file.
	Dir *string `json:"dir"`
}

// NodeOf places a node's guard in dir, or nowhere if that is "".
func NodeOf(node search.Node, dir string) Node {
	return Node{Node: node, Parent: orNull(node.Parent), Dir: orNull(dir)}
}

// BestDir is the folder of a search's best guard, which is the seed until another beats it.
func BestDir(dir string) string { return filepath.Join(dir, bestDir) }

// ReadTree reads the search that was exported to dir.
func ReadTree(dir string) (Tree, error) {
	var tree Tree
	data, err := os.ReadFile(filepath.Join(dir, treeFile))
	if err == nil {
		err = json.Unmarshal(data, &tree)
	}
	return tree, err
}

func writeSearch(ctx context.Context, archive results.Archive, run results.Run, dir folder) error {
	// Without a readable earlier tree, fewer guards are known to be ours and more are backed up.
	earlier, _ := ReadTree(string(dir))
	guards := guardFolders{folder: dir, exported: map[string]bool{}}
	for _, node := range earlier.Nodes {
		guards.exported[node.Guard] = true
	}
	for _, node := range run.Nodes {
		guards.exported[node.Guard] = true
	}

	tree := treeOf(run)
	for i, node := range run.Nodes {
		guard, err := archive.Guard(ctx, node.Guard)
		if err != nil {
			return err
		}
		place := path.Join(nodesDir, node.ID, guard.Name)
		origin := tree.origin(node.Guard)
		if err := guards.place(place, guard, origin); err != nil {
			return err
		}
		if node.ID == cmp.Or(run.Best, run.Nodes[0].ID) {
			if err := guards.place(bestDir, guard, origin); err != nil {
				return err
			}
		}
		if err := writeNotes(ctx, archive, run, node, dir); err != nil {
			return err
		}
		tree.Nodes[i].Dir = &place
	}
	if err := prune(guards, earlier, tree); err != nil {
		return err
	}
	return dir.putJSON(treeFile, tree)
}

// prune removes the nodes that the tree has lost: rounds that were begun after
// the one that ends a search leave none behind.
func prune(guards guardFolders, earlier, tree Tree) error {
	for _, old := range earlier.Nodes {
		if old.Dir == nil || !fs.ValidPath(*old.Dir) || path.Dir(path.Dir(*old.Dir)) != nodesDir ||
			slices.ContainsFunc(tree.Nodes, func(n Node) bool { return *n.Dir == *old.Dir }) {
			continue
		}
		if err := guards.retire(*old.Dir); err != nil {
			return err
		}
		if !slices.ContainsFunc(tree.Nodes, func(n Node) bool { return n.ID == old.ID }) {
			// Files that the user put there keep the folder.
			_ = os.Remove(guards.path(path.Join(path.Dir(*old.Dir), notesFile)))
			_ = os.Remove(guards.path(path.Dir(*old.Dir)))
		}
	}
	return nil
}

func writeNotes(ctx context.Context, archive results.Archive, run results.Run, node search.Node, dir folder) error {
	text := fmt.Sprintf("# %s\n\nThe seed of %s.\n", node.ID, escape.Markdown(run.ID))
	if node.Parent != "" {
		note, err := archive.Note(ctx, run.ID, node.Guard)
		if err != nil && !archive.CanOmit(err) {
			return err
		}
		text = variantNotes(run, node, note)
	}
	return dir.put(path.Join(nodesDir, node.ID, notesFile), func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func variantNotes(run results.Run, node search.Node, note record.Note) string {
	refiner := "refiner"
	if run.Simulated {
		refiner = "simulated refiner"
	}
	text := fmt.Sprintf("# %s\n\nMade from %s in round %d by the %s, whose own account follows.\n",
		node.ID, node.Parent, node.Round, refiner)
	sections := [][2]string{{"Target", note.Target}, {"Hypothesis", note.Hypothesis}, {"Edits", note.Edits}}
	for _, section := range sections {
		text += fmt.Sprintf("\n## %s\n\n%s\n", section[0], cmp.Or(inertLines(section[1]), "Not given."))
	}
	return text
}

// inertLines keeps a text's lines and bullets, and no other Markdown.
func inertLines(text string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		item, isBullet := strings.CutPrefix(strings.TrimSpace(line), "- ")
		if isBullet {
			lines = append(lines, "- "+escape.Markdown(item))
		} else {
			lines = append(lines, escape.Markdown(line))
		}
	}
	return strings.Join(lines, "\n")
}
