package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/escape"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// The query, signals and update of Search and Measure.
const (
	// QueryStatus returns a Status, or from an Evaluate a Progress.
	QueryStatus = "status"
	// SignalPause starts no more work. Running trials finish and are kept.
	SignalPause  = "pause"
	SignalResume = "resume"
	// SignalRetry tries the troubled jobs again, doing only what is missing.
	SignalRetry = "retry"
	// SignalSkip takes an instance's id, or a list of them. Their missing trials stay
	// unassessed for the rest of the run, and the troubled jobs are tried again.
	SignalSkip = "skip"
	// SignalStop ends the run with its best guard so far.
	SignalStop = "stop"
	// SignalReload takes the hash of a plan with the same identity and other limits.
	SignalReload = "reload"
	// UpdateBudget takes a Raise, and returns the limits then in force.
	UpdateBudget = "budget"
)

// maxSkipped keeps the list of skipped instances small enough to pass around.
const maxSkipped = 1000

// instructions are what an operator has asked for. They outlive a restart.
type instructions struct {
	// RequestedPlan is the plan that a command last asked for. A raised limit makes another
	// plan, which the same command must not undo when it resumes the run.
	RequestedPlan string   `json:"requested_plan,omitempty"`
	Paused        bool     `json:"paused,omitempty"`
	Skipped       []string `json:"skipped,omitempty"`
	Cancelled     bool     `json:"cancelled,omitempty"`
}

// controls is the part of the supervisor that takes an operator's signals and updates.
type controls struct {
	signals []signal
	// pauses and resumes count those among the signals being handled.
	pauses, resumes int
	// skipsChecked is false while some skipped id has not been looked up in the plan.
	skipsChecked bool
	// restart is the input to start again with, once the jobs in progress have drained.
	restart *Input
}

type signal struct {
	channel workflow.ReceiveChannel
	handle  func(input []byte)
}

// listen registers the query, the signals and the update.
func (s *supervisor) listen(ctx workflow.Context) error {
	on := func(name, description string, handle func([]byte)) {
		channel := workflow.GetSignalChannelWithOptions(ctx, name, workflow.SignalChannelOptions{Description: description})
		s.signals = append(s.signals, signal{channel, handle})
	}
	on(SignalPause, "Start no more work; running trials finish", func([]byte) { s.pauses++ })
	on(SignalResume, "Go on after a pause", func([]byte) { s.resumes++ })
	on(SignalRetry, "Try the failed jobs again", func([]byte) { s.retry() })
	on(SignalSkip, `Leave an instance unassessed; input: "INSTANCE_ID"`, s.skip)
	on(SignalReload, "Used by the guardsmith command", s.reload)
	on(SignalStop, "End with the best guard so far", func([]byte) { s.stop() })
	on(slotsSignal, "Used by the run's evaluations", s.takeSlotsBack)

	workflow.Go(ctx, func(ctx workflow.Context) {
		ctx.Done().Receive(ctx, nil)
		s.Cancelled = true
		s.stop()
	})
	workflow.Go(ctx, func(ctx workflow.Context) {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		for workflow.Await(ctx, s.signalled) == nil {
			s.handleSignals(ctx)
		}
	})
	return errors.Join(
		workflow.SetQueryHandlerWithOptions(ctx, QueryStatus, func() (Status, error) { return s.status(), nil },
			workflow.QueryHandlerOptions{Description: "What the run is doing, and what it waits for"}),
		workflow.SetUpdateHandlerWithOptions(ctx, UpdateBudget, s.raise, workflow.UpdateHandlerOptions{
			Validator:   s.checkRaise,
			Description: `Raise a budget, such as {"tokens": 500000000, "max_rounds": 20}`,
		}),
	)
}

func (s *supervisor) signalled() bool {
	return slices.ContainsFunc(s.signals, func(sig signal) bool { return sig.channel.Len() > 0 })
}

