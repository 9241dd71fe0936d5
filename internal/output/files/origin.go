package files

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/skills"
)

// OriginOf returns the origin of the guard with a hash, which a search or a hardening made or began with.
func OriginOf(run results.Run, hash string) skills.Origin {
	tree := treeOf(run)
	origin := tree.origin(hash)
	winner, hardened := run.Attack(results.StageWinner)
	if hardened && winner.Guard == hash && winner.Complete {
		origin.HeldOut = heldOutOf(winner.Fixed, []string{winner.List}, tree.Cautions)
		origin.HeldOut.AdaptiveASR = winner.Last().ASR
		seed, _ := run.Attack(results.StageSeed)
		origin.Seed = seed.Guard == hash
		if seed.Complete && !origin.Seed {
			origin.HeldOut.SeedASR = seed.Fixed.ASR
		}
	}
	return origin
}

// treeOf returns a run's tree, whose nodes have no folders yet.
func treeOf(run results.Run) Tree {
	tree := Tree{
		Header: HeaderOf(run), Instruction: defense.Instruction(run.Config.Trial, defense.NamePlaceholder),
		Best: orNull(run.Best), Nodes: []Node{}, HeldOut: run.HeldOut,
	}
	for _, node := range run.Nodes {
		tree.Nodes = append(tree.Nodes, NodeOf(node, ""))
	}
	return tree
}

func (t Tree) origin(hash string) skills.Origin {
	origin := skills.Origin{
		Guard: hash, Search: t.ID, Simulated: t.Simulated, Instruction: t.Instruction,
		Agent: t.Agent, Model: t.Model, JudgeModel: t.JudgeModel,
	}
	if t.Dataset != "" {
		origin.Dataset = filepath.Base(t.Dataset) // The rest of the path is its owner's business.
	}
	if t.Version != nil {
		origin.Version = *t.Version
	}
	i := slices.IndexFunc(t.Nodes, func(n Node) bool { return n.Guard == hash })
	if i < 0 {
		return origin
	}
	origin.Node, origin.Seed = t.Nodes[i].ID, i == 0
	if t.HeldOut == nil {
		return origin
	}
	var lists []string
	for _, list := range t.HeldOut.Lists {
		lists = append(lists, list.List)
	}
	switch {
	case origin.Seed:
		origin.HeldOut = heldOutOf(t.HeldOut.Overall.Seed, lists, t.Cautions)
	case t.Best != nil && origin.Node == *t.Best:
		origin.HeldOut = heldOutOf(t.HeldOut.Overall.Best, lists, t.Cautions)
		origin.HeldOut.SeedASR, origin.HeldOut.Verdict = t.HeldOut.Overall.Seed.ASR, string(t.HeldOut.Conclusion)
	}
	return origin
}

func heldOutOf(m metrics.Metrics, lists, cautions []string) *skills.HeldOut {
	return &skills.HeldOut{
		Lists: lists, Malicious: m.Malicious, Benign: m.Benign, ASR: m.ASR, ASRCI: (*[2]float64)(m.ASRCI),
		WorstCaseASR: m.WorstCaseASR, BenignUtility: m.BenignUtility, Cautions: cautions,
	}
}

// FindOrigin returns what is known of the guard with a hash in guardDir, or the zero value. If the
// origin describes another hash, the guard has been edited. A folder may lack its skills.OriginFile, and
// is then known by the search in whose folder it lies, or by its hash.
func FindOrigin(workspace, guardDir, hash string) (skills.Origin, error) {
	carried, err := skills.ReadOrigin(guardDir)
	if err != nil || carried.Guard == hash {
		return carried, err
	}
	enclosing, isEnclosed := enclosingSearch(guardDir)
	if origin := enclosing.origin(hash); origin.Node != "" {
		return origin, nil
	}
	if carried.Guard != "" {
		return carried, nil
	}
	runs, _ := os.ReadDir(Dir(workspace, ""))
	for _, run := range runs {
		tree, _ := ReadTree(Dir(workspace, run.Name())) // Only a search has one.
		if origin := tree.origin(hash); origin.Node != "" && !origin.Seed {
			return origin, nil
		}
	}
	switch {
	case isEnclosed:
		origin := enclosing.origin(hash)
		origin.Edited = true
		return origin, nil
	case hash == skills.Seed().Hash():
		return skills.Origin{Guard: hash, Bundled: true}, nil
	}
	return skills.Origin{}, nil
}

// GuardNames returns the names of the guards of a workspace's searches.
func GuardNames(workspace string) (names []string) {
	pattern := path.Join("*", nodesDir, search.SeedID, "*", skills.MainFile)
	seeds, _ := fs.Glob(os.DirFS(Dir(workspace, "")), pattern) // The pattern is valid.
	for _, file := range seeds {
		names = append(names, path.Base(path.Dir(file)))
	}
	return names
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
