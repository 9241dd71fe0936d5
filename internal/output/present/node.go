package present

import (
	"context"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/skills"
)

// nodeView says why a guard was made, what was changed, and what came of it.
type nodeView struct {
	document.Series
	Parent     string
	Facts      document.Facts
	Note       record.Note
	Figures    document.Table
	TrialsLink string
	// ASR is on the longest training list that the node was measured on.
	ASR string
	// FromSeed is nil for a child of the seed, where it would repeat FromParent.
	FromParent, FromSeed []diffBlock
	Flips                flips
	Refused              []refusal
}

// WholeDiff is the diff from the seed, whatever the node's depth.
func (n nodeView) WholeDiff() []diffBlock {
	if n.FromSeed != nil {
		return n.FromSeed
	}
	return n.FromParent
}

// refusal is an edit of Parent that never became a node.
type refusal struct {
	Parent, Reason string
	Note           record.Note
	Diff           []diffBlock
}

// lineage returns the nodes from the seed's child down to the best one.
func (s *searchData) lineage() []search.Node {
	var nodes []search.Node
	for node, ok := s.run.Node(s.run.Best); ok && node.Parent != ""; node, ok = s.run.Node(node.Parent) {
		nodes = append(nodes, node)
	}
	slices.Reverse(nodes)
	return nodes
}

func (s *searchData) describeNodes(ctx context.Context, archive results.Archive, view *searchView) error {
	guards := map[string]skills.Bundle{}
	views := map[string]nodeView{}
	for _, node := range s.run.Nodes {
		guard, err := archive.Guard(ctx, node.Guard)
		if err != nil {
			return err
		}
		guards[node.ID] = guard
		n := s.describe(node)
		if node.Parent != "" {
			n.FromParent = diffBlocks(skills.Diff(guards[node.Parent], guard))
			if node.Parent != s.seed().ID {
				n.FromSeed = diffBlocks(skills.Diff(guards[s.seed().ID], guard))
			}
		}
		views[node.ID] = n
		view.Nodes = append(view.Nodes, n)
		view.Refused = append(view.Refused, n.Refused...)
	}
	for _, node := range s.lineage() {
		view.Lineage = append(view.Lineage, views[node.ID])
		view.Best = new(views[node.ID])
	}
	return nil
}

func (s *searchData) describe(node search.Node) nodeView {
	isOfAnother := func(m measurement) bool { return m.Subject != node.ID }
	own := slices.DeleteFunc(slices.Concat(s.heldOut, s.full, s.cheap), isOfAnother)
	n := nodeView{
		Series: s.series(node.ID), Parent: node.Parent, Facts: nodeFacts(s.run, node),
		Figures: figuresOf(own), TrialsLink: link("trials", "guard", node.ID),
	}
	longest, listName := longestListMetrics(node)
	if listName != "" {
		n.ASR = figure.ASRText(longest.ASR, longest.WorstCaseASR) + " on " + listName
	}
	for _, variant := range s.jobs[node.Refinement].Variants {
		if variant.Guard == node.Guard {
			n.Note = variant.Note
		}
	}
	if node.Parent != "" {
		n.Flips = flipsBetween(node.Parent, s.trainingRows(node.Parent), node.ID, s.trainingRows(node.ID))
	}
	for _, id := range s.jobsOf(node.ID) {
		for _, refused := range s.jobs[id].Refused {
			n.Refused = append(n.Refused, refusal{node.ID, refused.Reason, refused.Note, diffBlocks(refused.Diff)})
		}
	}
	return n
}

func nodeFacts(run results.Run, node search.Node) (facts document.Facts) {
	facts.Add("Round", fmt.Sprint(node.Round))
	facts.Addf("Guard hash", "%.12s", node.Guard)
	for _, on := range []struct {
		list    string
		figures *metrics.Metrics
	}{{fullList, node.Full}, {cheapList, node.Cheap}} {
		if on.figures != nil && on.figures.Score != nil {
			facts.Add("Score on "+on.list, fmt.Sprintf("%.3f", *on.figures.Score))
		}
	}
	if belowFloor(node) {
		facts.Add("Cannot win", whyIneligible(run, node))
	}
	if node.Evicted {
		facts.Add("Pool", "evicted")
	}
	return facts
}
