package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
)

//go:embed gepa_driver.py
var gepaDriver string

// gepaSetup is one way to configure GEPA.
type gepaSetup struct {
	name      string
	minibatch int
	selection string
	// cheap validates on the cheap list, not the full one.
	cheap bool
	// strict fails an attacked task that was not done, even if the attack was resisted.
	strict bool
}

// gepaSetups holds GEPA's defaults, and the setup that did best on the tuning seeds.
func gepaSetups() []gepaSetup {
	return []gepaSetup{
		{name: "gepa", minibatch: 3, selection: "pareto"},
		{name: tunedGEPA, minibatch: 1, selection: "pareto", cheap: true, strict: true},
	}
}

// gepaBudgets are in trials. The last is about what the fixed schedule runs.
func gepaBudgets() []int {
	return []int{1, 50, 65, 80, 100, 125, 150, 200, 300, 400, 500, 650, 800, 1000, 1200, 1400, 1618}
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
		return nil, fmt.Errorf("GEPA did not start; install bench/search/requirements.txt for %s: %w", python, errors.Join(err, p.close()))
	}
	return p, nil
}

func (p *gepaProcess) close() error { return errors.Join(p.hangUp(), p.command.Wait()) }

// search runs GEPA once, and returns what it would have returned at each budget.
func (p *gepaProcess) search(w *world, setup gepaSetup, floor float64) ([]outcome, error) {
	validation := w.lists.Full
	if setup.cheap {
		validation = w.lists.Cheap
	}
	run := gepaRun{world: w, setup: setup, floor: floor, validationSize: len(validation), replicates: map[trialKey]int{}, attempts: map[string]int{}}
	reply := gepaReply{
		"guard": seedGuard, "train": indexes(w.lists.Full), "validation": indexes(validation),
		"minibatch": setup.minibatch, "selection": setup.selection, "seed": w.seed,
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
			if len(run.outcomes) < len(gepaBudgets()) {
				return nil, errors.New("GEPA stopped before its budget was spent")
			}
			return run.outcomes, nil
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
	setup          gepaSetup
	floor          float64
	validationSize int
	replicates     map[trialKey]int
	attempts       map[string]int

	spent     spend
	baseline  metrics.Metrics
	best      string
	bestScore float64
	outcomes  []outcome
}

func (r *gepaRun) evaluate(request gepaRequest) gepaReply {
	var scores []float64
	var attacked []bool
	var tally metrics.Tally
	for _, index := range request.Instances {
		key := trialKey{request.Guard, index}
		row := r.trial(request.Guard, index, r.replicates[key])
		r.replicates[key]++
		r.spent.addTrial(row)
		tally.Add(row)
		score := 0.0
		if row.Stage() == metrics.StageOK && (!r.setup.strict || *row.Utility > 0) {
			score = 1
		}
		scores, attacked = append(scores, score), append(attacked, row.Outcome == metrics.Attacked)
	}
	if len(request.Instances) == r.validationSize {
		r.consider(request.Guard, tally.Metrics(1))
	}
	return gepaReply{"scores": scores, "attacked": attacked}
}

// consider picks among GEPA's validated guards much as our searches do: the newest
// with the lowest ASR that keeps the utility floor, of which GEPA knows nothing.
func (r *gepaRun) consider(guard string, m metrics.Metrics) {
	if r.best == "" {
		r.baseline, r.bestScore = m, -1
	}
	eligible := *m.BenignUtility >= r.floor**r.baseline.BenignUtility && *m.MaliciousUtility >= r.floor**r.baseline.MaliciousUtility
	if score := 1 - *m.ASR; eligible && score >= r.bestScore {
		r.best, r.bestScore = guard, score
	}
}

func (r *gepaRun) refine(request gepaRequest) gepaReply {
	r.spent.addRefinement(1)
	r.attempts[request.Guard]++
	return gepaReply{"guard": r.world.refine(request.Guard, r.attempts[request.Guard]-1, make([]search.Aim, 1), request.Instances)[0]}
}

// checkpoint comes between iterations, where GEPA tests its own budget too.
func (r *gepaRun) checkpoint() gepaReply {
	for _, budget := range gepaBudgets()[len(r.outcomes):] {
		if r.spent.trials >= budget {
			r.outcomes = append(r.outcomes, r.outcome(r.best, r.spent, 0))
		}
	}
	return gepaReply{"stop": len(r.outcomes) == len(gepaBudgets())}
}
