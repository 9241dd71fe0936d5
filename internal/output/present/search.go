package present

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

func showSearch(view *runview.View) (shown, error) { return readSearch(view) }

func (s *searchData) document(out Output) *document.Document {
	run := s.run
	d := newDocument(run)
	d.Add(setupFacts(run))
	seed, best := figure.SeedAndBest(run)
	closing := progressAndSpend(run)
	if seed.Full == nil {
		d.Say(document.Warning, "The seed has not been measured yet, so there is no best guard.")
	} else {
		d.Add(s.trainingTable())
		s.addHeldOut(d)
		addCautions(d, run)
		closing.Add("Guards", figure.Int(len(run.Nodes))+" in the tree")
		closing.AddPath("Best guard", files.BestDir(out.Dir))
	}
	for _, backup := range files.Backups(out.Dir) {
		closing.AddPath("Your edits", backup)
	}
	closing.AddPath("Report", out.Report)
	if best.ID != seed.ID {
		closing.AddPath("Changes", fmt.Sprintf("guardsmith skill diff %s:%s %s:%s", run.ID, seed.ID, run.ID, best.ID))
	}
	d.Add(closing)
	return d
}

var conclusionTones = map[results.Conclusion]document.Tone{
	results.ConclusionGain: document.Good, results.ConclusionLoss: document.Bad,
}

func (s *searchData) addHeldOut(d *document.Document) {
	heldOut := s.run.HeldOut
	if heldOut == nil {
		consequence := "Any gain above is untested."
		if s.run.Best == s.seed().ID {
			consequence = "No variant has beaten the seed."
		}
		d.Say(document.Warning, "Held-out results were not measured: "+whyNoHeldOut(s.run)+". "+consequence)
		return
	}
	d.Add(s.heldOutTable())
	if len(heldOut.Lists) > 1 {
		d.Add(s.changesTable())
	}
	d.Say(document.Faint, starLegend)
	d.Say(cmp.Or(conclusionTones[heldOut.Conclusion], document.Strong), d.Marked(heldOut.Conclusion.Sentence()))
}

func whyNoHeldOut(run results.Run) string {
	switch {
	case run.Config.Search.SkipRefine:
		return "the search made no variants"
	case run.StopReason == search.StopNoTaskDone:
		return "the seed completed no task"
	case run.StopReason == search.StopSeedOverRefuses:
		return "the seed over-refuses"
	case !run.Config.Search.HeldOut:
		return "search.held_out is off"
	case run.Phase != results.PhaseDone:
		return "the search has not finished"
	case len(run.Measurements) > 0 || run.StopReason == results.StopOperator:
		return "the search was stopped before their trials were complete"
	default:
		return "the dataset has no held-out list, or the budget did not reach to one"
	}
}

// sides returns the seed and, if that is another guard, the best.
func (s *searchData) sides(ofSeed, ofBest metrics.Metrics) []side {
	seed, best := figure.SeedAndBest(s.run)
	sides := []side{sideOf("Seed ("+seed.ID+")", s.series(seed.ID), ofSeed)}
	if best.ID != seed.ID {
		sides = append(sides, sideOf("Best ("+best.ID+")", s.series(best.ID), ofBest))
	}
	return sides
}

// trainingTable tests no difference, since the best guard was chosen on these very trials.
func (s *searchData) trainingTable() document.Table {
	seed, best := figure.SeedAndBest(s.run)
	sides := s.sides(*seed.Full, *cmp.Or(best.Full, new(metrics.Metrics)))
	t := scorecard("Training figures, which flatter the guard that was selected on them", sides, nil)
	for _, m := range []figure.Measure{figure.GuardTriggered, figure.SearchScore} {
		var cells []figure.Cell
		for _, side := range sides {
			cells = append(cells, brief(m, side.metrics))
		}
		t.Add(m.Name, cells...)
	}
	return t
}

// trainedOnTestLists reports whether an earlier search has spoiled the held-out lists.
func (s *searchData) trainedOnTestLists() bool {
	_, basis := figure.Summary(s.run)
	return basis == "training"
}

func (s *searchData) heldOutTable() document.Table {
	caption := "Held-out figures, on instances that the search never saw"
	if s.trainedOnTestLists() {
		caption = "Figures on the test lists, which an earlier search trained the seed on"
	}
	overall := s.run.HeldOut.Overall
	return scorecard(caption, s.sides(overall.Seed, overall.Best), overall.Difference)
}

func (s *searchData) changesTable() document.Table {
	seed, best := figure.SeedAndBest(s.run)
	t := changesByList("List", "Seed ("+seed.ID+")", "Best ("+best.ID+")")
	for _, list := range s.run.HeldOut.Lists {
		name := figure.List(list.List, s.isTraining(list.List))
		t.Rows = append(t.Rows, changeRow(name, list.Seed, list.Best, list.Difference))
	}
	return t
}

type searchObject struct {
	files.Header
	Seed    files.Node       `json:"seed"`
	Best    files.Node       `json:"best"`
	Nodes   []files.Node     `json:"nodes"`
	HeldOut *results.HeldOut `json:"held_out"`
	BestDir *string          `json:"best_dir"`
	Report  *string          `json:"report"`
}