// handleSignals handles every signal that has arrived, and reports whether there was any.
func (s *supervisor) handleSignals(ctx workflow.Context) bool {
	handled := false
	for _, sig := range s.signals {
		// Raw, so that a signal which needs no input is obeyed whatever comes with it.
		for raw := (converter.RawValue{}); sig.channel.ReceiveAsync(&raw); raw = (converter.RawValue{}) {
			sig.handle(raw.Payload().GetData())
			handled, s.changed = true, true
		}
	}
	if s.pauses+s.resumes > 0 {
		s.Paused, s.pauses, s.resumes = s.pausedAfterSignals(ctx), 0, 0
	}
	return handled
}

// storedInstructions is what the store keeps of the operator's wishes.
func (s *supervisor) storedInstructions() results.Instructions {
	return results.Instructions{
		Paused: s.Paused, Skipped: without(s.Skipped, s.UnknownSkips), Stopped: s.stopped(), Cancelled: s.Cancelled,
	}
}

// takeInstructions takes on the stored instructions that Temporal does not give this workflow. After
// a reset it sends the signals again, but not a cancellation. To start a run is to lift its pause.
func (s *supervisor) takeInstructions(earlier activities.EarlierStart) {
	if s.AfterReset && earlier.Instructions.Cancelled {
		s.Cancelled = true
		s.stop()
	}
	if !s.AfterReset && earlier.Unfinished && len(earlier.Instructions.Skipped) > 0 {
		skipped := slices.Concat(s.Skipped, earlier.Instructions.Skipped)
		slices.Sort(skipped)
		s.Skipped = slices.Compact(skipped)
	}
}

func (s *supervisor) retry() {
	s.Troubles = nil
	for _, j := range s.jobs {
		j.retried = j.draining
	}
	s.publisher.retry()
}

func (s *supervisor) stop() {
	s.publisher.retry()
	s.halt(results.StopOperator)
	s.restart, s.changed = nil, true
}

func (s *supervisor) skip(input []byte) {
	var named struct {
		Instance  string   `json:"instance"`
		Instances []string `json:"instances"`
	}
	if json.Unmarshal(input, &named.Instance) != nil && json.Unmarshal(input, &named.Instances) != nil && decodeStrictly(input, &named) != nil {
		named.Instance, named.Instances = "", nil
	}
	ids := slices.DeleteFunc(append(named.Instances, named.Instance), func(id string) bool { return id == "" })
	if len(ids) == 0 || len(s.Skipped)+len(ids) > maxSkipped {
		s.Notice = fmt.Sprintf(`a skip was ignored: it takes "INSTANCE_ID" or a list of ids, %d in all at most`, maxSkipped)
		return
	}
	for _, id := range ids {
		s.Skipped = append(s.Skipped, escape.Clip(id, 200))
	}
	slices.Sort(s.Skipped)
	s.Skipped, s.Notice, s.skipsChecked = slices.Compact(s.Skipped), "", false
	s.retry()
	// A running evaluation took the old list along, so it is drained and begun again.
	s.rerunJobs = true
}

// checkSkips tells the operator of each skipped id that names no instance.
func (s *supervisor) checkSkips(ctx workflow.Context) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			await(ctx, func() bool { return len(s.Skipped) > 0 && !s.skipsChecked })
			s.skipsChecked = true
			var unknown []string
			in := activities.UnknownInstancesInput{Ref: s.ref(), IDs: s.Skipped}
			if workflow.ExecuteActivity(bookkeeping(ctx, true, "Check the skipped ids"), activity.UnknownInstances, in).Get(ctx, &unknown) != nil {
				continue // A fault of the store is reported by the work that needs it.
			}
			if fresh := without(unknown, s.UnknownSkips); len(fresh) > 0 {
				s.Notice = "a skip was ignored: the run has no instance " + escape.Clip(strings.Join(fresh, ", "), maxShownText)
			}
			s.UnknownSkips, s.changed = unknown, true
		}
	})
}

func without(ids, leftOut []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(leftOut, id) })
}

func (s *supervisor) reload(input []byte) {
	var hash string
	if json.Unmarshal(input, &hash) == nil && hash != "" && hash != s.RequestedPlan && !s.stopped() {
		s.RequestedPlan, s.restart = hash, &Input{Plan: hash}
		s.dropNeedlessRestart()
	}
}

