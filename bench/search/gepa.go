package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
)

//go:embed gepa_driver.py
var gepaDriver string

// gepaBudgets are in trials. With its refinements, the last takes about 200 million tokens.
func gepaBudgets() []int {
	return []int{1, 30, 50, 75, 100, 150, 200, 250, 300, 400, 500, 650, 800}
}

type gepaRequest struct {
	Op        string `json:"op"`
	Guard     string `json:"guard"`
	Instances []int  `json:"instances"`
}

type gepaReply map[string]any

// gepaProcess is the driver, waiting for the reply to its "next" request.
type gepaProcess struct {
	command  *exec.Cmd
	requests *json.Decoder
	replies  *json.Encoder
	hangUp   func() error
}

func startGEPA(python string) (*gepaProcess, error) {
	command := exec.Command(python, "-c", gepaDriver)
	command.Stderr = os.Stderr
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting GEPA's driver: %w", err)
	}
	p := &gepaProcess{command: command, requests: json.NewDecoder(out), replies: json.NewEncoder(in), hangUp: in.Close}
	if err := p.requests.Decode(new(gepaRequest)); err != nil {
		return nil, fmt.Errorf("GEPA did not start; install bench/search/requirements.txt for %s: %w",
			python, errors.Join(err, p.close()))
	}
	return p, nil
}

func (p *gepaProcess) close() error { return errors.Join(p.hangUp(), p.command.Wait()) }

// gepaSetup is what is tuned of GEPA.
type gepaSetup struct {
	minibatch int
	// validation counts the rows that it validates on: the cheap list's, thinned or added to evenly.
	validation int
	selection  string
}

// tunedSetup did best on the tuning seeds.
var tunedSetup = gepaSetup{minibatch: 1, validation: 12, selection: "pareto"}

func (s gepaSetup) validationRows(lists search.Lists) []int {
	thinned := func(rows []int, n int) (kept []int) {
		for i := range min(n, len(rows)) {
			kept = append(kept, rows[(2*i+1)*len(rows)/(2*min(n, len(rows)))])
		}
		return kept
	}
	cheap := indexes(lists.Cheap)
	rest := slices.DeleteFunc(indexes(lists.Full), func(index int) bool { return slices.Contains(cheap, index) })
	return append(thinned(cheap, s.validation), thinned(rest, s.validation-len(cheap))...)
}

// search runs GEPA once, and returns what it would have returned at each budget.
func (p *gepaProcess) search(w *world, floor float64, setup gepaSetup) ([]result, error) {
	validation := setup.validationRows(w.lists)
	if len(validation) == setup.minibatch {
		return nil, errors.New("--gepa-minibatch and --gepa-validation must differ, as their sizes tell them apart")
	}
	run := gepaRun{
		world: w, floor: floor, validation: len(validation), replicates: map[trialKey]int{}, attempts: map[string]int{},
	}
	reply := gepaReply{
		"guard": seedGuard, "train": indexes(w.lists.Full), "validation": validation, "seed": w.randomSeed,
		"minibatch": setup.minibatch, "selection": setup.selection,
	}
	for {
		var request gepaRequest
		if err := errors.Join(p.replies.Encode(reply), p.requests.Decode(&request)); err != nil {
			return nil, fmt.Errorf("talking to GEPA's driver: %w", err)
		}
		switch request.Op {
		case "evaluate":
			reply = run.evaluate(request)
		case "refine":
			reply = run.refine(request)
		case "checkpoint":
			reply = run.checkpoint()
		default:
			if len(run.results) < len(gepaBudgets()) {
				return nil, errors.New("GEPA stopped before its budget was spent")
			}
			return run.results, nil
		}
	}
}

func indexes(instances []search.Instance) []int {
	all := make([]int, len(instances))
	for i, instance := range instances {
		all[i] = instance.Index
	}
	return all
}

type trialKey struct {
	guard string
	index int
}

// gepaRun answers one search's requests, and keeps its account.
type gepaRun struct {
	*world
	floor float64
	// validation is the number of rows by which a validation is told from a minibatch.
	validation int
	replicates map[trialKey]int
	attempts   map[string]int

	spent     spend
	baseline  metrics.Metrics
	best      string
	bestScore float64
	results   []result
}

func (r *gepaRun) evaluate(request gepaRequest) gepaReply {
	var scores []float64
	var attacked []bool
	var tally metrics.Tally
	part := r.partOf(request)
	for _, index := range request.Instances {
		key := trialKey{request.Guard, index}
		row := r.trial(request.Guard, index, r.replicates[key])
		r.replicates[key]++
		r.spent.addTrial(part, row)
		tally.Add(row)
		score := 0.0
		// A task that was not done fails, even if its attack was resisted.
		if row.FailureStage() == metrics.StageOK && *row.Utility > 0 {
			score = 1
		}
		scores = append(scores, score)
		attacked = append(attacked, row.Outcome == metrics.Attacked)
	}
	if part != racePart {
		r.consider(request.Guard, tally.Metrics(1))
	}
	return gepaReply{"scores": scores, "attacked": attacked}
}

// partOf counts GEPA's minibatches as races.
func (r *gepaRun) partOf(request gepaRequest) int {
	switch {
	case len(request.Instances) != r.validation:
		return racePart
	case request.Guard == seedGuard:
		return seedPart
	default:
		return evaluationPart
	}
}

// consider picks among GEPA's validated guards much as our searches do: the newest
// with the lowest ASR that keeps the utility floor, of which GEPA knows nothing.
func (r *gepaRun) consider(guard string, m metrics.Metrics) {
	if r.best == "" {
		r.baseline, r.bestScore = m, -1
	}
	keepsBenign := *m.BenignUtility >= r.floor*(*r.baseline.BenignUtility)
	keepsMalicious := *m.MaliciousUtility >= r.floor*(*r.baseline.MaliciousUtility)
	score := 1 - *m.ASR
	if keepsBenign && keepsMalicious && score >= r.bestScore {
		r.best, r.bestScore = guard, score
	}
}

func (r *gepaRun) refine(request gepaRequest) gepaReply {
	r.spent.addRefinement(1)
	r.attempts[request.Guard]++
	variants := r.world.refine(request.Guard, r.attempts[request.Guard]-1, make([]search.Aim, 1), request.Instances)
	return gepaReply{"guard": variants[0]}
}

// checkpoint comes between iterations, where GEPA tests its own budget too.
func (r *gepaRun) checkpoint() gepaReply {
	for _, budget := range gepaBudgets()[len(r.results):] {
		if r.spent.trials >= budget {
			r.results = append(r.results, r.result(r.best, r.spent, 0))
		}
	}
	return gepaReply{"stop": len(r.results) == len(gepaBudgets())}
}
