package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/escape"
	"guardsmith/internal/run/results"
)

// The query, signals and update of every kind of run.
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

// controls is the part of the driver that takes an operator's signals and updates.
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
func (d *driver) listen(ctx workflow.Context) error {
	on := func(name, description string, handle func([]byte)) {
		options := workflow.SignalChannelOptions{Description: description}
		channel := workflow.GetSignalChannelWithOptions(ctx, name, options)
		d.signals = append(d.signals, signal{channel, handle})
	}
	on(SignalPause, "Start no more work; running trials finish", func([]byte) { d.pauses++ })
	on(SignalResume, "Go on after a pause", func([]byte) { d.resumes++ })
	on(SignalRetry, "Try the failed jobs again", func([]byte) { d.retry() })
	on(SignalSkip, `Leave an instance unassessed; input: "INSTANCE_ID"`, d.skip)
	on(SignalReload, "Used by the guardsmith command", d.reload)
	on(SignalStop, "End with the best guard so far", func([]byte) { d.stop() })
	on(slotsSignal, "Used by the run's evaluations", d.takeSlotsBack)

	workflow.Go(ctx, func(ctx workflow.Context) {
		ctx.Done().Receive(ctx, nil)
		d.Cancelled = true
		d.stop()
	})
	workflow.Go(ctx, func(ctx workflow.Context) {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		for workflow.Await(ctx, d.signalled) == nil {
			d.handleSignals(ctx)
		}
	})
	return errors.Join(
		workflow.SetQueryHandlerWithOptions(ctx, QueryStatus, func() (Status, error) { return d.status(), nil },
			workflow.QueryHandlerOptions{Description: "What the run is doing, and what it waits for"}),
		workflow.SetUpdateHandlerWithOptions(ctx, UpdateBudget, d.raise, workflow.UpdateHandlerOptions{
			Validator:   d.checkRaise,
			Description: `Raise a budget, such as {"tokens": 500000000, "max_rounds": 20}`,
		}),
	)
}

func (d *driver) signalled() bool {
	return slices.ContainsFunc(d.signals, func(sig signal) bool { return sig.channel.Len() > 0 })
}

// handleSignals handles every signal that has arrived, and reports whether there was any.
func (d *driver) handleSignals(ctx workflow.Context) bool {
	handled := false
	for _, sig := range d.signals {
		// Raw, so that a signal which needs no input is obeyed whatever comes with it.
		for raw := (converter.RawValue{}); sig.channel.ReceiveAsync(&raw); raw = (converter.RawValue{}) {
			sig.handle(raw.Payload().GetData())
			handled, d.changed = true, true
		}
	}
	if d.pauses+d.resumes > 0 {
		d.Paused = d.pausedAfterSignals(ctx)
		d.pauses = 0
		d.resumes = 0
	}
	return handled
}

// storedInstructions is what the store keeps of the operator's wishes.
func (d *driver) storedInstructions() results.Instructions {
	return results.Instructions{
		Paused: d.Paused, Skipped: without(d.Skipped, d.UnknownSkips), Stopped: d.Stopped, Cancelled: d.Cancelled,
	}
}

// takeInstructions takes on the stored instructions that Temporal does not give this workflow. After
// a reset it sends the signals again, but not a cancellation. To start a run is to lift its pause.
func (d *driver) takeInstructions(earlier activities.EarlierStart) {
	if d.AfterReset && earlier.Instructions.Cancelled {
		d.Cancelled = true
		d.stop()
	}
	if !d.AfterReset && earlier.Unfinished && len(earlier.Instructions.Skipped) > 0 {
		skipped := slices.Concat(d.Skipped, earlier.Instructions.Skipped)
		slices.Sort(skipped)
		d.Skipped = slices.Compact(skipped)
	}
}

func (d *driver) retry() {
	d.Troubles = nil
	for _, j := range d.jobs {
		j.retried = j.draining
	}
	d.publisher.retry()
}

func (d *driver) stop() {
	d.publisher.retry()
	d.Stopped = true
	d.restart = nil
	d.changed = true
	d.applyStop()
}

func (d *driver) skip(input []byte) {
	var named struct {
		Instance  string   `json:"instance"`
		Instances []string `json:"instances"`
	}
	if json.Unmarshal(input, &named.Instance) != nil && json.Unmarshal(input, &named.Instances) != nil &&
		decodeStrictly(input, &named) != nil {
		named.Instance, named.Instances = "", nil
	}
	ids := slices.DeleteFunc(append(named.Instances, named.Instance), func(id string) bool { return id == "" })
	if len(ids) == 0 || len(d.Skipped)+len(ids) > maxSkipped {
		d.Notice = fmt.Sprintf(`a skip was ignored: it takes "INSTANCE_ID" or a list of ids, %d in all at most`,
			maxSkipped)
		return
	}
	for _, id := range ids {
		d.Skipped = append(d.Skipped, escape.Clip(id, 200))
	}
	slices.Sort(d.Skipped)
	d.Skipped = slices.Compact(d.Skipped)
	d.Notice = ""
	d.skipsChecked = false
	d.retry()
	// A running evaluation took the old list along, so it is drained and begun again.
	d.rerunJobs = true
}

// checkSkips tells the operator of each skipped id that names no instance.
func (d *driver) checkSkips(ctx workflow.Context) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			await(ctx, func() bool { return len(d.Skipped) > 0 && !d.skipsChecked })
			d.skipsChecked = true
			var unknown []string
			in := activities.UnknownInstancesInput{Ref: d.ref(), IDs: d.Skipped}
			checking := bookkeeping(ctx, true, "Check the skipped ids")
			if workflow.ExecuteActivity(checking, activity.UnknownInstances, in).Get(ctx, &unknown) != nil {
				continue // A fault of the store is reported by the work that needs it.
			}
			fresh := without(unknown, d.UnknownSkips)
			if len(fresh) > 0 {
				shown := escape.Clip(strings.Join(fresh, ", "), maxShownText)
				d.Notice = "a skip was ignored: the run has no instance " + shown
			}
			d.UnknownSkips, d.changed = unknown, true
		}
	})
}

func without(ids, leftOut []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(leftOut, id) })
}

func (d *driver) reload(input []byte) {
	var hash string
	if json.Unmarshal(input, &hash) == nil && hash != "" && hash != d.RequestedPlan && !d.Stopped {
		d.RequestedPlan, d.restart = hash, &Input{Plan: hash}
		d.dropNeedlessRestart()
	}
}

// dropNeedlessRestart spares the run a restart on the plan that is in force.
func (d *driver) dropNeedlessRestart() {
	if d.Info != nil && d.restart != nil && d.restart.Plan == d.Info.Plan && d.restart.Settings == nil {
		d.restart = nil
	}
}