// dropNeedlessRestart spares the run a restart on the plan that is in force.
func (s *supervisor) dropNeedlessRestart() {
	if s.Info != nil && s.restart != nil && s.restart.Plan == s.Info.Plan && s.restart.Settings == nil {
		s.restart = nil
	}
}

// Raise holds new limits. One that is left out stays as it is.
type Raise struct {
	Tokens       int64           `json:"tokens,omitempty"`
	USD          float64         `json:"usd,omitempty"`
	Trials       int             `json:"trials,omitempty"`
	Time         config.Duration `json:"time,omitempty"`
	MaxRounds    int             `json:"max_rounds,omitempty"`
	MaxFullEvals int             `json:"max_full_evals,omitempty"`
}

// UnmarshalJSON refuses unknown fields, so that a misspelt limit is not ignored.
func (r *Raise) UnmarshalJSON(data []byte) error {
	type fields Raise
	return decodeStrictly(data, (*fields)(r))
}

func (s *supervisor) limits() Raise {
	limit, rules := s.Info.Account.Limit, s.Info.Search
	return Raise{limit.Tokens, limit.USD, limit.Trials, limit.Time, rules.MaxRounds, rules.MaxFullEvals}
}

func (s *supervisor) checkRaise(_ workflow.Context, raise Raise) error {
	switch {
	case raise == Raise{}:
		return errors.New(`name a limit to raise: "tokens", "usd", "trials", "time", "max_rounds" or "max_full_evals"`)
	case s.Info == nil || s.restart != nil:
		return errors.New("the run is being prepared; try again in a moment")
	case s.stopped():
		return errors.New("the run is stopping; start it again with the larger budget")
	case s.kind.HasAttacker() && raise.MaxRounds+raise.MaxFullEvals > 0:
		return errors.New("later stages depend on each search's limits, so larger ones make another run; it reuses every trial that it can")
	}
	now, rules := s.limits(), s.Info.Search
	rules.MaxRounds = raise.MaxRounds
	return errors.Join(
		raise.checkBounds(), plan.CheckTreeSize(rules),
		checkLimit("tokens", now.Tokens, raise.Tokens), checkLimit("usd", now.USD, raise.USD),
		checkLimit("trials", now.Trials, raise.Trials), checkLimit("time", now.Time.Std(), raise.Time.Std()),
		checkLimit("max_rounds", now.MaxRounds, raise.MaxRounds), checkLimit("max_full_evals", now.MaxFullEvals, raise.MaxFullEvals),
	)
}

func checkLimit[T cmp.Ordered](name string, now, raised T) error {
	var none T
	switch {
	case raised == none:
		return nil
	case now == none:
		return fmt.Errorf("%s has no limit to raise", name)
	case raised < now:
		return fmt.Errorf("%s is %v, and can only be raised; to end the run, signal stop", name, now)
	default:
		return nil
	}
}

func (s *supervisor) raise(_ workflow.Context, raise Raise) (Raise, error) {
	limit, rules := &s.Info.Account.Limit, &s.Info.Search
	*limit = config.Budget{
		Tokens: max(limit.Tokens, raise.Tokens), USD: max(limit.USD, raise.USD),
		Trials: max(limit.Trials, raise.Trials), Time: max(limit.Time, raise.Time),
	}
	// A tree that was cut short, or that was planned for fewer rounds, must be restored under the new limits.
	mustRestart := s.WindingDown || s.stopReason() == results.StopBudget || s.Halted != "" ||
		s.Tree != nil && (raise.MaxRounds > rules.MaxRounds || raise.MaxFullEvals > rules.MaxFullEvals)
	rules.MaxRounds, rules.MaxFullEvals = max(rules.MaxRounds, raise.MaxRounds), max(rules.MaxFullEvals, raise.MaxFullEvals)
	if mustRestart {
		s.restart = &Input{Plan: s.Info.Plan, Settings: s.limits().settings()}
	}
	s.changed = true
	return s.limits(), nil
}
