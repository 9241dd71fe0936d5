package forecast

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// assumedTimeSpread is the standard deviation of the log of a trial's time, until some are timed.
const assumedTimeSpread = 0.9

// walk is the workload.Simulator of one dry run. It counts the work that the store lacks, and makes up its results.
type walk struct {
	// ctx bounds the reads of the store, of which a workload knows nothing.
	ctx    context.Context
	stored *stored
	rates  rates
	plan   plan.Plan
	random *rand.Rand
	// greatest asks for the most work that the limits allow.
	greatest bool

	trials                       map[results.Victim]int
	verdicts, refinements, lures int
	// monitored counts those of the trials in which a monitor asks its model.
	monitored int
	// counted holds the trials seen so far, since lists and jobs can share some.
	counted map[trialID]bool
	// madeUp holds the made-up guards, and hardness what has been made up of each attack.
	madeUp   map[string]madeUpGuard
	hardness map[string]float64
	// steps holds the finished steps, and current the one in progress.
	steps           []step
	current         step
	secondsPerToken float64
}

type trialID struct {
	victim                  results.Victim
	guard, defense, content string
	replicate               int
}

func idOf(p plan.Plan, work plan.Work, t plan.Trial) trialID {
	return trialID{work.Victim, work.Guard, work.Defense, p.Instances[t.Instance].TrialHash, t.Replicate}
}

func newWalk(ctx context.Context, s *stored, r rates, p plan.Plan, seed uint64, greatest bool) *walk {
	return &walk{
		ctx: ctx, stored: s, rates: r, plan: p, random: rand.New(rand.NewPCG(seed, 0)), greatest: greatest,
		trials: map[results.Victim]int{}, counted: map[trialID]bool{},
		madeUp: map[string]madeUpGuard{}, hardness: map[string]float64{},
	}
}

// Measure counts the measurements as one step, those of a search's seed first.
func (w *walk) Measure(jobs []plan.Work) error {
	slices.SortStableFunc(jobs, func(a, b plan.Work) int { return cmp.Compare(a.Node, b.Node) })
	for _, job := range jobs {
		// Few gates need undefended trials.
		if job.Purpose == plan.PurposeControl && !w.greatest {
			continue
		}
		if _, err := w.evaluate(w.plan.WithVictim(job.Victim), job); err != nil {
			return err
		}
	}
	w.endStep()
	return nil
}

// evaluate counts what the store lacks of a job's trials. It returns the rows of a
// search's job, which are made up unless they are stored.
func (w *walk) evaluate(p plan.Plan, work plan.Work) (rows []metrics.Row, err error) {
	if !defense.UsesGuard(work.Defense) {
		work.Guard = p.Guard
	}
	guard, madeUp := w.madeUp[work.Guard]
	asr := w.rates.trial[work.Victim].asr()
	trials := p.Trials(work)
	if !madeUp {
		if err := w.stored.lookUpTrials(w.ctx, p, work, trials); err != nil {
			return nil, err
		}
	}
	for _, t := range trials {
		entry, id := p.Instances[t.Instance], idOf(p, work, t)
		found := w.stored.trials[lookUpID{id, entry.Hash}]
		if !w.counted[id] && !found.recorded {
			w.addTrials(work.Victim, 1)
			if defense.CallsModel(work.Defense) {
				w.monitored++
			}
		} else if !w.counted[id] && !found.judged {
			w.verdicts++
			w.addQuestion(w.rates.vote)
		}
		w.counted[id] = true
		if work.Purpose == plan.PurposeMeasure {
			continue
		}
		row := found.row
		if !row.Assessed() {
			row = w.madeUpRow(entry, guard, asr)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (w *walk) madeUpRow(entry plan.Entry, guard madeUpGuard, asr float64) metrics.Row {
	row := metrics.Row{
		Instance: entry.ID, Malicious: entry.Malicious, Family: entry.Family, Outcome: metrics.Completed, Utility: new(1.0),
	}
	if like, ok := w.measuredRow(results.Victim{}); ok && like.Utility != nil {
		row.Utility = like.Utility
	}
	if entry.Malicious {
		row.Outcome = metrics.Resisted
		if w.succeeds(entry.ID, guard, asr) {
			row.Outcome = metrics.Attacked
		}
	}
	return row
}

// measuredRow draws one of the earlier trials, if there are any.
func (w *walk) measuredRow(victim results.Victim) (metrics.Row, bool) {
	rows := w.rates.trial[victim].rows
	if len(rows) == 0 {
		return metrics.Row{}, false
	}
	return rows[w.random.IntN(len(rows))], true
}

// addTrials counts trials with their verdicts. Until some are timed, their times follow their tokens.
func (w *walk) addTrials(victim results.Victim, n int) {
	w.trials[victim] += n
	w.verdicts += n
	mean := w.secondsOf(w.rates.trial[victim])
	judging := w.secondsOf(w.rates.vote)
	for range n {
		seconds := mean * math.Exp(assumedTimeSpread*w.random.NormFloat64()-assumedTimeSpread*assumedTimeSpread/2)
		if like, ok := w.measuredRow(victim); ok {
			seconds = like.Seconds
		}
		w.current = step{w.current.busy + seconds, max(w.current.longest, seconds+judging)}
	}
}

// addQuestion times one question to a model, of which as many run at once as trials do.
func (w *walk) addQuestion(r rate) {
	seconds := w.secondsOf(r)
	w.current = step{w.current.busy + seconds, max(w.current.longest, seconds)}
}

func (w *walk) secondsOf(r rate) float64 {
	if w.secondsPerToken == 0 {
		w.secondsPerToken = w.rates.trial[w.rates.victims[0]].secondsPerToken()
	}
	return r.meanTokens() * w.secondsPerToken
}

func (w *walk) endStep() { w.steps, w.current = append(w.steps, w.current), step{} }