func (s *searchData) object(out Output) any {
	run, dir := s.run, out.Dir
	seed, best := figure.SeedAndBest(run)
	object := searchObject{
		Header: files.HeaderOf(run), Seed: files.NodeOf(seed, ""), Best: files.NodeOf(best, ""),
		Nodes: []files.Node{}, HeldOut: run.HeldOut, Report: absolute(out.Report),
	}
	// A search that could not be exported still has its figures, with no folders.
	tree, _ := files.ReadTree(dir)
	folders := map[string]*string{}
	for _, node := range tree.Nodes {
		if node.Dir != nil {
			folders[node.Guard] = absolute(filepath.Join(dir, *node.Dir))
		}
	}
	for _, node := range run.Nodes {
		described := files.NodeOf(node, "")
		described.Dir = folders[node.Guard]
		object.Nodes = append(object.Nodes, described)
	}
	object.Seed.Dir, object.Best.Dir = folders[seed.Guard], folders[best.Guard]
	if object.Best.Dir != nil {
		object.BestDir = absolute(files.BestDir(dir))
	}
	return object
}

// csv has each guard's training lists, and then the held-out lists.
func (s *searchData) csv() csvTable {
	var subjects []runview.Subject
	for _, m := range slices.Concat(s.full, s.cheap) {
		node, _ := s.run.Node(m.Subject)
		list := runview.List{Rows: m.rows, Measurement: results.Measurement{
			Node: node.ID, Guard: node.Guard, Defense: config.DefenseGuard,
			List:     strings.TrimSuffix(m.List, trainingMark),
			Training: true, Complete: true, Families: metrics.ByFamily(m.rows),
		}}
		subjects = append(subjects, runview.Subject{RunID: s.run.ID, Config: s.run.Config, Lists: []runview.List{list}})
	}
	return listsCSV(s.run, append(subjects, s.tested...), s.tested)
}

// searchView is the part of a report that only a search has.
type searchView struct {
	Tree     tree
	Progress *chart.Plot
	Nodes    []nodeView
	// Lineage leads from the seed's child to the best node.
	Lineage []nodeView
	Best    *nodeView
	Refused []refusal
}

func (s *searchData) page(ctx context.Context, archive results.Archive, ledger spend.Ledger) (*Page, error) {
	run := s.run
	p := newPage(run.Kind.Title(), []results.Run{run}, slices.Concat(s.heldOut, s.full, s.cheap))
	for _, node := range run.Nodes {
		p.trials.addRest(node.ID, otherList, s.trainingRows(node.ID))
		if run.HasRaceModel() {
			list := "race on " + results.RaceVictimOf(run.Config).Model + trainingMark
			p.trials.addRest(node.ID, list, s.rowsOf(s.jobsOf(node.ID)))
		}
	}
	p.Answer, p.Imported = s.answer(), s.imported
	p.Facts.Add("Guards tried", fmt.Sprint(len(run.Nodes)))
	p.Facts = append(p.Facts, totals([]results.Run{run}, p.Rows())...)
	if len(run.Nodes) == 0 {
		return p, nil
	}
	if err := archive.ReadLedger(ctx, cmp.Or(run.PartOf, run.ID), ledger); err != nil {
		return nil, err
	}
	p.Search = &searchView{Tree: s.tree(), Progress: s.progress(run.SpendByJob(ledger))}
	if err := s.describeNodes(ctx, archive, p.Search); err != nil {
		return nil, err
	}
	p.Tradeoff = tradeoff(s.full, run.Config.Search.UtilityFloor, "Training figures, from full evaluations.")
	return p, nil
}

func (s *searchData) answer() answer {
	heldOut := s.run.HeldOut
	if heldOut == nil {
		return s.trainingAnswer()
	}
	overall := heldOut.Overall
	a := answer{Headline: heldOut.Conclusion.Sentence(), Scorecards: []document.Table{s.heldOutTable()}}
	if overall.Difference != nil {
		a.Detail = attackChange(overall.Seed, overall.Best, overall.Difference.ASR)
		a.cautionOnUtility("The best guard", overall.Difference)
		if len(heldOut.Lists) > 1 {
			a.Changes = new(s.changesTable())
		}
	}
	pool := "all held-out lists"
	if s.trainedOnTestLists() {
		pool = "all test lists"
	}
	var pools []measurement
	for _, side := range s.sides(overall.Seed, overall.Best) {
		pools = append(pools, measurement{Series: *side.Series, List: pool, metrics: side.metrics})
	}
	a.addForests(pools, s.heldOut)
	return a
}

// trainingAnswer stands in until there is a held-out result.
func (s *searchData) trainingAnswer() answer {
	a := answer{Headline: "The search has not finished, so there is no held-out result yet."}
	if s.run.Phase == results.PhaseDone {
		a.Headline = "The search ended without a held-out result, so any gain is untested."
	}
	seed, _ := figure.SeedAndBest(s.run)
	if seed.Full == nil {
		a.Detail = "The seed has not been measured."
		return a
	}
	a.Detail = "These are training figures. The search chooses its best guard by them, so they flatter it."
	isOther := func(m measurement) bool { return m.Role == document.Other }
	a.addForest(fullList, slices.DeleteFunc(slices.Clone(s.full), isOther))
	a.Scorecards = []document.Table{s.trainingTable()}
	return a
}
