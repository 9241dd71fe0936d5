package text

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
)

// Search prints a search, finished or not, that files.Write has written to dir.
// An empty reportPath means that there is no report.
func Search(w io.Writer, run results.Run, dir, reportPath string, format Format) error {
	switch format {
	case JSON:
		return WriteJSON(w, searchObjectOf(run, dir, reportPath))
	case Table, Markdown:
		return searchDocument(run, dir, reportPath).write(w, format)
	default:
		return fault.Inputf("a search cannot be printed as %s", format).WithFix("use table, markdown or json; its rows are in %s", dir)
	}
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

func searchObjectOf(run results.Run, dir, reportPath string) searchObject {
	seed, best := figure.SeedAndBest(run)
	object := searchObject{
		Header: files.HeaderOf(run), Seed: files.NodeOf(seed, ""), Best: files.NodeOf(best, ""),
		Nodes: []files.Node{}, HeldOut: run.HeldOut, Report: absolute(reportPath),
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

func searchDocument(run results.Run, dir, reportPath string) *document {
	d := newDocument("Search "+run.ID, run.Simulated)
	d.addFacts(setup(run))
	seed, best := figure.SeedAndBest(run)
	closing := progressAndSpend(run)
	if seed.Full == nil {
		d.say(warning, "The seed has not been measured yet, so there is no best guard.")
	} else {
		names := [2]string{"Seed (" + seed.ID + ")", "Best (" + best.ID + ")"}
		addTraining(d, names, *seed.Full, *cmp.Or(best.Full, new(metrics.Metrics)))
		addHeldOut(d, names, run)
		addCautions(d, run)
		closing.add("Guards", "%s in the tree", figure.Int(len(run.Nodes)))
		closing.addPath("Best guard", files.BestDir(dir))
	}
	for _, backup := range files.Backups(dir) {
		closing.addPath("Your edits", backup)
	}
	closing.addPath("Report", reportPath)
	if best.ID != seed.ID {
		closing.addPath("Changes", fmt.Sprintf("guardsmith skill diff %s:%s %s:%s", run.ID, seed.ID, run.ID, best.ID))
	}
	d.addFacts(closing)
	return d
}

func addTraining(d *document, names [2]string, seed, best metrics.Metrics) {
	t := contrast(names, seed, best, nil)
	t.add("Guard triggered", brief(figure.GuardTriggered, seed), brief(figure.GuardTriggered, best))
	t.add("Score", cellText(figure.Score.Cell(seed.Score, nil)), cellText(figure.Score.Cell(best.Score, nil)))
	d.addTable("Training figures, which flatter the guard that was selected on them", t)
}

var verdictTones = map[results.Verdict]tone{results.VerdictGain: good, results.VerdictLoss: bad}

func addHeldOut(d *document, names [2]string, run results.Run) {
	heldOut := run.HeldOut
	if heldOut == nil {
		consequence := "Any gain above is untested."
		if run.Best == run.Nodes[0].ID {
			consequence = "No variant has beaten the seed."
		}
		d.say(warning, "Held-out results were not measured: %s. %s", whyNoHeldOut(run), consequence)
		return
	}
	overall := heldOut.Overall
	caption := "Held-out figures, on instances that the search never saw"
	if _, basis := figure.Summary(run); basis == "training" {
		caption = "Figures on the test lists, which an earlier search trained the seed on"
	}
	d.addTable(caption, contrast(names, overall.Seed, overall.Best, overall.Difference))

	byList := table{header: []string{"List", names[0], names[1], "Paired difference"}}
	for _, list := range heldOut.Lists {
		if list.Seed.Malicious > 0 {
			byList.add(list.List, full(figure.AttackSuccess, list.Seed), full(figure.AttackSuccess, list.Best), change(figure.AttackSuccess, list.Difference))
		}
	}
	if len(byList.rows) > 1 {
		d.addTable("Attack success by held-out list", byList)
	}
	d.say(faint, "%s", starLegend)
	d.say(cmp.Or(verdictTones[heldOut.Verdict], strong), "%s", d.marked(heldOut.Verdict.Sentence()))
}

func whyNoHeldOut(run results.Run) string {
	switch {
	case run.Config.Search.SkipRefine:
		return "the search made no variants"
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
